"""Tell the columns that cannot be context: IDs, free text, and properties of the user or the item."""

import math
import re
from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from runtime.text import label_key
from trainer.reading.cells.column import Column
from trainer.reading.cells.dates import is_time_of_day
from trainer.reading.context.automatic import automatic_edges, holds_times
from trainer.reading.context.coordinates import holds_pairs
from trainer.reading.formats.header import UNNAMED
from trainer.reading.table import Cells, cell_text, distinct, is_missing

ROWS_SAMPLED = 20_000
FEWEST_ROWS = 20  # under this, values that all differ prove nothing
MOST_CODES = 1_000
ROWS_COUNTED = 1_000
LONGEST_LABEL_CHARS = 80
CHANCE_OF_COINCIDENCE = 1e-4
LEAST_SHARE_OF_REPEATS = 0.2

_ID_NAME = re.compile(r"(^|[\W_])(?i:id|uuid|guid)$|[a-z](Id|ID)$")
_COUNTER_NAME = re.compile(r"index|idx|row|line|no\.?|nr\.?|#", re.IGNORECASE)
_NEARLY_READABLE = {
    r"(?=.{10,60}$)(?=.*(?<!\d)(19|20)\d\d(?!\d)).*(?<![^\W_])\d\d?[-:h]\d\d(?![^\W_]).*": (
        "its times are not in a known spelling. Write them as 2024-05-31 18:30"
    ),
    r"-?[$€£¥] ?-?[\d.,]+|-?[\d.,]+ ?([$€£¥%]|°[CF]?)|-?[\d.,]+ [a-zA-Z/]{1,5}": (
        "its numbers carry a unit. Remove that, and they become bins"
    ),
}


class Screen:
    """Judges the columns of one log."""

    def __init__(self, user: NDArray[np.int32], item: NDArray[np.int32]) -> None:
        self._owners: Mapping[str, NDArray[np.int32]] = {"item": item, "user": user}

    def objection(self, name: str, column: Cells) -> str | None:
        """Say why the column is not context, or return None if it can be."""
        if UNNAMED.fullmatch(name):
            return "it has no name"
        sample = column.iloc[:: math.ceil(len(column) / ROWS_SAMPLED)]
        if _counts_rows(name, column):
            return "it numbers the rows"
        counts = sample.value_counts()
        counts = counts[counts > 0]
        shown = {
            text: count
            for text, count in zip(map(cell_text, counts.index), counts, strict=True)
            if not is_missing(text)
        }
        if len(shown) < 2:
            return None
        for owner, groups in self._owners.items():
            if self._is_property(column, groups):
                return f"it is a property of the {owner}"
        filled = sum(shown.values())
        mostly_different = len(shown) >= FEWEST_ROWS and len(shown) > filled / 2
        if _ID_NAME.search(name) and (mostly_different or len(shown) > MOST_CODES):
            return "it is an ID"
        is_long = sum(count for text, count in shown.items() if len(text) > LONGEST_LABEL_CHARS) > filled / 2
        if (mostly_different or is_long) and not _holds_readings(name, sample):
            for pattern, objection in _NEARLY_READABLE.items():
                if sum(bool(re.fullmatch(pattern, text.strip())) for text in shown) > len(shown) / 2:
                    return objection
            return "it is free text or an ID"
        return None

    @cached_property
    def _pairs(self) -> int:
        pairs = np.sort(self._owners["user"].astype(np.int64) << 32 | self._owners["item"])
        return int(np.count_nonzero(np.diff(pairs))) + 1

    def _is_property(self, column: Cells, groups: NDArray[np.int32]) -> bool:
        """It never varies within a user (or item), in a log that gave it every chance to."""
        # Real context nearly always gives itself away in the first rows.
        for rows in (slice(ROWS_SAMPLED // 10), slice(ROWS_SAMPLED * 5), slice(None)):
            values = _value_numbers(column.iloc[rows])
            value_of_group = np.zeros(groups[rows].max() + 1, values.dtype)
            value_of_group[groups[rows]] = values
            if (value_of_group[groups[rows]] != values).any():
                return False
        # A second row is a chance to vary only if it is not a copy of the first, so count user-item pairs.
        chances = self._pairs - len(value_of_group)
        chance_of_same_value = float(((np.bincount(value_of_group) / len(value_of_group)) ** 2).sum())
        return chances >= LEAST_SHARE_OF_REPEATS * self._pairs and chance_of_same_value**chances < CHANCE_OF_COINCIDENCE


def _holds_readings(name: str, sample: Cells) -> bool:
    """Times and measurements may differ in every row, and the context rules will turn them into conditions."""
    column = Column(name, sample, decimal=".", day_first=None)
    return bool(holds_times(column) or column.mostly(is_time_of_day) or automatic_edges(column) or holds_pairs(column))


def _value_numbers(column: Cells) -> NDArray[np.integer]:
    codes, texts = distinct(column)
    merged, _ = pd.factorize(pd.Index(["" if is_missing(text) else label_key(text) for text in texts]))
    return merged.take(codes)


def _counts_rows(name: str, column: Cells) -> bool:
    """Whole numbers that go up by one, or that never repeat under a name such as `id`."""
    texts = [cell_text(cell).strip() for cell in column.iloc[:ROWS_COUNTED]]
    if len(texts) < 2 or not all(text.isdecimal() and len(text) < 19 for text in texts):
        return False
    numbers = np.array([int(text) for text in texts])
    goes_up_by_one = bool((np.diff(numbers) == 1).all())
    if _ID_NAME.search(name) or _COUNTER_NAME.fullmatch(name):
        return goes_up_by_one or len(set(texts)) == len(texts) >= FEWEST_ROWS
    # Neither the days of one month nor a clock that ticks once a row.
    return goes_up_by_one and len(texts) > 31 and int(numbers[0]) < 10**8
