"""Random choices that training makes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

VALIDATION_SHARE = 0.15
MAX_VALIDATION = 2_000
MIN_TO_SPLIT = 20

Rows = NDArray[np.integer[Any]]


def hold_out(rows: Rows, rng: np.random.Generator) -> tuple[Rows, Rows]:
    """Split into (training, validation). A handful of rows is too few to split, and serves as both."""
    if len(rows) < MIN_TO_SPLIT:
        return rows, rows
    held = np.zeros(len(rows), bool)
    held[rng.choice(len(rows), min(int(len(rows) * VALIDATION_SHARE), MAX_VALIDATION), replace=False)] = True
    return rows[~held], rows[held]


class Sampler:
    """Draws indices in proportion to their weights, evenly spread so that a batch has little sampling noise."""

    def __init__(self, weights: NDArray[np.floating], rng: np.random.Generator) -> None:
        self.share = weights / weights.sum(dtype=np.float64)
        self._order = rng.permutation(len(weights))
        self._edges = np.cumsum(self.share[self._order])
        self._rng = rng

    def draw(self, count: int) -> Rows:
        points = (np.arange(count) + self._rng.random(count)) / count * self._edges[-1]
        drawn: Rows = self._order[self._rng.permutation(np.searchsorted(self._edges, points))]
        return drawn


def drop_dimensions(conditions: NDArray[np.int32], rate: float, rng: np.random.Generator) -> NDArray[np.int32]:
    """Sensors go missing one at a time, and now and then all together."""
    kept = (rng.random(conditions.shape) >= rate) & (rng.random((len(conditions), 1)) >= rate / 3)
    return np.where(kept, conditions, np.int32(0))


def ragged_range(counts: Rows) -> tuple[Rows, Rows]:
    """For counts [2, 3], the owners [0, 0, 1, 1, 1] and the positions [0, 1, 0, 1, 2]."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
