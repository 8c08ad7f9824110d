"""Read the events in a file that `cars-profiles export` wrote, or in a history of the JavaScript client."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from runtime.arguments import as_number
from runtime.errors import InputError
from runtime.personal.events import KINDS, Event, in_arrival_order
from runtime.personal.events_json import LARGEST_NUMBER, event_from_json
from runtime.personal.profiles_csv import (
    COLUMNS,
    EVENT_ID,
    EVENT_KIND,
    EVENT_ORDER,
    EVENT_USES,
    ID_PATTERN,
    SCALE_COLUMNS,
    event_from_row,
    without_guard,
)
from runtime.text import as_id
from trainer.reading.base_table import Mask
from trainer.reading.cells.numbers import decimal_mark, read_numbers
from trainer.reading.names import name_key
from trainer.reading.options import ReadOptions
from trainer.reading.stored import EventsByUser
from trainer.reading.table import SourceTable, rows_where

_OWN_COLUMNS = {name_key(name): name for name in COLUMNS if name.startswith("event_")}


def exported_rows(table: SourceTable) -> Mask:
    """Other programs' logs have an event_id too. Theirs is an ordinary column."""
    own = _own_columns(table)
    rows = np.zeros(len(table), bool)
    if EVENT_ID in own:
        ids = table.frame[own[EVENT_ID]].astype("string[pyarrow]").fillna("").str.strip()
        rows |= ids.str.fullmatch(ID_PATTERN.pattern).to_numpy(bool)
        if {EVENT_KIND, EVENT_ORDER} <= own.keys():
            rows |= rows_where(table.frame[own[EVENT_KIND]], lambda text: text.strip().lower() in KINDS)
    return rows


def without_export(table: SourceTable, rows: Mask) -> SourceTable:
    """The ordinary rows of a log that an export was added to, and the columns that they use."""
    frame = table.frame[~rows]
    unused = [name for name in frame.columns if not rows_where(frame[name], str.strip).any()]
    return replace(table, frame=frame.drop(columns=unused))


def read_export(
    table: SourceTable, roles: dict[str, str], ignored: Collection[str], options: ReadOptions
) -> EventsByUser:
    own = _own_columns(table) | roles
    labels = {without_guard(name): name for name in table.columns if name not in {*own.values(), *ignored}}
    cells = {name: _unguarded(table, column) for name, column in (labels | own).items() if name != "count"}
    for name in own.keys() & {"rating", EVENT_USES, *SCALE_COLUMNS}:  # a spreadsheet may have respelt them
        numbers = read_numbers(table, own[name], decimal_mark(table, [own[name]], options.decimal))
        cells[name] = ["" if np.isnan(number) else repr(number) for number in numbers.tolist()]
    histories: dict[str, list[Event]] = {}
    version_1: dict[str, list[Event]] = {}
    for at, texts in zip(table.frame.index, zip(*cells.values(), strict=True), strict=True):
        row = dict(zip(cells, texts, strict=True))
        try:
            by_user = histories if row.get(EVENT_KIND, "").strip() else version_1
            by_user.setdefault(as_id(row["user"], "user"), []).append(event_from_row(row))
        except InputError as error:
            raise InputError(f"{table.name}, {table.locate(at)}: {str(error).rstrip('.')}.") from None
    for user, events in version_1.items():
        histories.setdefault(user, []).extend(in_arrival_order(events))
    return histories


def cells_by_event(table: SourceTable, column: str, events: Iterable[Event]) -> NDArray[Any]:
    ids = map(str.strip, _unguarded(table, _own_columns(table)[EVENT_ID]))
    cell_of = dict(zip(ids, _unguarded(table, column), strict=True))
    return np.array([cell_of[event.id.strip()].strip() for event in events], object)


def read_history(name: str, records: list[Any]) -> list[Event]:
    events = []
    for number, record in enumerate(records):
        try:
            is_old = isinstance(record, dict) and "timeS" in record
            events.append(_version_1_event(record, number) if is_old else event_from_json(record))
        except InputError as error:
            raise InputError(f"{name}, record {number + 1}: {error}") from None
    return in_arrival_order(events) if "timeS" in records[0] else events


def _version_1_event(record: dict[str, Any], place: int) -> Event:
    """It gets the ID that the client gives it when it upgrades its storage."""
    time_s = as_number(record["timeS"], "timeS", 0, 2**44 / 1000)
    rating = record.get("rating")
    described = {"id": f"e0{round(1000 * time_s):011x}{place % 2**16:04x}", "item": record.get("item")}
    return event_from_json(described | {"labels": record.get("conditions")})._replace(
        rating=None if rating is None else as_number(rating, "The rating", -LARGEST_NUMBER, LARGEST_NUMBER),
        time_s=time_s,
    )


def _own_columns(table: SourceTable) -> dict[str, str]:
    return {_OWN_COLUMNS[name_key(name)]: name for name in table.columns if name_key(name) in _OWN_COLUMNS}


def _unguarded(table: SourceTable, column: str) -> list[str]:
    """Without the apostrophe that keeps a spreadsheet from running a cell as a formula."""
    return list(map(without_guard, table.texts(column)))
