"""The questions that a task asks: a user in a situation, with the items that would be right."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from trainer.data.log import Log
from trainer.data.sampling import Rows
from trainer.evaluation.splits import Mask, Task


@dataclass(frozen=True)
class Queries:
    """Sorted by user."""

    user: Rows
    conditions: NDArray[np.int32]
    relevant: csr_matrix  # [queries, items]
    excluded: list[Rows]

    def __len__(self) -> int:
        return len(self.user)

    def take(self, chosen: Rows) -> "Queries":
        excluded = [self.excluded[query] for query in chosen]
        return Queries(self.user[chosen], self.conditions[chosen], self.relevant[chosen], excluded)


def ask(log: Log, situation: Rows, task: Task, known: Mask, cap: int, rng: np.random.Generator) -> tuple[Queries, int]:
    """At most `cap` of the task's queries, and how many it has. Only items `known` from training can be right."""
    liked = np.flatnonzero(task.test & log.liked & known[log.item])
    rows = liked[np.unique(situation[liked], return_index=True)[1]]  # one stands for each query
    available = len(rows)
    rows = rows[np.argsort(log.user[rows], kind="stable")]
    rows = rows[spread_over_users(log.user[rows], cap, rng)]
    relevant = _items_by_group(log, situation, liked)[situation[rows]]
    excluded: list[Rows] = [rows[:0]] * len(rows)
    if (groups := task.excluded_within) is not None:
        met = _items_by_group(log, groups, np.flatnonzero(task.history & np.isin(groups, groups[rows])))
        excluded = [row_items(met, group) for group in groups[rows]]
    return Queries(log.user[rows], log.conditions[rows], relevant, excluded), available


def spread_over_users(users: Rows, cap: int, rng: np.random.Generator) -> Rows:
    """Sorted positions of at most `cap` of the sorted `users`: one of everyone's, then a second, and so on.

    Every user has the same chance and the same say, so a mean over users stays unbiased.
    """
    if len(users) <= cap:
        return np.arange(len(users))
    shuffled = np.argsort(users + rng.random(len(users)))
    turn = np.arange(len(users)) - np.searchsorted(users, users)
    return np.sort(shuffled[np.argsort(turn + rng.random(len(users)))[:cap]])


def by_user(users: Rows) -> Iterator[tuple[int, slice]]:
    """Each of the sorted `users` with their stretch of the array."""
    distinct, starts, counts = np.unique(users, return_index=True, return_counts=True)
    for user, start, count in zip(distinct.tolist(), starts.tolist(), counts.tolist(), strict=True):
        yield user, slice(start, start + count)


def row_items(matrix: csr_matrix, row: int) -> Rows:
    items: Rows = matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]
    return items


def _items_by_group(log: Log, groups: Rows, rows: Rows) -> csr_matrix:
    shape = (int(groups.max()) + 1, len(log.items))
    return csr_matrix((np.ones(len(rows), bool), (groups[rows], log.item[rows])), shape)
