"""The protocols: which events a model trains on, which it is history_size of afterwards, and which it is tested on."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from runtime.errors import InputError
from trainer.data.log import Log
from trainer.data.sampling import Rows, ragged_range
from trainer.evaluation.settings import MAX_FOLDS, EvaluationSettings
from trainer.phrases import counted, quoted

Mask = NDArray[np.bool_]

EVENTS_GIVEN = (0, 5, 20)
LATEST_PARTS = 5  # the last of so many is tested
NEVER_TESTED = -1
KEPT_TOGETHER = {"discover": "user-item pair", "new-users": "user", "install": "user"}
DESCRIPTIONS = {
    "live": "Known users, event by event through the last fifth of their own",
    "install": "Users held out of training, event by event from their first",
    "repeat": "Known users; items that they met in other contexts count",
    "discover": "Known users; only items new to them",
}


class Task(NamedTuple):
    """One row of the results. Several can share a training."""

    name: str
    description: str
    history: Mask
    test: Mask
    excluded_within: Rows | None  # a query leaves out the items of the history rows that share this number with it


class Split(NamedTuple):
    train: Mask
    tasks: list[Task]


@dataclass(frozen=True)
class ProtocolSplits:
    """A protocol's way of dividing one log."""

    folds: int
    splits: Iterator[Split]  # made one at a time, since each holds several masks as long as the log


def group_numbers(*columns: Rows) -> Rows:
    """Number the distinct rows of some columns of non-negative integers, in order of first appearance."""
    numbers = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        numbers, _ = pd.factorize(numbers * (int(column.max()) + 1) + column)
    return numbers


def divide(
    protocol: str, log: Log, situation: Rows, settings: EvaluationSettings, cells: NDArray[Any] | None, seed: int
) -> ProtocolSplits:
    """`situation` numbers each row's user and conditions, and `cells` is the protocol's fold column, if it has one."""
    if protocol == "time":
        return ProtocolSplits(1, _by_time(log))
    if protocol == "live":
        later = latest_of_each_user(log)
        return ProtocolSplits(1, iter([_one_task(protocol, later, None)]))
    owner = situation if protocol == "repeat" else log.user
    groups = group_numbers(log.user) if protocol in ("new-users", "install") else group_numbers(owner, log.item)
    rng = np.random.default_rng(seed)
    if cells is None:
        fold: Rows = (rng.permutation(int(groups.max()) + 1) % settings.folds)[groups].astype(np.int8)
    else:
        fold = _given_folds(protocol, settings.fold_columns[protocol], cells, groups)
    folds = int(fold.max()) + 1
    held_out = (fold == number for number in range(folds))
    if protocol == "new-users":
        return ProtocolSplits(folds, _new_users(log, held_out, rng))
    return ProtocolSplits(folds, (_one_task(protocol, test, owner) for test in held_out))


def _one_task(protocol: str, test: Mask, excluded_within: Rows | None) -> Split:
    return Split(~test, [Task(protocol, DESCRIPTIONS[protocol], ~test, test, excluded_within)])


def latest_of_each_user(log: Log) -> Mask:
    """The last fifth of each one's events, rounded up, but never their first."""
    counts = np.bincount(log.user)
    user, position = ragged_range(counts)
    is_later = np.zeros(len(log), bool)
    is_later[log.in_order_of_use()] = position >= np.maximum(counts - np.ceil(counts / LATEST_PARTS), 1)[user]
    return is_later


def _given_folds(protocol: str, column: str, cells: NDArray[Any], groups: Rows) -> Rows:
    codes, labels = pd.factorize(cells)
    names = sorted(filter(None, labels), key=lambda label: (len(label), label))  # 9 comes before 10
    if len(labels) < 2 or len(names) > MAX_FOLDS:
        raise InputError(
            f"The fold column {quoted(column)} has {counted(len(labels), 'value')}; it needs 2 to {MAX_FOLDS}."
        )
    fold: Rows = np.array([names.index(label) if label else NEVER_TESTED for label in labels], np.int8)[codes]
    fold_of_group = np.zeros(int(groups.max()) + 1, np.int8)
    fold_of_group[groups] = fold
    if protocol in KEPT_TOGETHER and (fold_of_group[groups] != fold).any():
        raise InputError(
            f"The fold column {quoted(column)} puts one {KEPT_TOGETHER[protocol]} in several folds, "
            f"so it cannot serve the {protocol} protocol."
        )
    return fold


def _new_users(log: Log, held_out: Iterator[Mask], rng: np.random.Generator) -> Iterator[Split]:
    """A user is tested on the same events however many they were given, so that the tasks can be compared."""
    for users_rows in held_out:
        rows = rng.permutation(np.flatnonzero(users_rows))  # files are often sorted by item, which is no one's order
        rows = log.in_order_of_use(rows)
        users = log.user[rows]
        position = np.arange(len(rows)) - np.searchsorted(users, users)
        most_given = np.array(EVENTS_GIVEN)[np.searchsorted(EVENTS_GIVEN, np.bincount(users)[users]) - 1]
        tasks = []
        for given in EVENTS_GIVEN:
            history, test = np.zeros((2, len(log)), bool)
            history[rows] = position < given
            test[rows] = (position >= most_given) & (given <= most_given)
            history_size = f"their first {given} events" if given else "no events"
            tasks.append(
                Task(f"new-users-{given}", f"Users held out of training, given {history_size}", history, test, None)
            )
        yield Split(~users_rows, tasks)


def _by_time(log: Log) -> Iterator[Split]:
    """Events of one moment stay together, so the cut is the one that comes nearest to the last fifth."""
    moments, counts = np.unique(log.time_s[~np.isnan(log.time_s)], return_counts=True)
    later_shares = 1 - counts.cumsum() / counts.sum()
    cut = int(np.abs(later_shares[:-1] - 1 / LATEST_PARTS).argmin()) if len(moments) > 1 else 0
    past, future = log.time_s <= moments[cut], log.time_s > moments[cut]
    description = f"The latest {later_shares[cut]:.0%} of events, from the ones before"
    yield Split(past, [Task("time", description, past, future, None)])
