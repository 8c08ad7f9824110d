"""Which of two bundles better foresees the latest events, as a device would meet them."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from runtime.bundle.opened import Bundle
from runtime.bundle.paths import users_path
from runtime.bundle.plan import TOP
from runtime.context import Situation
from runtime.personal.events import Event
from runtime.personal.item_changes import ItemChange
from runtime.personal.users_file import UsersFile
from runtime.serving.device_items import DeviceItems
from runtime.serving.ranking import Ranker
from trainer.data.events import events_of, in_time_order, rows_by_user
from trainer.data.log import Log

MOST_REPLAYED = 2_000
FEWEST_TELLING = 20
FEWEST_USERS_AS_UNITS = 8
STANDARD_ERRORS = 2


class Comparison(NamedTuple):
    events: int
    old: float  # MRR@10
    new: float
    noise: float
    forgives_noise: bool = True

    @property
    def is_worse(self) -> bool:
        return self.new < self.old - self.noise * self.forgives_noise


def replayed_rows(log: Log, is_new: NDArray[np.bool_], old: Log) -> NDArray[np.bool_]:
    """The later half of the new rows. Those from before the old log's end count only if there are few others."""
    follows = is_new & (log.time_s >= np.fmax.reduce(old.time_s, initial=-np.inf))
    rows = in_time_order(log, np.flatnonzero(follows if follows.sum() >= 2 * FEWEST_TELLING else is_new))
    is_replayed = np.zeros(len(log), bool)
    is_replayed[rows[len(rows) - min(len(rows) // 2, MOST_REPLAYED) :]] = True
    return is_replayed


def compare(
    old: Path, new: Path, log: Log, is_replayed: NDArray[np.bool_], changes: Sequence[ItemChange]
) -> Comparison:
    """The replayed rows must have two liked ones or more. Both bundles get each user's same history."""
    is_scored = is_replayed & log.liked
    old_ranks, new_ranks = (_reciprocal_ranks(folder, log, is_scored, changes) for folder in (old, new))
    gains = np.concatenate(new_ranks) - np.concatenate(old_ranks)

    # One person's events err together, so people are the units of the noise wherever there are enough.
    sizes = [len(own) for own in old_ranks] if len(old_ranks) >= FEWEST_USERS_AS_UNITS else [1] * len(gains)
    residuals = np.bincount(np.repeat(np.arange(len(sizes)), sizes), gains - gains.mean())
    error = np.sqrt((residuals**2).sum() * len(sizes) / (len(sizes) - 1)) / len(gains)
    means = [float(np.concatenate(ranks).mean()) for ranks in (old_ranks, new_ranks)]
    one_event = 1 / len(gains)  # a handful of events may agree by chance, and then show no error
    return Comparison(len(gains), means[0], means[1], max(STANDARD_ERRORS * float(error), one_event))


def _reciprocal_ranks(
    folder: Path, log: Log, is_scored: NDArray[np.bool_], changes: Sequence[ItemChange]
) -> list[list[float]]:
    """By user. No item is retired here, as the events may be from before that."""
    bundle = Bundle(folder)
    items = DeviceItems(bundle, [ItemChange(change.item) for change in changes if not change.retired])
    ranks = []
    with ExitStack() as stack:
        users = stack.enter_context(closing(UsersFile(path))) if (path := users_path(folder)).exists() else None
        for user, rows in rows_by_user(log, log.user[is_scored]):
            entry = users.read(user, limit=0) if users and users.stamp == bundle.manifest["stamp"] else None
            rows = rows[max(int(is_scored[rows].argmax()) - bundle.window, 0) :]
            newcomer = Ranker.of(bundle, [], items, entry.row if entry else None)
            ranks.append(list(_replay(newcomer, events_of(log, rows), np.flatnonzero(is_scored[rows]).tolist())))
    return ranks


def _replay(ranker: Ranker, events: list[Event], scored: list[int]) -> Iterator[float]:
    context = ranker.bundle.context
    for told, place in zip([0, *scored], scored, strict=False):
        ranker, event = ranker.then(events[told:place]), events[place]
        offset_s = (
            event.offset_s if event.time_s is None or event.offset_s is not None else context.offset_s(event.time_s)
        )
        situation = Situation(context.encode(event.labels), {}, {}, {}, None, event.time_s, offset_s)
        listed = [item for item, _ in ranker.named(ranker.top(ranker.moment(situation), TOP)[0])]
        yield 1 / (listed.index(event.item) + 1) if event.item in listed else 0
