"""How large a part of their events an item's users give it. It tells a habit from a try when a history is short.

In a usage log without times, the figure takes one of the learned coordinates, so that it costs a request nothing.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array
from torch import Tensor

from trainer.data.histories import Histories
from trainer.data.sampling import Rows
from trainer.recipes.default.model import DefaultModel

PLACE = 0  # among the learned coordinates
STORED_SCALE = 0.1  # so small that a taste, which sums every coordinate, moves the first scores by next to nothing
TRAINED_SCALE = 4.0  # so large that the penalty on reading the vectors hardly holds it back
PRIOR_USERS, PRIOR_EVENTS = 2.0, 10.0
FEWEST_USERS = 3  # with fewer, the figure would be somebody's own


class Loyalty:
    """The log of an item's mean share of its users' events, over the usual share."""

    def __init__(self, model: DefaultModel, histories: Histories) -> None:
        """Call before the first score is trained: where a coordinate and its readers are zero, it gets no gradient."""
        for weights in (model.items.own.weight, model.items.tags.weight, model.ranking_head, model.user_slot.weight):
            weights.data[:, PLACE] = 0
        self._model, log, items = model, histories.log, histories.pair_item
        shares = histories.per_pair(log.liked) / (histories.event_counts[histories.pair_user] + PRIOR_EVENTS)
        shares = shares / max(shares.mean(), 1e-9)
        shape = len(log.users), len(log.items) + 1  # with the unknown item
        self._parts = [csr_array((each, items, histories.pair_start), shape) for each in (shares, np.ones(len(items)))]
        self._totals = [part.sum(0) for part in self._parts]

    def among_others(self, users: Rows, items: Tensor) -> Tensor:
        """[B] users and [B, C] items. With a user's own events in it, the figure would give the answer away."""
        rows = items.cpu().numpy().copy()  # SciPy will not index with memory that torch owns
        shares, count = (
            total[rows] - part[users[:, None], rows].toarray()
            for total, part in zip(self._totals, self._parts, strict=True)
        )
        return torch.from_numpy(TRAINED_SCALE * _figure(shares, count)).float().to(items.device)

    @torch.no_grad()
    def store(self) -> None:
        self._model.items.set_coordinate(PLACE, torch.from_numpy(STORED_SCALE * _figure(*self._totals)[:-1]))
        self._model.rescorer.item_slot[PLACE] *= TRAINED_SCALE / STORED_SCALE


def _figure(shares: NDArray[np.floating], users: NDArray[np.floating]) -> NDArray[np.floating]:
    return np.where(users >= FEWEST_USERS, np.log((shares + PRIOR_USERS) / (users + PRIOR_USERS)), 0)
