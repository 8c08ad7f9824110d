"""CAW-NeuMF's context-weighted Tucker decomposition, fitted to the observed entries and never dense.

There is one user × item × condition tensor per dimension. They share the user factors, the item factors and the core.
"""

import numpy as np
import torch
from tensorly import backend_context
from tensorly.tenalg import mode_dot
from torch import Tensor, nn

from trainer.contract import Shape
from trainer.data.histories import Histories
from trainer.data.sampling import hold_out
from trainer.fitting.loop import Loop, Schedule
from trainer.fitting.svd import Damping, leading_factors, unit_rows
from trainer.models.network import skipping_missing, table

BATCH = 512
STEPS = (150, 3_000)
PENALTY = 1.0
DAMPING = Damping(user=0.5, item=0.3, item_prior=5.0)


class Tucker(nn.Module):
    def __init__(self, shape: Shape, rank: int, context_rank: int) -> None:
        super().__init__()
        self.users, self.items = table(shape.users, rank), table(shape.items, rank)
        self.conditions = skipping_missing(table(shape.conditions, context_rank, 0.3))
        # The slice that every condition shares, so that a row with no context still has an entry.
        self.common = nn.Parameter(torch.eye(context_rank)[0])
        core = torch.randn(rank, rank, context_rank) * 0.1
        core[:, :, 0] = torch.eye(rank)
        self.core = nn.Parameter(core)

    def forward(self, users: Tensor, items: Tensor, conditions: Tensor) -> Tensor:
        """[B, D] each dimension's tensor at the entries that these rows observe."""
        with backend_context("pytorch", local_threadsafe=True):
            by_user = mode_dot(self.core, self.users(users), mode=0)
        by_pair = (self.items(items)[:, :, None] * by_user).sum(1)
        entries: Tensor = ((self.conditions(conditions) + self.common) * by_pair[:, None]).sum(-1)
        return entries


def decompose(histories: Histories, loop: Loop, weights: Tensor, rank: int, context_rank: int) -> Tucker:
    """Start from a sparse SVD, then fit with each entry's error weighted by its user's weight for the dimension."""
    log = histories.log
    values = log.rating if log.scale else np.log(np.maximum(log.uses, 1))
    rows = np.flatnonzero(~np.isnan(values))
    values = np.nan_to_num((values - values[rows].mean()) / max(float(values[rows].std()), 1e-6))
    tucker = Tucker(Shape.of(log), rank, context_rank)
    pair_means = histories.per_pair(values) / histories.pair_events
    users, items, strengths = leading_factors(histories, pair_means, rank, DAMPING)
    for lookup, start in ((tucker.users, unit_rows(users * strengths.sqrt())), (tucker.items, unit_rows(items))):
        lookup.weight.data += 0.3 * start
    tucker.to(histories.device)
    conditions = log.conditions
    if not log.dimensions:
        conditions, weights = np.zeros((len(log), 1), np.int32), weights.new_ones(len(weights), 1)

    def loss(batch: np.ndarray) -> Tensor:
        users, items, situation, observed = histories.tensors(
            log.user[batch], log.item[batch], conditions[batch], values[batch]
        )
        return ((tucker.forward(users, items, situation) - observed[:, None]).square() * weights[users]).sum(-1).mean()

    training, validation = hold_out(rows, histories.rng)
    steps = int(np.clip(len(rows) // BATCH, *STEPS))
    schedule = Schedule("Tucker factors", steps, 0.02, {"": PENALTY / len(rows)}, checks=10)
    loop.fit(tucker, lambda: loss(histories.rng.choice(training, BATCH)), lambda: loss(validation), schedule)
    return tucker
