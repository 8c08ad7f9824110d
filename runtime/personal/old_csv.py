"""Feedback as a CSV log that cars-train reads, and back."""

import csv
import math
import re
from datetime import UTC, datetime
from pathlib import Path

from runtime.errors import InputError
from runtime.files import replacing
from runtime.limits import MAX_DIMENSIONS
from runtime.personal.old_events import Event
from runtime.text import as_id

EVENT_ID, EVENT_TIME = "event_id", "event_time"
COLUMNS = ["user", "item", "rating", EVENT_ID, EVENT_TIME]
_GUARD = "'"
_NEEDS_GUARD = ("=", "+", "-", "@", "\t", "\r", _GUARD)  # a spreadsheet would run all but the last as a formula
ID_PATTERN = re.compile(r"e[0-7][0-9a-f]{15}")  # the letter keeps spreadsheets from rounding it


def write_csv(path: Path, histories: dict[str, list[Event]]) -> None:
    dimensions = list(dict.fromkeys(name for events in histories.values() for e in events for name in e.conditions))
    if taken := sorted(set(dimensions) & set(COLUMNS)):
        raise InputError(f"The context dimension {taken[0]!r} has the name of one of the export's own columns.")
    with replacing(path, personal=True) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*COLUMNS, *map(_guarded, dimensions)])
        for user, events in histories.items():
            for event in events:
                time = None if event.time_s is None else datetime.fromtimestamp(event.time_s, UTC)
                writer.writerow(
                    [
                        _guarded(user),
                        _guarded(event.item),
                        event.rating,
                        f"e{event.id:016x}",
                        time and time.isoformat(timespec="microseconds"),
                        *(_guarded(event.conditions.get(name, "")) for name in dimensions),
                    ]
                )


def read_csv(path: Path) -> dict[str, list[Event]]:
    histories: dict[str, list[Event]] = {}
    with path.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.reader(file, strict=True)
        try:
            header = next(reader, [])
            if header[: len(COLUMNS)] != COLUMNS:
                raise ValueError(f"a file from cars-profiles export starts with the columns {','.join(COLUMNS)}")
            dimensions = [_text(name, "column name") for name in header[len(COLUMNS) :]]
            if len(dimensions) > MAX_DIMENSIONS or len(set(header)) < len(header):
                raise ValueError(f"it must have at most {MAX_DIMENSIONS} context columns, each with its own name")
            for row in filter(any, reader):
                if len(row) != len(header):
                    raise ValueError(f"it has {len(row)} cells instead of {len(header)}")
                histories.setdefault(_text(row[0], "user"), []).append(_event(row, dimensions))
        except UnicodeDecodeError:
            raise InputError(f"{path} is not UTF-8 text. Nothing was imported.") from None
        except (ValueError, csv.Error) as error:
            raise InputError(
                f"{path}, line {reader.line_num}: {str(error).rstrip('.')}. Nothing was imported."
            ) from None
    return histories


def _event(row: list[str], dimensions: list[str]) -> Event:
    _, item, rating, event_id, event_time, *labels = row
    if not ID_PATTERN.fullmatch(event_id) or not int(event_id[1:], 16):
        raise ValueError("the event_id is not one that cars-profiles wrote")
    try:
        value = float(rating) if rating else None
    except ValueError:
        value = math.nan
    if value is not None and not math.isfinite(value):
        raise ValueError("the rating is not a number")
    time = datetime.fromisoformat(as_id(event_time, "event_time")) if event_time else None
    if time and not (time.tzinfo and 1 < time.year < 9999):
        raise ValueError("the event_time needs a real year and an offset from UTC")
    conditions = {name: _text(label, "label") for name, label in zip(dimensions, labels, strict=True) if label}
    time_s = time.timestamp() if time else None
    return Event(_text(item, "item"), conditions, value, 1.0, time_s, int(event_id[1:], 16))


def _guarded(text: str) -> str:
    return _GUARD + text if text.startswith(_NEEDS_GUARD) else text


def without_guard(cell: str) -> str:
    return cell.removeprefix(_GUARD)


def _text(cell: str, what: str) -> str:
    return as_id(without_guard(cell), what)
