"""Checks on what a caller passes."""

import math
import numbers
from collections.abc import Iterable, Mapping, Set
from itertools import islice
from typing import Any

from runtime.errors import InputError
from runtime.limits import MAX_ITEMS_PER_REQUEST, MAX_TEXT_CHARS
from runtime.personal.events import LOG_ROW_ID, THUMBS, Scale
from runtime.text import as_id


def as_ids(values: Any, argument: str, limit: int = MAX_ITEMS_PER_REQUEST) -> list[str]:
    """One ID on its own counts as a list of one, never as its letters."""
    if type(values) is not list and (isinstance(values, str | bytes) or not isinstance(values, Iterable)):
        values = (values,)
    listed = list(islice(values, limit + 1))
    if len(listed) > limit:
        raise InputError(f"{argument} has more than {limit:,} entries, which is the limit.")
    if set(map(type, listed)) == {str} and max(map(len, listed)) <= MAX_TEXT_CHARS and "".join(listed).isascii():
        return listed
    what = f"entry in {argument}"
    return [as_id(value, what) for value in listed]


def as_pairs(requests: Any) -> list[tuple[str, Any]]:
    listed: list[Any] = list(islice(requests, MAX_ITEMS_PER_REQUEST + 1)) if isinstance(requests, Iterable) else [None]
    if len(listed) > MAX_ITEMS_PER_REQUEST:
        raise InputError(f"There are more than {MAX_ITEMS_PER_REQUEST:,} requests, which is the limit.")
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in listed):
        raise InputError("The requests must be a list of pairs: (user, sensed context).")
    return [(as_id(user, "user"), sensed) for user, sensed in listed]


def as_count(k: object, argument: str = "k") -> int:
    if isinstance(k, bool) or not isinstance(k, numbers.Integral) or int(k) < 0:
        raise InputError(f"{argument} must be a whole number, 0 or more.")
    return min(int(k), 2**31)


def as_number(value: object, argument: str, low: float, high: float = math.inf) -> float:
    number: Any = value
    if type(value) is not float and (isinstance(value, bool) or not isinstance(value, numbers.Real)):
        raise InputError(f"{argument} must be a number, not {type(value).__name__}.")
    if not low <= number <= min(high, 1e30):
        accepted = f"{low:g} or more" if high == math.inf else f"from {low:g} to {high:g}"
        raise InputError(f"{argument} must be {accepted}{f', not {float(number):g}' if abs(number) < 1e30 else ''}.")
    return float(number)


def as_position(value: Any) -> tuple[float, ...]:
    """A latitude and a longitude, or nothing at all."""
    is_listed = isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping | Set)
    match list(islice(value, 3)) if is_listed else None:
        case []:
            return ()
        case [latitude, longitude]:
            return as_number(latitude, "The latitude", -90, 90), as_number(longitude, "The longitude", -180, 180)
    raise InputError("A position must be a pair: (latitude, longitude).")


def as_event_id(value: object) -> str:
    event_id = as_id(value, "event's ID")
    if not event_id.strip():
        raise InputError("An event's ID cannot be empty.")
    if event_id == LOG_ROW_ID:
        raise InputError(f"An event's ID cannot be {LOG_ROW_ID!r}.")
    return event_id


def as_rating(rating: object, described: Mapping[str, float] | None) -> tuple[float | None, Scale | None]:
    """With its scale. `described` is the manifest's, which a model of a usage log lacks."""
    if rating is None:
        return None, None
    if described:
        return as_number(rating, "The rating", described["low"], described["high"]), Scale.of(described)
    # Above 0 it is a use; as a rating it would turn the exported log into one of ratings.
    return (None, None) if as_number(rating, "The rating", 0) else (0.0, THUMBS)
