"""What is compared: a trained model, and the two things that anyone could build without one."""

from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from trainer.checkpoint import Checkpoint
from trainer.data.log import Log
from trainer.data.sampling import Rows
from trainer.evaluation.metrics import NO_ITEM
from trainer.evaluation.queries import Queries, by_user, row_items
from trainer.evaluation.splits import Mask, group_numbers
from trainer.scoring import Scorer

BLOCK_SCORES = 2**23  # held at once
FEW_REPEATS = 0.05
PRIOR_RATINGS = 3  # a mean is shrunk as if it had this many more ratings, all average


class System(Protocol):
    def lists(self, queries: Queries, k: int) -> Rows:
        """[queries, k] items, best first, padded with NO_ITEM."""

    def ratings(self, events: Log) -> NDArray[np.floating]:
        """A prediction for each of the events, which are sorted by user."""


class TrainedModel:
    def __init__(self, checkpoint: Checkpoint, history: Log, known: Mask) -> None:
        self.dimensions = len(checkpoint.log.dimensions)
        self.scorer = Scorer(checkpoint, history if self.dimensions else history.without_context())
        self.unknown = np.flatnonzero(~known)
        self.items = len(known)

    def lists(self, queries: Queries, k: int) -> Rows:
        lists = np.full((len(queries), k), NO_ITEM)
        block = max(BLOCK_SCORES // self.items, 1)
        for user, own in by_user(queries.user):
            for start in range(own.start, own.stop, block):
                some = slice(start, min(start + block, own.stop))
                scores = self.scorer.scores(user, queries.conditions[some, : self.dimensions])
                scores[:, self.unknown] = -np.inf
                for row, excluded in zip(scores, queries.excluded[some], strict=True):
                    row[excluded] = -np.inf
                best = torch.from_numpy(scores).topk(min(k, self.items))
                lists[some, : self.items] = torch.where(best.values > -np.inf, best.indices, NO_ITEM).numpy()
        return lists

    def ratings(self, events: Log) -> NDArray[np.floating]:
        conditions = events.conditions[:, : self.dimensions]
        return np.concatenate(
            [self.scorer.ratings(user, events.item[own], conditions[own]) for user, own in by_user(events.user)]
        )


class TrainingCounts:
    """What the baselines take from a training part."""

    def __init__(self, train: Log) -> None:
        self.known = train.items_in()
        self.likes = np.bincount(train.item[train.liked], minlength=len(train.items))
        self.by_popularity = np.argsort(-self.likes - self.known, kind="stable")[: self.known.sum()]
        pairs = int(group_numbers(train.user, train.item).max()) + 1
        self.returns = 1 - pairs / len(train) >= FEW_REPEATS  # whether people come back to an item
        rated = ~np.isnan(train.rating)
        mean = train.rating[rated].mean(dtype=np.float64) if rated.any() else 0.0
        self.item_rating = mean + _shrunken_means(train.item[rated], train.rating[rated] - mean, len(train.items))


class MostPopular:
    """The items with the most likes, and an item's mean rating.

    Where people hardly ever return to an item, what the user has met goes last: anything else is a straw man.
    """

    def __init__(self, crowd: TrainingCounts, history: Log) -> None:
        self.crowd, self.history = crowd, history
        self.met = self.per_pair(np.ones(len(history), bool))

    def per_pair(self, rows: Mask, values: NDArray[np.floating] | None = None) -> csr_matrix:
        """[users, items] sums of `values`, or else counts, over some rows of the history."""
        history = self.history
        terms = np.ones(rows.sum()) if values is None else values[rows].astype(np.float64)
        return csr_matrix((terms, (history.user[rows], history.item[rows])), (len(history.users), len(history.items)))

    def favourites(self, user: int) -> Rows:
        return np.zeros(0, np.int64)

    def lists(self, queries: Queries, k: int) -> Rows:
        lists = np.full((len(queries), k), NO_ITEM)
        for user, own in by_user(queries.user):
            met = row_items(self.met, user)
            order = self.crowd.by_popularity[: k + len(met)]  # enough, since only what was met can be excluded
            if self.crowd.returns:
                favourites = self.favourites(user)
                order = np.append(favourites, order[~np.isin(order, favourites)])
            else:
                order = order[np.argsort(np.isin(order, met), kind="stable")]
            for row, excluded in zip(lists[own], queries.excluded[own], strict=True):
                allowed = order[~np.isin(order, excluded)][:k]
                row[: len(allowed)] = allowed
        return lists

    def ratings(self, events: Log) -> NDArray[np.floating]:
        return self.crowd.item_rating[events.item]


class OwnHistory(MostPopular):
    """The user's own items, best rated or else most used first, then the most popular.

    A rating is their own mean for the item or, without one, the item's mean moved by how they usually differ.
    """

    def __init__(self, crowd: TrainingCounts, history: Log) -> None:
        super().__init__(crowd, history)
        if history.scale:
            counted, merit = np.ones(len(history), bool), np.nan_to_num(history.rating, nan=history.scale.liked_from)
        else:
            counted, merit = history.liked, np.ones(len(history), np.float32)  # a dislike is not a use
        self.events, self.merits = self.per_pair(counted), self.per_pair(counted, merit)

    def favourites(self, user: int) -> Rows:
        events = self.events[user]
        means = self.merits[user].data / events.data  # a sum of zero keeps its place in the matrix
        favourites: Rows = events.indices[np.lexsort((-self.crowd.likes[events.indices], -events.data, -means))]
        return favourites

    def ratings(self, events: Log) -> NDArray[np.floating]:
        history, rated = self.history, ~np.isnan(self.history.rating)
        assert history.scale
        differences = history.rating - super().ratings(history)
        leniency = _shrunken_means(history.user[rated], differences[rated], len(history.users))
        expected = np.clip(super().ratings(events) + leniency[events.user], history.scale.low, history.scale.high)
        totals, counts = (
            np.ravel(self.per_pair(rated, values)[events.user, events.item]) for values in (history.rating, None)
        )
        return np.where(counts > 0, totals / np.maximum(counts, 1), expected)


def _shrunken_means(groups: Rows, values: NDArray[np.floating], count: int) -> NDArray[np.floating]:
    return np.bincount(groups, values, count) / (np.bincount(groups, minlength=count) + PRIOR_RATINGS)
