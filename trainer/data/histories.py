"""A log indexed by user, from which batches of histories are cut in time that does not grow with the log."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from runtime.limits import STATE_EVENTS
from trainer.contract import History
from trainer.data.log import Log
from trainer.data.sampling import Rows, ragged_range

BATCH_CELLS = 2**17  # queries × events in one padded batch
BATCH_QUERIES = 1_024


class Histories:
    """`log` is sorted by user, then time. A pair is a user and an item that they met."""

    def __init__(self, log: Log, seed: int = 0, device: str = "cpu") -> None:
        self.device, self.rng = device, np.random.default_rng(seed)
        self.log = log = log.take(np.lexsort((np.nan_to_num(log.time_s, nan=-np.inf), log.user)))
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

    def history(self, users: Rows, hidden: Rows | None = None, limit: int = STATE_EVENTS) -> History:
        """Each user's latest events or, where one event is `hidden`, the others around it. Padding comes first."""
        log, counts = self.log, self.event_counts[users]
        lengths = np.minimum(counts, limit)
        first = self.event_start[users] + counts - lengths
        if hidden is not None:
            first = np.clip(hidden - limit // 2, self.event_start[users], first)
        owner, offset = ragged_range(lengths)
        rows = first[owner] + offset
        if hidden is not None:
            rows, lengths = rows[rows != hidden[owner]], lengths - 1
            owner, offset = ragged_range(lengths)
        width = max(int(lengths.max()), 1)
        place = (owner, offset + (width - lengths)[owner])

        keys, slot = np.unique(owner * len(log.items) + log.item[rows], return_inverse=True)
        own_counts = np.bincount(keys // len(log.items), minlength=len(users))
        own_place = ragged_range(own_counts)
        items = np.zeros((len(users), max(int(own_counts.max()), 1)), np.int64)
        items[own_place] = keys % len(log.items)

        def padded(values: NDArray[Any]) -> NDArray[Any]:
            block = np.zeros((len(users), width, *values.shape[1:]), values.dtype)
            block[place] = values
            return block

        conditions = np.ascontiguousarray(padded(log.conditions[rows]).transpose(0, 2, 1))
        uses = padded(np.maximum(log.uses[rows], 1))
        # Training sees no dislike as told, or it would learn to undo the fixed demotion that those carry.
        told = padded((log.event_id[rows] != 0) * np.float32(hidden is None))
        return History(
            *self.tensors(items, padded(own_place[1][slot]), conditions, padded(log.rating[rows]), uses, told)
        )

    def for_every_user(self, compute: Callable[[History], Tensor], width: int) -> Tensor:
        result = torch.zeros(len(self.log.users), width, device=self.device)
        for users in self.batches(np.arange(len(self.log.users))) if width else ():
            result[torch.from_numpy(users)] = compute(self.history(users))
        return result
