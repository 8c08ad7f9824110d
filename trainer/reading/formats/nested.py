"""Read JSON, whose records may hold objects and lists."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from runtime.errors import InputError
from runtime.limits import MAX_COLUMNS
from runtime.personal.events_json import FIELDS
from runtime.text import label_key
from trainer.phrases import quoted
from trainer.reading.formats.header import column_names
from trainer.reading.table import SourceTable, cell_text

_DIGITS_KEPT = json.JSONDecoder(parse_int=str, parse_float=str)
_VERSION_1_FIELDS = {"item", "conditions", "rating", "timeS"}  # of the JavaScript client's events
_LISTS = (list, np.ndarray)


def read_json(utf8: bytes, name: str, item: str | None) -> SourceTable:
    """Read one object per line, one array of objects, or one object around such an array."""
    if not re.match(rb"\s*(\[|\{\s*[\r\n]|\{[^\r\n]*+\s*\Z)", utf8):
        lines = enumerate(utf8.splitlines(), 1)
        numbered = ((number, _parse(line, name, number)) for number, line in lines if line.strip())
        return read_records(numbered, name, "line", item)
    document = _parse(utf8, name, 1)
    records = _records_in(document, item)
    fields = set(records[0]) if records and isinstance(records[0], dict) else set()
    if {"id", "item", "labels"} <= fields <= set(FIELDS) or fields | {"rating"} == _VERSION_1_FIELDS:
        return SourceTable(pd.DataFrame(), name, str, [], history=_records_in(json.loads(utf8), item))
    return read_records(enumerate(records, 1), name, "record", item)


def _records_in(document: Any, item: str | None) -> list[Any]:
    if isinstance(document, dict):
        lists = [key for key, value in document.items() if isinstance(value, list) and _holds_objects(value)]
        is_wrapper = len(lists) == 1 and not _leads_to(lists[0], item) and "item" not in document
        return list(document[lists[0]]) if is_wrapper else [document]
    if not isinstance(document, list):
        return [document]
    # Home Assistant's API has a list for each entity.
    return [record for entry in document for record in (entry if isinstance(entry, list) else [entry])]


def read_records(records: Iterable[tuple[int, Any]], name: str, unit: str, item: str | None) -> SourceTable:
    """A record gives a row for each entry of the list that holds the `item`, as in `items.item_id`."""
    rows, places, keys = [], [], dict[str, str]()
    for number, record in records:
        if not isinstance(record, dict):
            raise InputError(f"{name}, {unit} {number}: expected a JSON object, in braces.")
        for cells in _flattened(record, "", item, f"{name}, {unit} {number}"):
            rows.append({keys.setdefault(label_key(key), key): cell for key, cell in cells})
            places.append(number)
            if len(rows[-1]) < len(cells):
                raise InputError(f"{name}, {unit} {number}: two keys have the same name.")
        if len(keys) > MAX_COLUMNS:
            raise InputError(f"{name}, {unit} {number}: the file has over {MAX_COLUMNS:,} different keys.")
    frame = pd.DataFrame(rows, dtype="string[pyarrow]")
    frame = frame.set_axis(column_names(list(frame.columns), name), axis=1)
    return SourceTable(frame, name, lambda row: f"{unit} {places[row]}", [])


def is_nested(frame: pd.DataFrame, item: str | None) -> bool:
    """Whether the item is inside a DataFrame's column of objects or lists."""
    holders = (frame[column] for column in frame.columns.unique() if _leads_to(str(column), item))
    return any(
        cells.ndim == 1 and any(isinstance(cell, (dict, *_LISTS)) for cell in cells.head(100)) for cells in holders
    )


def _flattened(record: dict[str, Any], prefix: str, item: str | None, where: str) -> list[list[tuple[str, str]]]:
    """The keys under "context" are columns as they are. Other nested keys are joined by a dot."""
    shared: list[tuple[str, str]] = []
    entries: list[list[tuple[str, str]]] = [[]]
    for path, value in _leaves(record, prefix):
        if not (isinstance(value, _LISTS) and _leads_to(path, item)):
            shared.append((path, cell_text(value)))
        elif not _holds_objects(value):
            entries = [[(path, cell_text(entry))] for entry in value] or entries
        elif label_key(path) == label_key(item or ""):
            example = quoted(f"{path}.{next(iter(value[0]), 'KEY')}")
            raise InputError(f"{where}: {quoted(path)} is a list of objects. Name their key, as in --item {example}.")
        else:
            entries = [row for entry in value for row in _flattened(entry, f"{path}.", item, where)]
    return [shared + entry for entry in entries]


def _leaves(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _leaves(value, prefix if key == "context" else f"{prefix}{key}.")
        elif value is not None:
            yield f"{prefix}{key}", value


def _leads_to(path: str, item: str | None) -> bool:
    return item is not None and f"{label_key(item)}.".startswith(f"{label_key(path)}.")


def _holds_objects(entries: Any) -> bool:
    return len(entries) > 0 and all(isinstance(entry, dict) for entry in entries)


def _parse(utf8: bytes, name: str, first_line: int) -> Any:
    try:
        return _DIGITS_KEPT.decode(utf8.decode())
    except json.JSONDecodeError as error:
        raise InputError(
            f"{name}, line {first_line + error.lineno - 1}: not valid JSON ({error.msg}). "
            "Expected one object per line, or one array of objects."
        ) from None
