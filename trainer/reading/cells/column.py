"""A context column as its distinct values, so that each is read once: numbers and times all together, in Arrow."""

import copy
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from runtime.context.clock import Zone
from runtime.context.values import as_key
from runtime.limits import MAX_TEXT_CHARS
from trainer.reading.base_table import Mask
from trainer.reading.cells.dates import read_dates
from trainer.reading.cells.moments import Moments, completed, unix_seconds
from trainer.reading.cells.numerals import as_numbers, plain_numerals
from trainer.reading.cells.spelling import BLANKS, is_missing

TEXT = pa.large_string()
_SAMPLE_VALUES = 1000
_SAMPLE_ROWS = 50_000
_MOST = 0.8
_NEARLY_ALL = 0.95


class Column:
    """Row r holds `cells[codes[r]]`, which is text or a number. The last cell, code -1, is empty."""

    def __init__(self, name: str, cells: "pd.Series[Any]", decimal: str = ".", day_first: bool | None = None) -> None:
        self.name = name
        self._decimal = decimal
        self._day_first = day_first
        self.codes, distinct = _factorized(cells)
        own = _arrow(distinct)
        self._is_text = own.type == TEXT
        self.overlong: list[int] = []
        if self._is_text and pc.any(is_long := pc.greater(pc.utf8_length(own), MAX_TEXT_CHARS)).as_py():
            self.overlong = pc.indices_nonzero(is_long).to_pylist()
            own = pc.if_else(is_long, None, own)
        self.cells = pa.concat_arrays([own, pa.nulls(1, own.type)])

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        return count_codes(self.codes, len(self.cells))

    @cached_property
    def _plain(self) -> pa.Array:
        return plain_numerals(self.cells, self._decimal) if self._is_text else self.cells

    @cached_property
    def plain(self) -> list[Any]:
        """The values, with numbers spelt as the device spells them."""
        return list(self._plain.to_pylist())

    @cached_property
    def keys(self) -> list[str]:
        return [as_key(value) for value in self.plain]

    @cached_property
    def numbers(self) -> NDArray[np.float64]:
        return as_numbers(self._plain)

    @cached_property
    def is_filled(self) -> Mask:
        return np.asarray(self.apply(is_missing, np.ones(len(self.cells), bool)) == 0)

    @cached_property
    def stated_moments(self) -> Moments:
        is_number = ~np.isnan(self.numbers)
        stated = Moments(unix_seconds(self.numbers), np.full(len(is_number), np.nan), is_number.copy())
        if self._is_text:
            dates = read_dates(self.name, self.cells.filter(~is_number), self._day_first)
            for whole, part in zip(stated, dates, strict=True):
                np.place(whole, ~is_number, part)
        return stated

    def moments(self, zone: Zone) -> Moments:
        return completed(self.stated_moments, zone)

    def value_numbers(self, rows: NDArray[np.integer] | slice) -> NDArray[np.int64]:
        """Number what these rows say, whatever the spelling; -1 is missing."""
        which, codes = pd.factorize(self.codes[rows])
        keys = pc.utf8_lower(pc.utf8_trim_whitespace(self.cells.take(codes % len(self.cells)).cast(TEXT)))
        filled = pc.if_else(pc.is_in(keys, pa.array(BLANKS, TEXT)), None, keys)
        return np.asarray(filled.dictionary_encode().indices.fill_null(-1), np.int64).take(which)

    def unreadable_rows(self, failed: Mask) -> Mask:
        """Those whose value `failed`, which has an entry per cell, although it is no spelling of missing."""
        is_unreadable = failed.copy()
        is_unreadable[failed] = np.logical_not(self.apply(is_missing, failed))
        return is_unreadable.take(self.codes)

    def take(self, rows: Mask) -> "Column":
        taken = copy.copy(self)
        taken.codes = self.codes[rows]
        for by_rows in ("counts", "sample"):
            vars(taken).pop(by_rows, None)
        return taken

    @staticmethod
    def end_to_end(parts: "Sequence[Column | None]", starts: Sequence[int]) -> "Column":
        """Part n fills the rows from `starts[n]` on. Those of a part that is None stay empty."""
        present = [(part, start) for part, start in zip(parts, starts, strict=False) if part]
        cells = pa.concat_arrays([part._plain.cast(TEXT) for part, _ in present]).dictionary_encode()
        places = np.split(np.asarray(cells.indices.fill_null(-1)), np.cumsum([len(part.cells) for part, _ in present]))
        codes = np.full(starts[-1], -1, np.int32)
        for (part, start), place in zip(present, places, strict=False):
            codes[start : start + len(part.codes)] = place[part.codes]
        whole = pd.Categorical.from_codes(codes, pd.Index(cells.dictionary.to_pandas()))
        return Column(present[0][0].name, pd.Series(whole), ".", present[0][0]._day_first)

    def apply(self, read: Callable[[Any], Any], chosen: NDArray[np.bool_]) -> NDArray[Any]:
        """Run Python on the chosen cells alone, and once on those that are alike."""
        cells = self.cells.filter(chosen).dictionary_encode(null_encoding="encode")
        return np.asarray(np.array([read(value) for value in cells.dictionary.to_pylist()]).take(cells.indices))

    @cached_property
    def sample(self) -> list[Any]:
        """Some of the values that say something, enough to tell what kind of column this is."""
        used = np.flatnonzero(self.counts)
        spread = self.cells.take(used[:: len(used) // _SAMPLE_VALUES + 1])
        return [value for value in spread.to_pylist() if not is_missing(value)]

    def only(self, kept: NDArray[np.bool_]) -> "Column":
        """This column, with the other cells empty."""
        cells = self._plain.filter(kept).dictionary_encode()
        codes = np.full(len(kept), -1, np.int32)
        codes[kept] = cells.indices.fill_null(-1)
        chosen = pd.Categorical.from_codes(codes[self.codes], pd.Index(cells.dictionary.to_pylist()))
        return Column(self.name, pd.Series(chosen))

    def joined(self, times: "Column") -> "Column":
        """These dates with the times of day in another column, under that column's name."""
        dates, clocks = self._row_texts(), times._row_texts()
        texts = pc.coalesce(pc.binary_join_element_wise(dates, clocks, pa.scalar(" ", TEXT)), dates)
        return Column(times.name, texts.to_pandas(), self._decimal, self._day_first)

    def _row_texts(self) -> pa.Array:
        return pc.utf8_trim_whitespace(self.cells).take(pa.array(self.codes, mask=~self.is_filled[self.codes]))

    def mostly(self, holds: Callable[[Any], bool]) -> bool:
        return bool(self.sample) and sum(map(holds, self.sample)) >= _MOST * len(self.sample)


def count_codes(codes: NDArray[np.integer], size: int) -> NDArray[np.int64]:
    """Count codes from -1 to size - 2; those of -1 come last."""
    return np.roll(np.bincount(np.add(codes, 1, dtype=np.intp), minlength=size), -1)


def _factorized(cells: "pd.Series[Any]") -> tuple[NDArray[np.integer], Any]:
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return cells.cat.codes.to_numpy(), cells.cat.categories
    if cells.dtype == object and pd.api.types.infer_dtype(cells) != "string":
        cells = pd.Series([_text(cell) for cell in cells], dtype=object)
    sample = cells.iloc[:: len(cells) // _SAMPLE_ROWS + 1].dropna()
    if len(cells) > _SAMPLE_ROWS and sample.nunique() > _NEARLY_ALL * len(sample):
        return np.arange(len(cells)), pd.Index(cells)  # finding the few repeats costs more than reading them again
    return cells.factorize()


def _arrow(distinct: "pd.Index[Any]") -> pa.Array:
    if isinstance(distinct, pd.DatetimeIndex):
        return _iso_texts(distinct)
    is_number = distinct.dtype.kind in "iuf"
    if not is_number and not pd.api.types.is_string_dtype(distinct):
        distinct = pd.Index([_text(cell) for cell in distinct], dtype=object)
    cells = pa.array(distinct, from_pandas=True)
    cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    if cells.type == pa.float32():  # 20.1 must not become 20.100000381
        return cells.cast(TEXT).cast(pa.float64())
    return cells if is_number else cells.cast(TEXT)


def _text(cell: object) -> str | None:
    """Lists, such as motion states or a position from JSON, become the text that means the same."""
    if isinstance(cell, (list, tuple, np.ndarray)):
        is_pair = len(cell) == 2 and all(isinstance(part, float) for part in cell)
        return (", " if is_pair else "|").join(map(str, cell))
    if isinstance(cell, (int, float, np.number, np.bool_)):
        return as_key(cell)
    return None if cell is None or cell is pd.NA or cell is pd.NaT else str(cell)


def _iso_texts(times: pd.DatetimeIndex) -> pa.Array:
    wall = times.tz_localize(None)
    known = wall.dropna()
    if times.tz is None and (known == known.normalize()).all():
        return pa.array(wall).cast(pa.date32()).cast(TEXT)
    texts = pa.array(wall.as_unit("s") if (known == known.floor("s")).all() else wall).cast(TEXT)
    if times.tz is None:
        return texts
    codes, offsets = pd.factorize((wall - times.tz_convert(None)).total_seconds().fillna(0) // 60)
    is_instant = str(times.tz) == "UTC"  # how Parquet stores one, whatever the local time was
    marks = [
        "Z" if is_instant else f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02.0f}:{abs(minutes) % 60:02.0f}"
        for minutes in offsets
    ]
    return pc.binary_join_element_wise(texts, pa.array(marks, TEXT).take(codes), pa.scalar("", TEXT))
