"""The network's ranking task: pick an item out of the catalogue with it hidden from the history."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from torch import Tensor
from torch.nn import functional

from trainer.contract import Items, State
from trainer.data.histories import Histories
from trainer.data.sampling import Rows, Sampler, drop_dimensions, ragged_range
from trainer.recipes.default.evidence import Totals
from trainer.recipes.default.model import DefaultModel
from trainer.recipes.signals import signals

LARGE_FROM_PAIRS = 200_000
MASKED = -1e4
UNLIKED_MERIT = 0.3  # how much meeting an item without liking it counts as a ranking target
REPEAT_POWER = 0.5  # a user-item pair with n events weighs n to this power
POPULARITY_SMOOTHING = 0.5
CONTEXT_DROPOUT = 0.15
HISTORY_DROPOUT = 0.1


class Effort(NamedTuple):
    batch: int
    negatives: int
    history_items: int  # a longer history is sampled, which keeps an event's cost bounded
    learning_rate: float


SMALL_LOG, LARGE_LOG = Effort(384, 512, 48, 0.04), Effort(2_048, 256, 24, 0.08)


class Contest(NamedTuple):
    """B targets, each against the same N sampled rivals."""

    margins: Tensor  # [B, N] a rival's score less the target's; MASKED where it does not compete
    log_stands_for: Tensor  # [N] the log of how many items each rival stands for
    state: State
    conditions: Tensor

    def softmax_loss(self) -> Tensor:
        return functional.softplus((self.margins + self.log_stands_for).logsumexp(1))

    def reciprocal_rank(self) -> Tensor:
        """Smooth, and unlike the loss not ruled by targets that no model could rank."""
        return 1 / (2 + (4 * self.margins).sigmoid() @ self.log_stands_for.exp())


class Discovery:
    """`visible` marks the pairs that training may see; the others can only be validation targets."""

    def __init__(
        self, model: DefaultModel, histories: Histories, item_tags: csr_matrix, visible: NDArray[np.bool_]
    ) -> None:
        self.model, self.histories, self.item_tags, self.visible = model, histories, item_tags, visible
        self.is_large = len(visible) >= LARGE_FROM_PAIRS
        self.effort = LARGE_LOG if self.is_large else SMALL_LOG
        log, rng = histories.log, histories.rng
        event = signals(torch.from_numpy(log.rating), torch.from_numpy(log.uses).clamp(min=1), log.scale)
        totals = [histories.per_pair(part.numpy()) for part in (event.present, event.liked, event.disliked, event.uses)]
        self.pair_totals = np.stack(totals)
        self.merit = np.where(log.liked, 1.0, UNLIKED_MERIT if log.scale else 0.0).astype(np.float32)
        self.pair_merit = histories.per_pair(self.merit) / histories.pair_events * visible

        # Shuffled within each user, so that any run of them is a fair sample.
        pairs = np.flatnonzero(visible)
        self.pairs = pairs[np.argsort(histories.pair_user[pairs] + rng.random(len(pairs)))]
        self.pair_counts = np.bincount(histories.pair_user[pairs], minlength=len(log.users))
        self.pair_start = np.cumsum(self.pair_counts) - self.pair_counts

        self.pair_weight = histories.pair_events**REPEAT_POWER
        self.pair_weight /= self.pair_weight.mean()
        self.event_weight = (self.pair_weight / histories.pair_events)[histories.event_pair]
        self.targets = Sampler(self.event_weight * visible[histories.event_pair], rng)
        self.item_users = np.bincount(histories.pair_item, self.pair_merit * self.pair_weight, len(log.items))
        self.negatives = Sampler((self.item_users + 0.5) ** 0.75, rng)
        self.traits = histories.for_every_user(model.network.traits, model.network.trait_width)

    def log_popularity(self) -> Tensor:
        return torch.from_numpy(np.log1p(self.item_users / POPULARITY_SMOOTHING))

    def rows(self, items: Rows) -> Items:
        rows = self.model.items.forward(*self.histories.tensors(items))
        if self.model.shape.tags:
            tags = self.item_tags[items]
            rows = self.model.items.tagged(rows, *self.histories.tensors(tags.indices, np.diff(tags.indptr)))
        return self.model.sharpened(rows)

    def sample_negatives(self) -> tuple[Rows, NDArray[np.floating]]:
        """Sorted items, and the log of how many items each stands for."""
        count = self.effort.negatives
        if len(self.item_users) <= 2 * count:
            return np.arange(len(self.item_users)), np.zeros(len(self.item_users))
        items, draws = np.unique(self.negatives.draw(count), return_counts=True)
        return items, np.log(draws / (count * self.negatives.share[items]))

    def _other_pairs(self, events: Rows, newcomers: float) -> tuple[Rows, Rows, NDArray[np.floating]]:
        """For each target, its user's other pairs: (target's position, pair, how many pairs it stands for)."""
        users = self.histories.log.user[events]
        counts = self.pair_counts[users] * (self.histories.rng.random(len(events)) >= newcomers)
        most = self.effort.history_items
        owner, offset = ragged_range(np.minimum(counts, most))
        turn = (self.histories.rng.random(len(events)) * counts).astype(np.int64)
        pairs = self.pairs[self.pair_start[users][owner] + (turn[owner] + offset) % counts[owner]]
        other = pairs != self.histories.event_pair[events][owner]
        return owner[other], pairs[other], np.maximum(counts / most, 1)[owner[other]]

    def contest(self, events: Rows, *, newcomers: float = 0.0, noisy: bool = False) -> Contest:
        """A share of the targets, `newcomers`, is asked as of a user with no history."""
        model, histories, log, rng = self.model, self.histories, self.histories.log, self.histories.rng
        owner, pairs, stands_for = self._other_pairs(events, newcomers)
        own, targets, conditions = histories.pair_item[pairs], log.item[events], log.conditions[events]
        if noisy:
            keep = 1 - HISTORY_DROPOUT
            stands_for = stands_for * (rng.random(len(own)) < keep) / keep
            conditions = drop_dimensions(conditions, CONTEXT_DROPOUT, rng)
        negatives, log_stands_for = self.sample_negatives()
        used, place = np.unique(np.concatenate([own, targets, negatives]), return_inverse=True)
        rows = self.rows(used)
        own_at, target_at, negative_at = histories.tensors(*np.split(place, [len(own), len(own) + len(events)]))

        totals, multiple, owners, starts, situation, users = histories.tensors(
            self.pair_totals[:, pairs],
            stands_for,
            owner,
            np.searchsorted(owner, np.arange(len(events))),
            conditions,
            log.user[events],
        )
        taste = model.taste.forward(
            Totals(*totals),
            multiple,
            lambda weights: functional.embedding_bag(
                own_at, rows.vector, starts, mode="sum", per_sample_weights=weights
            ),
            lambda values: values.new_zeros(len(events)).index_add(0, owners, values)[:, None],
        )
        state = model.user_state(taste, self.traits[users] if model.network.trait_width else None)
        query = model.query(state, situation)

        # Only items new to the user compete, and the target does not compete with itself.
        column = np.full(len(used), -1)
        column[place[-len(negatives) :]] = np.arange(len(negatives))
        met_row, met_column = np.append(owner, np.arange(len(events))), column[place[: -len(negatives)]]
        met_rows, met_columns, correction = histories.tensors(
            met_row[met_column >= 0], met_column[met_column >= 0], log_stands_for
        )
        target = rows.at(target_at)
        margins = model.score(query, rows.at(negative_at)) - ((query * target.vector).sum(1) + target.bias)[:, None]
        margins.data[met_rows, met_columns] = MASKED  # unseen by autograd: the softmax gives these no gradient anyway
        return Contest(margins, correction, state, situation)
