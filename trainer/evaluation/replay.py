"""A log as a device lives it: each tested event is asked for after the user's earlier ones."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from runtime.limits import STATE_EVENTS
from runtime.personal.events import FEEDBACK, LOG, Event
from runtime.serving.refusals import Refusals, label_keys
from trainer.data.histories import BATCH_CELLS, Histories, Spans
from trainer.data.log import Log
from trainer.data.sampling import Rows
from trainer.evaluation.splits import Mask, Split


class Batch(NamedTuple):
    places: Rows  # among the events that were asked for
    events: Rows
    before: Spans
    disliked: tuple[Rows, Rows]  # places in the batch, and the items that a device would leave out there


class Replay:
    """`log` is sorted by user and time. Its first `trained_items` items are those that training sees."""

    def __init__(self, log: Log, split: Split) -> None:
        order = log.in_order_of_use()
        self.trained, tested = split.train[order], split.tasks[0].test[order]
        is_known = log.items_in(split.train)
        by_number = np.argsort(~is_known, kind="stable")
        self.trained_items = int(is_known.sum())
        self.log = log = replace(
            log.take(order),
            items=[log.items[item] for item in by_number],
            item=np.argsort(by_number).astype(np.int32)[log.item[order]],
        )
        self.training_part = replace(log.take(self.trained), items=log.items[: self.trained_items])

        # A device gets the tested events as feedback, and any event ID but 0 says so.
        self.histories = Histories(replace(log, event_id=np.where(tested, 1, log.event_id)))
        self.liked = log.liked
        self.queries = np.flatnonzero(tested & self.liked & ~np.isnan(log.time_s))

    def batches(self, events: Rows, most: int) -> Iterator[Batch]:
        """At most `most` events each, with histories of like length so that little is padding."""
        lengths = np.minimum(self.histories.earlier_events[events], STATE_EVENTS)
        order, disliked = np.argsort(-lengths, kind="stable"), _standing_dislikes(self.histories, events)
        while len(order):
            places, order = np.split(order, [min(BATCH_CELLS // max(int(lengths[order[0]]), 1), most)])
            some = events[places]
            pairs = [(at, item) for at, event in enumerate(some.tolist()) for item in disliked.get(event, ())]
            owners, items = np.array(pairs, np.int64).reshape(-1, 2).T
            yield Batch(places, some, Spans.ending_at(some, lengths[places]), (owners, items))


def _standing_dislikes(histories: Histories, events: Rows) -> dict[int, list[int]]:
    """Event -> the items that the user's earlier feedback rules out there, by the runtime's own rule."""
    log = histories.log
    scale = log.event_scale
    is_dislike: Mask = (log.event_id != 0) & (log.rating <= scale.low)
    on_disliked_items = np.flatnonzero(np.isin(histories.event_pair, histories.event_pair[is_dislike]))
    rows = np.union1d(on_disliked_items, events[np.isin(log.user[events], log.user[is_dislike])])
    refusals, disliked = defaultdict[int, Refusals](Refusals), {}
    for row, user in zip(rows.tolist(), log.user[rows].tolist(), strict=True):
        labels = _as_labels(log.conditions[row])
        if items := refusals[user].disliked_items(label_keys(labels)):
            disliked[row] = list(map(int, items))
        rating = None if np.isnan(log.rating[row]) else float(log.rating[row])
        event = Event(str(log.item[row]), labels, rating, scale, kind=FEEDBACK if is_dislike[row] else LOG)
        refusals[user] = refusals[user].after([event])
    return disliked


def _as_labels(conditions: NDArray[np.int32]) -> dict[str, str]:
    return {str(dimension): str(condition) for dimension, condition in enumerate(conditions.tolist()) if condition}
