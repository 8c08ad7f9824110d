"""Tell a property of the item or the user from a situation: it hardly varies within one of them."""

from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from trainer.reading.cells.column import Column
from trainer.reading.vocabulary import PROPERTY_WORDS, SITUATION_WORDS, says

ROWS_SAMPLED = 20_000
OWNERS_SAMPLED = 200
CHANCE_OF_COINCIDENCE = 1e-4
LEAST_SHARE_OF_REPEATS = 0.2
# How much a property may vary, as a share of what chance would give, by what the column's name suggests.
SLACK_FOR_A_PROPERTY, SLACK, SLACK_FOR_A_SITUATION = 0.3, 0.1, 0.02


class Owners:
    """The items, or the users, of one log. Judging takes all the rows of some of them."""

    def __init__(self, role: str, user: NDArray[np.int32], item: NDArray[np.int32], time_s: NDArray[np.float64] | None):
        self.role = role
        self._is_one_person = not user.any()
        owner = item if role == "item" else user
        step = min(len(owner) // ROWS_SAMPLED, int(owner.max()) // OWNERS_SAMPLED) + 1
        rows = np.flatnonzero((np.arange(owner.max() + 1) % step == 0).take(owner))
        self._rows = rows = rows[:: len(rows) // (2 * ROWS_SAMPLED) + 1]
        self._owner = pd.factorize(owner[rows])[0]
        # A second row is a chance to vary only if it is no copy of the first.
        when = time_s[rows] if time_s is not None else rows if self._is_one_person else np.zeros(len(rows))
        pair = pd.factorize(user[rows].astype(np.int64) << 32 | item[rows])[0]
        self._occasion = pd.factorize(pair * len(rows) + pd.factorize(when, use_na_sentinel=False)[0])[0]

    @cached_property
    def come_again(self) -> bool:
        """Whether enough of them have several rows to show anything."""
        return bool(self._owner.max() + 1 <= (1 - LEAST_SHARE_OF_REPEATS) * (self._occasion.max() + 1))

    def have_property(self, column: Column, *, by_name: bool = True) -> bool:
        """A name such as `genre` stands unless the rows contradict it. Any other needs their proof."""
        is_situation = says(column.name, SITUATION_WORDS)
        # One person's coffee is always in the morning, and that is the habit to learn.
        if by_name and is_situation and self._is_one_person:
            return False
        is_named = by_name and not is_situation and says(column.name, PROPERTY_WORDS[self.role])
        value = column.value_numbers(self._rows)
        values = int(value.max()) + 1
        if values < 2:
            return is_named
        rows = np.flatnonzero(value >= 0)
        rows = rows[~pd.Index(self._occasion[rows] * values + value[rows]).duplicated()]
        pairs, counts = np.unique(self._owner[rows] * values + value[rows], return_counts=True)
        commonest = np.lexsort((counts, pairs // values))[np.diff(pairs // values, append=-1) != 0]
        chances, strays = len(rows) - len(commonest), len(rows) - int(counts[commonest].sum())
        chance_of_same = float(((np.bincount(pairs[commonest] % values) / len(commonest)) ** 2).sum())
        slack = SLACK_FOR_A_PROPERTY if is_named else SLACK_FOR_A_SITUATION if is_situation else SLACK
        if strays > slack * chances * (1 - chance_of_same):
            return False
        is_proven = chances >= LEAST_SHARE_OF_REPEATS * len(rows)
        return is_named or (is_proven and chance_of_same ** (chances - 3 * strays) < CHANCE_OF_COINCIDENCE)
