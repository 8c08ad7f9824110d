"""A log indexed by user, from which batches of histories are cut in time that does not grow with the log."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from runtime.bundle.timing import follows_on, week_slot
from runtime.limits import STATE_EVENTS
from trainer.contract import History, Request
from trainer.data.log import Log
from trainer.data.sampling import Rows, ragged_range

BATCH_CELLS = 2**17  # queries × events in one padded batch
BATCH_QUERIES = 1_024


class Spans(NamedTuple):
    """Several histories end to end, as rows of the log."""

    rows: Rows
    lengths: Rows

    @classmethod
    def ending_at(cls, ends: Rows, lengths: Rows) -> "Spans":
        owner, offset = ragged_range(lengths)
        return cls((ends - lengths)[owner] + offset, lengths)


class Histories:
    """`log` is sorted by user, then time. A pair is a user and an item that they met."""

    def __init__(self, log: Log, seed: int | np.random.Generator = 0, device: str = "cpu") -> None:
        self.device, self.rng = device, np.random.default_rng(seed)
        self.log = log = log.take(log.in_order_of_use())
        self.event_counts = np.bincount(log.user, minlength=len(log.users))
        self.event_start = np.append(0, np.cumsum(self.event_counts))
        pairs, self.event_pair, self.pair_events = np.unique(
            log.user.astype(np.int64) * len(log.items) + log.item, return_inverse=True, return_counts=True
        )
        self.pair_user, self.pair_item = np.divmod(pairs, len(log.items))
        self.pair_counts = np.bincount(self.pair_user, minlength=len(log.users))
        self.pair_start = np.append(0, np.cumsum(self.pair_counts))

    def tensors(self, *arrays: NDArray[Any]) -> list[Tensor]:
        kinds = {"i": torch.int64, "f": torch.float32, "b": torch.bool}
        return [torch.from_numpy(array).to(self.device, kinds[array.dtype.kind]) for array in arrays]

    def per_pair(self, values: NDArray[Any]) -> NDArray[np.floating]:
        return np.bincount(self.event_pair, values, len(self.pair_item)).astype(np.float32)

    def batches(self, users: Rows, limit: int = STATE_EVENTS) -> Iterator[Rows]:
        """Positions in `users`, grouped by length of history so that little is padding."""
        lengths = np.minimum(self.event_counts[users], limit)
        order = np.argsort(-lengths, kind="stable")
        while len(order):
            size = min(BATCH_CELLS // max(int(lengths[order[0]]), 1), BATCH_QUERIES)
            yield order[:size]
            order = order[size:]

    @cached_property
    def earlier_events(self) -> Rows:
        """How many events of its user come before each event."""
        return ragged_range(self.event_counts)[1]

    @cached_property
    def gaps_s(self) -> NDArray[np.float32]:
        return np.where(self.earlier_events > 0, np.diff(self.log.time_s, prepend=np.nan), np.nan).astype(np.float32)

    @cached_property
    def week_slots(self) -> NDArray[np.int16]:
        return np.asarray(np.nan_to_num(week_slot(self.log.time_s + self.log.offset_s)), np.int16)

    def latest(self, users: Rows) -> Spans:
        return Spans.ending_at(self.event_start[users + 1], np.minimum(self.event_counts[users], STATE_EVENTS))

    def around(self, events: Rows, limit: int | Rows) -> Spans:
        """The other events of each one's user. Only a log without times may be read like this."""
        users = self.log.user[events]
        lengths = np.minimum(self.event_counts[users], limit)
        ends = np.clip(events - limit // 2 + lengths, self.event_start[users] + lengths, self.event_start[users + 1])
        rows, _ = Spans.ending_at(ends, lengths)
        return Spans(rows[rows != np.repeat(events, lengths)], lengths - 1)

    def history(self, spans: Spans, *, as_feedback: bool = False, chosen_in: Rows | None = None) -> History:
        """Padding comes first. `chosen_in` gives other rows to take the items and their ratings from.

        Training sees no event `as_feedback`, or it would learn to undo the fixed demotion of a low rating.
        """
        log, (rows, lengths) = self.log, spans
        chosen_in = rows if chosen_in is None else chosen_in
        owner, offset = ragged_range(lengths)
        width = max(int(lengths.max()), 1)
        place = (owner, offset + (width - lengths)[owner])

        keys, slot = np.unique(owner * len(log.items) + log.item[chosen_in], return_inverse=True)
        own_counts = np.bincount(keys // len(log.items), minlength=len(lengths))
        own_place = ragged_range(own_counts)
        items = np.zeros((len(lengths), max(int(own_counts.max()), 1)), np.int64)
        items[own_place] = keys % len(log.items)

        def padded(values: NDArray[Any]) -> NDArray[Any]:
            block = np.zeros((len(lengths), width, *values.shape[1:]), values.dtype)
            block[place] = values
            return block

        conditions = np.ascontiguousarray(padded(log.conditions[rows]).transpose(0, 2, 1))
        is_feedback = (log.event_id[rows] != 0) * np.float32(as_feedback)
        uses = np.maximum(log.uses[rows], 1)
        figures = (log.rating[chosen_in], uses, is_feedback, self.gaps_s[rows], self.week_slots[rows])
        return History(*self.tensors(items, padded(own_place[1][slot]), conditions, *map(padded, figures)))

    def request(self, conditions: NDArray[np.int32], pause_s: NDArray[Any], slots: Rows, longest_s: float) -> Request:
        """With no sensed position."""
        follows = follows_on(pause_s, longest_s) & (slots > 0)
        pause_s = np.where(follows, np.maximum(pause_s, 0), longest_s)
        nowhere = np.full((len(conditions), 3), np.nan)
        return Request(*self.tensors(conditions, (slots * follows)[:, None], pause_s[:, None], nowhere))

    def untimed_request(self, conditions: NDArray[np.int32], longest_s: float = 0.0) -> Request:
        return self.request(conditions, np.full(len(conditions), np.nan), np.zeros(len(conditions), int), longest_s)

    def for_every_user(self, compute: Callable[[History], Tensor], width: int) -> Tensor:
        result = torch.zeros(len(self.log.users), width, device=self.device)
        for users in self.batches(np.arange(len(self.log.users))) if width else ():
            result[torch.from_numpy(users)] = compute(self.history(self.latest(users)))
        return result
