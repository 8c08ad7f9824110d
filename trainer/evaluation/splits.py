"""The protocols: which events a model trains on, which it is told of afterwards, and which it is tested on."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from runtime.errors import InputError
from trainer.data.log import Log
from trainer.data.sampling import Rows
from trainer.evaluation.settings import MAX_FOLDS, Settings
from trainer.phrases import counted, quoted

Mask = NDArray[np.bool_]

EVENTS_GIVEN = (0, 5, 20)
LATEST_SHARE = 0.2
NEVER_TESTED = -1
KEPT_TOGETHER = {"discover": "user-item pair", "new-users": "user"}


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
class Division:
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
    protocol: str, log: Log, situation: Rows, settings: Settings, cells: NDArray[Any] | None, seed: int
) -> Division:
    """`situation` numbers each row's user and conditions, and `cells` is the protocol's fold column, if it has one."""
    if protocol == "time":
        return Division(1, _by_time(log))
    owner = situation if protocol == "repeat" else log.user
    groups = group_numbers(log.user) if protocol == "new-users" else group_numbers(owner, log.item)
    rng = np.random.default_rng(seed)
    if cells is None:
        fold: Rows = (rng.permutation(int(groups.max()) + 1) % settings.folds)[groups].astype(np.int8)
    else:
        fold = _given_folds(protocol, settings.fold_columns[protocol], cells, groups)
    folds = int(fold.max()) + 1
    held_out = (fold == number for number in range(folds))
    if protocol == "new-users":
        return Division(folds, _new_users(log, held_out, rng))
    description = {
        "repeat": "Known users; items that they met in other contexts count",
        "discover": "Known users; only items new to them",
    }[protocol]
    return Division(folds, (Split(~test, [Task(protocol, description, ~test, test, owner)]) for test in held_out))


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
        rows = rows[np.lexsort((np.nan_to_num(log.time_s[rows], nan=-np.inf), log.user[rows]))]
        users = log.user[rows]
        position = np.arange(len(rows)) - np.searchsorted(users, users)
        most_given = np.array(EVENTS_GIVEN)[np.searchsorted(EVENTS_GIVEN, np.bincount(users)[users]) - 1]
        tasks = []
        for given in EVENTS_GIVEN:
            history, test = np.zeros((2, len(log)), bool)
            history[rows] = position < given
            test[rows] = (position >= most_given) & (given <= most_given)
            told = f"their first {given} events" if given else "no events"
            tasks.append(Task(f"new-users-{given}", f"Users held out of training, given {told}", history, test, None))
        yield Split(~users_rows, tasks)


def _by_time(log: Log) -> Iterator[Split]:
    start_s = np.nanquantile(log.time_s, 1 - LATEST_SHARE, method="lower")
    if start_s == np.nanmax(log.time_s):
        start_s = np.nextafter(start_s, -np.inf)  # events of one moment stay together
    past, future = log.time_s <= start_s, log.time_s > start_s
    description = f"The latest {LATEST_SHARE:.0%} of events, from the ones before"
    yield Split(past, [Task("time", description, past, future, None)])
