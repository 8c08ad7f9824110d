"""Feedback as a CSV log that cars-train reads, and back."""

import csv
import math
import re
from collections.abc import Mapping
from pathlib import Path

from runtime.errors import InputError
from runtime.files import replacing
from runtime.limits import MAX_DIMENSIONS
from runtime.personal.events import Event, Scale, in_arrival_order, microseconds
from runtime.personal.events_json import LARGEST_NUMBER, event_from_json, time_as_text
from runtime.text import as_id

EVENT_ID, EVENT_TIME = "event_id", "event_time"
EVENT_KIND, EVENT_ORDER, EVENT_USES = "event_kind", "event_order", "event_uses"
SCALE_COLUMNS = [f"event_scale_{name}" for name in Scale._fields]
VERSION_1_COLUMNS = ["user", "item", "rating", EVENT_ID, EVENT_TIME]
COLUMNS = [*VERSION_1_COLUMNS, EVENT_KIND, EVENT_ORDER, EVENT_USES, *SCALE_COLUMNS]
ID_PATTERN = re.compile(r"e[0-7][0-9a-f]{15}")  # every ID of version 1, and every generated one since
_ORDER_PATTERN = re.compile(r"o-?[0-9]{1,19}")  # the letter keeps spreadsheets from rounding it
_GUARD = "'"
_NEEDS_GUARD = ("=", "+", "-", "@", "\t", "\r", _GUARD)  # a spreadsheet would run all but the last as a formula


def write_csv(path: Path, histories: Mapping[str, list[Event]]) -> None:
    dimensions = list(dict.fromkeys(name for events in histories.values() for e in events for name in e.labels))
    if taken := sorted(set(dimensions) & set(COLUMNS)):
        raise InputError(f"The context dimension {taken[0]!r} has the name of one of the export's own columns.")
    with replacing(path, personal=True) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*COLUMNS, *map(_guarded, dimensions)])
        for user, events in histories.items():
            writer.writerows(_row(user, event, dimensions) for event in events)


def read_csv(path: Path) -> dict[str, list[Event]]:
    """Each user's events. Version-1 ratings come without a scale."""
    histories: dict[str, list[Event]] = {}
    with path.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.reader(file, strict=True)
        try:
            header = _checked_header(next(reader, []))
            for row in filter(any, reader):
                if len(row) != len(header):
                    raise InputError(f"it has {len(row)} cells instead of {len(header)}")
                cells = dict(zip(header, map(without_guard, row), strict=True))
                histories.setdefault(as_id(cells["user"], "user"), []).append(event_from_row(cells))
        except UnicodeDecodeError:
            raise InputError(f"{path} is not UTF-8 text. Nothing was imported.") from None
        except (InputError, csv.Error) as error:
            raise InputError(
                f"{path}, line {reader.line_num}: {str(error).rstrip('.')}. Nothing was imported."
            ) from None
    return histories if EVENT_KIND in header else {user: in_arrival_order(own) for user, own in histories.items()}


def event_from_row(cells: Mapping[str, str]) -> Event:
    """One exported row, as column -> text with its guard taken off. Any column but COLUMNS is a label.

    An absent cell is an empty one. A row without an event_kind is of version 1: its rating has no scale (see
    `Event.with_scale`), its time no offset, and only its place in the file tells its order (see `in_arrival_order`).
    Raises InputError.
    """
    kind, order = cells.get(EVENT_KIND, "").strip(), cells.get(EVENT_ORDER, "").strip()
    event_id = cells.get(EVENT_ID, "") if kind else cells.get(EVENT_ID, "").strip()
    if not kind and not (ID_PATTERN.fullmatch(event_id) and int(event_id[1:], 16)):
        raise InputError("the event_id is not one that cars-profiles wrote")
    if order and not _ORDER_PATTERN.fullmatch(order):
        raise InputError("the event_order is not one that cars-profiles wrote")
    rating = _number(cells, "rating")
    scale = {name: _number(cells, column) for name, column in zip(Scale._fields, SCALE_COLUMNS, strict=True)}
    has_scale = any(number is not None for number in scale.values())
    event = event_from_json(
        {
            "id": event_id,
            "time": cells.get(EVENT_TIME, "").strip() or None,
            "item": cells.get("item"),
            "labels": {name: label for name, label in cells.items() if label and name not in COLUMNS},
            "rating": rating if has_scale else None,
            "scale": scale,
            "kind": kind.lower() or None,
            "uses": _number(cells, EVENT_USES),
            "order": int(order[1:]) if order else None,
        }
    )
    return event._replace(rating=rating, offset_s=event.offset_s if kind else None)


def without_guard(cell: str) -> str:
    return cell.removeprefix(_GUARD)


def _row(user: str, event: Event, dimensions: list[str]) -> list[object]:
    return [
        _guarded(user),
        _guarded(event.item),
        event.rating,
        _guarded(event.id),
        time_as_text(event.time_s, event.offset_s),
        event.kind,
        None if event.order == microseconds(event.time_s) else f"o{event.order}",
        None if event.uses == 1 else event.uses,
        *(event.scale or [None] * len(SCALE_COLUMNS)),
        *(_guarded(event.labels.get(name, "")) for name in dimensions),
    ]


def _checked_header(row: list[str]) -> list[str]:
    if row[: len(VERSION_1_COLUMNS)] != VERSION_1_COLUMNS:
        raise InputError(f"a file from cars-profiles export starts with the columns {','.join(VERSION_1_COLUMNS)}")
    header = [as_id(without_guard(name), "column name") for name in row]
    if len(set(header) - set(COLUMNS)) > MAX_DIMENSIONS or len(set(header)) < len(header):
        raise InputError(f"it must have at most {MAX_DIMENSIONS} context columns, each with its own name")
    return header


def _number(cells: Mapping[str, str], column: str) -> float | None:
    if not (text := cells.get(column, "").strip()):
        return None
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not abs(number) <= LARGEST_NUMBER:
        raise InputError(f"the {column} is not a number")
    return number


def _guarded(text: str) -> str:
    return _GUARD + text if text.startswith(_NEEDS_GUARD) else text
