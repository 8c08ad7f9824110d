"""Rules for the columns that context.toml does not mention: timestamps and continuous readings."""

import math
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from runtime.context.values import as_key, as_number
from trainer.conditions.bins import bin_labels, edges_of
from trainer.conditions.presets import OPEN_METEO_CODES
from trainer.reading.cells.column import Column
from trainer.reading.cells.dates import is_date
from trainer.reading.cells.moments import unix_seconds
from trainer.reading.vocabulary import CODE_WORDS, TIME_WORDS, words

_NUMERAL = re.compile(r"\s*[+-]?[\d.,]+(?:[eE][+-]?\d+)?\s*")
_BINS = 5
_MOST_INTEGER_LABELS = 12  # months, say
_MOST_FRACTION_LABELS = 5
_ROUGHEST_QUANTITY = 1.0  # mean step between neighbouring values in the log of their counts
_LONGEST_LOG_S = 30 * 365 * 86_400


def holds_times(column: Column) -> bool:
    if column.mostly(is_date):
        return True
    name = set(words(column.name))
    times_s = unix_seconds(np.array([as_number(value) for value in column.sample]))
    times_s = times_s[~np.isnan(times_s)]
    if not len(times_s) or len(times_s) < len(column.sample) / 2:
        return False
    if name & TIME_WORDS:
        return True
    low, high = np.quantile(times_s, [0.1, 0.9])
    return not name & CODE_WORDS and len(times_s) > _MOST_INTEGER_LABELS and 86_400 < high - low < _LONGEST_LOG_S


def holds_numbers(column: Column) -> bool:
    """Raw, or as the labels of their bins."""
    return column.mostly(lambda value: bool(_NUMERAL.fullmatch(str(value)) or edges_of([as_key(value)])))


def automatic_edges(column: Column) -> list[float]:
    """Round edges near the quintiles of a continuous column; none for a column of labels or codes.

    A device's export has the labels of earlier bins. Those bins stay whole.
    """
    if not holds_numbers(column):
        return []
    labels = {key for key in column.only(np.isnan(column.numbers)).keys if edges_of([key])}
    stored = edges = edges_of(labels)
    for edge in _quintile_edges(column):
        more = sorted({*edges, edge})
        edges = more if not stored or labels <= set(bin_labels(more)) else edges
    return edges


def _quintile_edges(column: Column) -> list[float]:
    is_number = ~np.isnan(column.numbers) & (column.counts > 0)
    numbers, which = np.unique(column.numbers[is_number], return_inverse=True)
    counts = np.bincount(which, column.counts[is_number])
    if not len(numbers) or not _is_quantity(column, numbers, counts):
        return []
    shares = np.cumsum(counts) / counts.sum()
    cuts = numbers[np.searchsorted(shares, np.arange(1, _BINS) / _BINS, side="right")]
    if cuts[0] == numbers[0]:  # one value fills the lowest bins, as 0 does for rainfall: split the rest
        above = shares[0] + (1 - shares[0]) * np.arange(_BINS - 1) / (_BINS - 1)
        cuts = numbers[np.minimum(np.searchsorted(shares, above, side="right"), len(numbers) - 1)]
    return _rounded(sorted(set(cuts.tolist())), float(numbers[0]))


def _is_quantity(column: Column, numbers: NDArray[np.float64], counts: NDArray[Any]) -> bool:
    """Neighbouring values of a quantity are about equally common. Neighbouring codes, such as city numbers, are not."""
    if (numbers != np.floor(numbers)).any():
        return len(numbers) > _MOST_FRACTION_LABELS
    is_padded = any(isinstance(value, str) and re.match(r"0\d\d", value) for value in column.sample)
    if len(numbers) <= _MOST_INTEGER_LABELS or is_padded or CODE_WORDS.intersection(words(column.name)):
        return False
    if np.isin(numbers, OPEN_METEO_CODES).all():
        return False
    return bool(np.abs(np.diff(np.log(counts))).mean() < _ROUGHEST_QUANTITY)


def _rounded(cuts: list[float], lowest: float) -> list[float]:
    """Round each cut by less than half the way to its neighbours: short labels that repeat no one's reading."""
    around = [lowest, *cuts, math.inf]
    gaps = [min(cut - below, above - cut) for below, cut, above in zip(around, cuts, around[2:], strict=False)]
    digits = [-math.floor(math.log10(min(max(gap, 1e-300), 1e300))) for gap in gaps]
    return sorted({round(cut, places) + 0.0 for cut, places in zip(cuts, digits, strict=True)})
