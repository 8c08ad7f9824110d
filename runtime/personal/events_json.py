"""An event as JSON values: what `history` returns and `add_history` takes, in every language."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta, timezone
from itertools import islice
from typing import Any

from runtime.arguments import as_event_id, as_number
from runtime.errors import InputError
from runtime.limits import MAX_DIMENSIONS, MAX_ITEMS_PER_REQUEST
from runtime.personal.events import FEEDBACK, KINDS, SKIP, Event, Scale, microseconds
from runtime.text import as_id

FIELDS = ("id", "time", "item", "labels", "rating", "scale", "kind", "uses", "order")
LARGEST_NUMBER = 1e15  # its square is still a float32
LARGEST_ORDER = 2**60  # past the year 9999, and leaves room to count on in 64 bits
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def event_as_json(event: Event) -> dict[str, Any]:
    described: dict[str, Any] = {
        "id": event.id,
        "time": time_as_text(event.time_s, event.offset_s),
        "item": event.item,
        "labels": dict(event.labels),
        "rating": event.rating,
        "scale": event.scale and event.scale._asdict(),
    }
    defaults = {"kind": FEEDBACK, "uses": 1, "order": microseconds(event.time_s)}
    return described | {name: getattr(event, name) for name in defaults if getattr(event, name) != defaults[name]}


def event_from_json(described: object) -> Event:
    """A null field is an absent one. Raises InputError."""
    if not isinstance(described, Mapping):
        raise InputError(f"An event must be an object with an id and an item, not {type(described).__name__}.")
    fields = {name: value for name, value in described.items() if value is not None}
    if unknown := [name for name in fields if name not in FIELDS]:
        raise InputError(f"An event has no field {str(unknown[0])[:40]!r}. Its fields are: {', '.join(FIELDS)}.")
    if "id" not in fields or "item" not in fields:
        raise InputError("An event needs an id and an item.")
    if (kind := fields.get("kind", FEEDBACK)) not in KINDS:
        raise InputError(f"An event's kind must be one of: {', '.join(KINDS)}.")
    rating, scale = _rating(fields.get("rating"), fields.get("scale"))
    if kind == SKIP and rating is not None:
        raise InputError("A skip has no rating.")
    time_s, offset_s = time_from_text(fields["time"]) if "time" in fields else (None, None)
    order = fields.get("order", microseconds(time_s))
    if type(order) is not int or abs(order) > LARGEST_ORDER:
        raise InputError("An event's order must be a whole number of microseconds.")
    return Event(
        item=as_id(fields["item"], "item"),
        labels=_labels(fields.get("labels", {})),
        rating=rating,
        scale=scale,
        time_s=time_s,
        offset_s=offset_s,
        kind=kind,
        uses=as_number(fields.get("uses", 1), "An event's uses", 0, LARGEST_NUMBER),
        order=order,
        id=as_event_id(fields["id"]),
    )


def events_from_json(described: object) -> list[Event]:
    if isinstance(described, str | bytes | Mapping) or not isinstance(described, Iterable):
        raise InputError("The events must be a list, as `history` returns it.")
    if len(listed := list(islice(described, MAX_ITEMS_PER_REQUEST + 1))) > MAX_ITEMS_PER_REQUEST:
        raise InputError(f"There are more than {MAX_ITEMS_PER_REQUEST:,} events, which is the limit.")
    events: list[Event] = []
    try:
        events.extend(map(event_from_json, listed))
    except InputError as error:
        raise InputError(f"Event {len(events) + 1}: {error} Nothing was added.") from None
    return events


def time_as_text(time_s: float | None, offset_s: int | None) -> str | None:
    """A final Z gives the instant and says nothing of the local time (RFC 9557)."""
    if time_s is None:
        return None
    instant = _EPOCH + timedelta(microseconds=microseconds(time_s))
    if offset_s is None:
        return instant.isoformat().replace("+00:00", "Z")
    return instant.astimezone(timezone(timedelta(seconds=offset_s))).isoformat()


def time_from_text(text: object) -> tuple[float, int | None]:
    """Unix time, and the offset from UTC."""
    try:
        parsed = datetime.fromisoformat(text) if isinstance(text, str) else None
    except ValueError:
        parsed = None
    if parsed is None or (offset := parsed.utcoffset()) is None or not 1 < parsed.year < 9999:
        raise InputError("An event's time must be ISO 8601 with an offset from UTC, such as 2025-06-07T22:30:00+02:00.")
    return (parsed - _EPOCH).total_seconds(), None if str(text).endswith("Z") else int(offset.total_seconds())


def _rating(rating: object, described: object) -> tuple[float | None, Scale | None]:
    if rating is None:
        return None, None
    if not isinstance(described, Mapping) or set(described) != set(Scale._fields):
        raise InputError(f"An event's rating needs a scale with: {', '.join(Scale._fields)}.")
    low = as_number(described["low"], "A scale's low", -LARGEST_NUMBER, LARGEST_NUMBER)
    high = as_number(described["high"], "A scale's high", low, LARGEST_NUMBER)
    scale = Scale(low, high, as_number(described["liked_from"], "A scale's liked_from", low, high))
    return as_number(rating, "An event's rating", low, high), scale


def _labels(labels: object) -> dict[str, str]:
    if not isinstance(labels, Mapping) or len(labels) > MAX_DIMENSIONS:
        raise InputError(f"An event's labels must map at most {MAX_DIMENSIONS} names to text.")
    return {as_id(name, "label's name"): as_id(label, "label") for name, label in labels.items() if label != ""}
