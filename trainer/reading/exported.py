"""Read the extra columns of a log that `cars-profiles export` wrote."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from runtime.personal.profiles_csv import EVENT_ID, EVENT_TIME, ID_PATTERN, without_guard
from trainer.reading.formats.header import column_names
from trainer.reading.table import SourceTable, distinct, is_text, map_text, rows_where


def is_exported(table: SourceTable) -> bool:
    """Other programs' logs have an event_id too. Theirs is an ordinary column."""
    if EVENT_ID not in table.frame:
        return False
    ids = table.frame[EVENT_ID].astype("string[pyarrow]").fillna("").str.strip()
    return bool(ids.str.fullmatch(ID_PATTERN.pattern).any() or (ids == "").all())


def unguarded(table: SourceTable) -> SourceTable:
    """Remove the apostrophe that keeps a spreadsheet from running a cell as a formula."""
    names = column_names([without_guard(name) for name in table.frame.columns], table.name)
    columns = {
        name: map_text(column, without_guard) if is_text(column) else column
        for name, (_, column) in zip(names, table.frame.items(), strict=True)
    }
    return replace(table, frame=pd.DataFrame(columns))


def without_repeats(table: SourceTable) -> SourceTable:
    ids = event_ids(table)
    return table.skip(pd.Index(ids).duplicated() & (ids != 0), "with an event_id seen before")


def event_ids(table: SourceTable) -> NDArray[np.int64]:
    codes, texts = distinct(table.frame[EVENT_ID])
    ids = np.array(
        [int(text[1:], 16) if ID_PATTERN.fullmatch(text) else -1 if text else 0 for text in map(str.strip, texts)]
    )
    if (ids[codes] < 0).any():
        table.refuse(EVENT_ID, ids[codes] < 0, 'is not an event\'s ID, which is an "e" and 16 hexadecimal digits.')
    return np.asarray(ids[codes], np.int64)


def event_times_s(table: SourceTable) -> NDArray[np.float64]:
    cells = table.frame[EVENT_TIME]
    times = pd.to_datetime(cells.astype("string").str.strip(), format="ISO8601", utc=True, errors="coerce")
    if (wrong := times.isna().to_numpy() & rows_where(cells, str.strip)).any():
        table.refuse(EVENT_TIME, wrong, "is not an ISO 8601 time, such as 2024-05-31T18:30:00Z.")
    # In microseconds, which hold any year.
    return np.asarray((times.to_numpy("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s"), np.float64)
