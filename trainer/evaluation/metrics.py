"""Ranking and rating metrics, and their standard errors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from trainer.data.sampling import Rows

Values = NDArray[np.float64]

NO_ITEM = -1  # pads a list when fewer than k items qualify


@dataclass(frozen=True)
class Estimate:
    mean: float
    standard_error: float | None  # None: there was only one user, or for coverage one fold


@dataclass(frozen=True)
class Sample:
    """One fold's measurements. Its figure is their weighted mean."""

    user: Rows
    value: Values
    weight: Values  # sums to 1

    @classmethod
    def over_users(cls, user: Rows, value: Values) -> "Sample":
        """The mean over each user's queries, then over users, so that heavy users do not decide the result."""
        _, place, counts = np.unique(user, return_inverse=True, return_counts=True)
        return cls(user, value, 1 / (len(counts) * counts[place]))

    def __sub__(self, other: "Sample") -> "Sample":
        return replace(self, value=self.value - other.value)


def ranking_metrics(lists: Rows, relevant: csr_matrix) -> dict[str, Values]:
    """Score [queries, k] lists of items. Average precision divides by all relevant items, even more than k."""
    k = lists.shape[1]
    hits = relevant[np.arange(len(lists))[:, None], np.maximum(lists, 0)].toarray() & (lists != NO_ITEM)
    wanted = np.diff(relevant.indptr)
    ranks = np.arange(1, k + 1)
    gains = 1 / np.log2(ranks + 1)
    return {
        f"P@{k}": hits.sum(1) / k,
        f"Recall@{k}": hits.sum(1) / wanted,
        f"MAP@{k}": (hits * hits.cumsum(1) / ranks).sum(1) / wanted,
        f"NDCG@{k}": hits @ gains / gains.cumsum()[np.minimum(wanted, k) - 1],
    }


def rating_metrics(user: Rows, errors: Values) -> dict[str, Sample]:
    """Every row counts the same. RMSE is not a mean, so each row gets its first-order share of it."""
    weight = np.full(len(errors), 1 / len(errors))
    rmse = float(np.sqrt(np.mean(errors**2)))
    shares = (rmse + errors**2 / rmse) / 2 if rmse else errors**2
    return {"RMSE": Sample(user, shares, weight), "MAE": Sample(user, np.abs(errors), weight)}


def coverage(lists: Rows, catalogue_size: int, fold: int) -> Sample:
    """A property of all lists together, so the fold stands in for the user as the unit that varies."""
    shown = len(np.unique(lists[lists != NO_ITEM]))
    return Sample(np.array([fold]), np.array([shown / catalogue_size]), np.ones(1))


def users_in(samples: Sequence[Sample]) -> int:
    return len(np.unique(np.concatenate([sample.user for sample in samples])))


def estimate(samples: Sequence[Sample]) -> Estimate:
    """The mean over folds. One user's results are alike in every fold, so the error counts users, not queries."""
    value = np.concatenate([sample.value for sample in samples])
    weight = np.concatenate([sample.weight for sample in samples]) / len(samples)
    users, place = np.unique(np.concatenate([sample.user for sample in samples]), return_inverse=True)
    mean = float(weight @ value)
    if len(users) < 2:
        return Estimate(mean, None)
    pulls = np.bincount(place, weight * (value - mean))
    return Estimate(mean, float(np.sqrt(pulls @ pulls * len(users) / (len(users) - 1))))
