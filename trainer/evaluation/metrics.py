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
class Figure:
    mean: float
    standard_error: float | None  # None: there was only one user or day, or for coverage one fold


@dataclass(frozen=True)
class Sample:
    """One fold's measurements. Its figure is their weighted mean."""

    unit: Rows  # what varies independently: a user, or else a day
    value: Values
    weight: Values  # sums to 1

    @classmethod
    def over_users(cls, user: Rows, value: Values) -> "Sample":
        """The mean over each user's queries, then over users, so that heavy users do not decide the result."""
        _, place, counts = np.unique(user, return_inverse=True, return_counts=True)
        return cls(user, value, 1 / (len(counts) * counts[place]))

    @classmethod
    def over_events(cls, unit: Rows, value: Values) -> "Sample":
        return cls(unit, value, np.full(len(value), 1 / len(value)))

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


def next_event_metrics(ranks: Values, k: int) -> dict[str, Values]:
    """From each event's rank, which counts from 1 and is infinite past k."""
    return {f"MRR@{k}": 1 / ranks} | {f"Hit@{n}": (ranks <= n).astype(np.float64) for n in (1, 5, k) if n <= k}


def rating_metrics(user: Rows, errors: Values) -> dict[str, Sample]:
    """Every row counts the same. RMSE is not a mean, so each row gets its first-order share of it."""
    rmse = float(np.sqrt(np.mean(errors**2)))
    shares = (rmse + errors**2 / rmse) / 2 if rmse else errors**2
    return {"RMSE": Sample.over_events(user, shares), "MAE": Sample.over_events(user, np.abs(errors))}


def coverage(lists: Rows, catalogue_size: int, fold: int) -> Sample:
    """A property of all lists together, so the fold stands in for the user as the unit that varies."""
    shown = len(np.unique(lists[lists != NO_ITEM]))
    return Sample(np.array([fold]), np.array([shown / catalogue_size]), np.ones(1))


def unit_shares(samples: Sequence[Sample]) -> Values:
    """Each unit's share of the mean."""
    _, place = np.unique(np.concatenate([sample.unit for sample in samples]), return_inverse=True)
    return np.bincount(place, np.concatenate([sample.weight for sample in samples])) / len(samples)


def effective_units(shares: Values) -> float:
    """How many units of equal weight would measure as precisely (Kish)."""
    return float(1 / (shares @ shares))


def estimate(samples: Sequence[Sample]) -> Figure:
    """The mean over folds. One user's results are alike in every fold, so the error counts units, not queries.

    The error is the jackknife's: a heavy unit pulls the mean towards itself, and would otherwise hide its own noise.
    """
    value = np.concatenate([sample.value for sample in samples])
    weight = np.concatenate([sample.weight for sample in samples]) / len(samples)
    units, place = np.unique(np.concatenate([sample.unit for sample in samples]), return_inverse=True)
    mean = float(weight @ value)
    if len(units) < 2:
        return Figure(mean, None)
    shifts = np.bincount(place, weight * (value - mean)) / (1 - np.bincount(place, weight))
    return Figure(mean, float(np.sqrt(shifts @ shifts * (len(units) - 1) / len(units))))
