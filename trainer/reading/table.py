"""The form that every file format is read into, and the text of its cells."""

import datetime
import decimal
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from trainer.reading.base_table import ALL_ROWS, BaseTable, Mask
from trainer.reading.cells.numerals import all_digits, matching
from trainer.reading.cells.spelling import is_missing

Cells: TypeAlias = "pd.Series[Any]"

ROWS_SAMPLED = 1_000
CELLS_SAMPLED = 100_000
TEXTS_SAMPLED = 5_000
EXACT_FLOAT_LIMIT = 1e15  # spreadsheets keep 15 digits


@dataclass(frozen=True)
class SourceTable(BaseTable):
    """Named columns of text (often categorical), numbers or datetimes."""

    frame: pd.DataFrame  # the index numbers the source's rows, and survives filtering
    name: str
    locate: Callable[[int], str]  # index -> "line 12"
    notes: list[str]
    points_may_group: bool = False  # whether 1.234 could be over a thousand here
    history: list[Any] = field(default_factory=list)  # in place of the frame, one person's events as JSON values

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def columns(self) -> list[str]:
        return list(self.frame.columns)

    def texts(self, column: str, rows: slice = ALL_ROWS) -> list[str]:
        cells = self.frame[column].iloc[rows]
        if isinstance(cells.dtype, pd.StringDtype):
            return cells.fillna("").tolist()
        codes, texts = distinct(cells)
        return list(np.array(texts, object)[codes].tolist())

    def typed_numbers(self, column: str) -> NDArray[np.float64] | None:
        cells = self.frame[column]
        return cells.to_numpy(np.float64, na_value=np.nan, copy=True) if cells.dtype.kind in "iuf" else None

    def take(self, rows: Mask) -> Self:
        return replace(self, frame=self.frame[rows])

    def where(self, rows: Mask) -> str:
        return self.locate(int(self.frame.index[int(rows.argmax())]))


def cell_text(value: object) -> str:
    """Spell a typed cell as a CSV file would hold it, so that the format makes no difference."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, list | tuple | np.ndarray):
        return "|".join(map(cell_text, value))
    if value is None or value is pd.NA or value is pd.NaT or value != value:
        return ""
    if isinstance(value, float | np.floating):
        # Past its precision a float is not the integer it prints as. The exponent lets the check on IDs see that.
        if abs(float(value)) >= (2**24 if isinstance(value, np.float32) else EXACT_FLOAT_LIMIT):
            return np.format_float_scientific(value, min_digits=1).upper()
        return np.format_float_positional(value, trim="-")
    if isinstance(value, decimal.Decimal):
        return f"{value:f}"
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, bytes):
        return value.decode()
    return str(value)


def distinct(column: Cells) -> tuple[NDArray[np.integer], list[str]]:
    """Return codes and texts, where `texts[codes[r]]` is row r's cell. Work is then done once per text.

    A null has code -1, which picks the empty text at the end. Some texts may have no rows.
    """
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, values = column.cat.codes.to_numpy(), column.cat.categories
    else:
        codes, values = pd.factorize(column)
    texts = values.tolist() if pd.api.types.is_string_dtype(values) else list(map(cell_text, values.to_numpy()))
    return codes, [*texts, ""]


def rows_where(column: Cells, test: Callable[[str], object]) -> Mask:
    codes, texts = distinct(column)
    return np.fromiter((bool(test(text)) for text in texts), bool, len(texts)).take(codes)


def texts_with(column: Cells, pattern: str) -> list[str]:
    """Some of a text column's distinct cells that hold the pattern, which digits alone must not match."""
    cells = _written(column)
    if all_digits(cells):
        return []
    return list(cells.filter(matching(cells, pattern))[:CELLS_SAMPLED].unique()[:TEXTS_SAMPLED].to_pylist())


def is_ascii(column: Cells) -> bool:
    return bool(pc.all(pc.string_is_ascii(_written(column))).as_py())


def _written(column: Cells) -> pa.Array:
    return pa.array(
        column.cat.categories if isinstance(column.dtype, pd.CategoricalDtype) else column, pa.large_string()
    )


def sampled_texts(column: Cells) -> list[str]:
    """What some rows say, from all over the column."""
    codes, cells = pd.factorize(column.iloc[:: len(column) // ROWS_SAMPLED + 1])
    texts = ["" if is_missing(text) else text.strip() for text in (*map(cell_text, cells.to_numpy()), "")]
    return [texts[code] for code in codes.tolist() if texts[code]]


def map_text(column: Cells, change: Callable[[str], str]) -> Cells:
    codes, texts = distinct(column)
    merged, changed = pd.factorize(pd.Index([change(text) for text in texts]))
    return pd.Series(pd.Categorical.from_codes(merged[codes], changed), index=column.index)


def is_text(column: Cells) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype | pd.StringDtype)
