"""One thing a person did, as it is stored: by ID and label, so that it outlives a model."""

import json
import os
from collections.abc import Iterable, Mapping
from operator import attrgetter
from typing import Any, NamedTuple

FEEDBACK, SKIP, LOG = KINDS = ("feedback", "skip", "log")
LOG_ROW_ID = "row-"  # how a log row's derived ID starts; by itself it stands for one that is not derived yet
_ENCODER = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":"))


class Scale(NamedTuple):
    low: float
    high: float
    liked_from: float

    @classmethod
    def of(cls, described: Mapping[str, Any] | None) -> "Scale":
        """A manifest's scale. That of a usage log is None there."""
        return THUMBS if described is None else cls(*(float(described[name]) for name in cls._fields))

    def convert(self, rating: float, target: "Scale") -> float:
        """Piecewise linear, so that liked stays liked and the lowest stays the lowest."""
        if self == target:
            return rating
        if rating <= self.low:
            return target.low
        if rating >= self.high:
            return target.high
        if rating < self.liked_from:
            share = (rating - self.low) / (self.liked_from - self.low)
            return target.low + share * (target.liked_from - target.low)
        share = (rating - self.liked_from) / (self.high - self.liked_from)
        return target.liked_from + share * (target.high - target.liked_from)


THUMBS = Scale(0.0, 1.0, 1.0)


class Event(NamedTuple):
    item: str
    labels: Mapping[str, str]  # dimension -> label; a missing condition is left out
    rating: float | None = None  # None: used, not rated
    scale: Scale | None = None  # None with a rating only where version 1 stored it and no bundle says more
    time_s: float | None = None  # Unix time, to the microsecond
    offset_s: int | None = None  # the local clock's lead over UTC; None where only the instant is known
    kind: str = FEEDBACK
    uses: float = 1.0
    order: int = 0
    id: str = LOG_ROW_ID

    @property
    def is_dislike(self) -> bool:
        if self.rating is None or self.scale is None:
            return False
        return self.kind == FEEDBACK and self.rating <= self.scale.low

    @property
    def is_liked(self) -> bool:
        """Rated well, or used."""
        if self.rating is None:
            return self.kind != SKIP
        return self.scale is not None and self.scale.low < self.rating >= self.scale.liked_from

    def rating_on(self, scale: Scale) -> float | None:
        return self.rating if self.rating is None or self.scale is None else self.scale.convert(self.rating, scale)

    def with_scale(self, scale: Scale | None) -> "Event":
        """Give a version-1 rating the scale that it lacks, widened if the rating lies outside."""
        if self.rating is None or self.scale is not None or scale is None:
            return self
        return self._replace(scale=Scale(min(scale.low, self.rating), max(scale.high, self.rating), scale.liked_from))


history_order = attrgetter("order", "id")  # the sort key of every history


def microseconds(time_s: float | None) -> int:
    """An event's default order."""
    return 0 if time_s is None else round(time_s * 1e6)


def next_order(time_s: float | None, latest_order: int) -> int:
    """Arrival order holds even if the clock was set back."""
    return max(microseconds(time_s), latest_order + 1)


def in_arrival_order(events: Iterable[Event], latest_order: int = 0) -> list[Event]:
    """Give one user's events, which have no orders yet, those that keep them as listed."""
    ordered = []
    for event in events:
        latest_order = next_order(event.time_s, latest_order)
        ordered.append(event._replace(order=latest_order))
    return ordered


def numbered_id(number: int) -> str:
    """The letter keeps spreadsheets from rounding it."""
    return f"e{number:016x}"


def new_id() -> str:
    return numbered_id(int.from_bytes(os.urandom(8)) >> 1 or 1)


def as_record(value: object) -> bytes:
    """Compact JSON, as the files store it. An event becomes the list of its fields."""
    return _ENCODER.encode(value).encode()


def events_in(record: bytes) -> list[Event]:
    """Read a stored list of events."""
    return [
        Event(item, labels, rating, scale and Scale(*scale), *rest)
        for item, labels, rating, scale, *rest in json.loads(record)
    ]
