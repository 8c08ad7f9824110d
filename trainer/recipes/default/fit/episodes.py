"""The rescorer's training cases: a history, a request, the item that was chosen, and its rivals."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from trainer.contract import History, ItemTables, Request
from trainer.data.histories import Histories
from trainer.data.sampling import Rows, Sampler
from trainer.nearness import nearness
from trainer.recipes.default.fit.discovery import MASKED
from trainer.recipes.default.fit.loyalty import Loyalty
from trainer.recipes.default.model import DefaultModel
from trainer.recipes.default.rescorer import Evidence

POOL, RIVALS = 1_024, 24  # new items: those given a first score, and those drawn from them
TEMPERING = 0.8  # of the first scores by which rivals are drawn


class Episode(NamedTuple):
    evidence: Evidence
    request: Request
    taste: Tensor
    traits: Tensor | None
    rows: Tensor  # [B, C] the listed items, the chosen one in case it is not among them, and the rivals
    figures: list[Tensor]
    log_weights: Tensor  # [B, C] of how many items each stands for; MASKED for one that does not compete
    target: Tensor  # [B] a place among them
    loyalty: Tensor | None  # [B, C]


class Episodes:
    """Turns moments of a log into episodes, under the model's first scores as they now are."""

    def __init__(
        self, model: DefaultModel, histories: Histories, tables: ItemTables, loyalty: Loyalty | None = None
    ) -> None:
        self.model, self.histories, self.tables, self._loyalty = model, histories, tables, loyalty
        item_users = np.bincount(histories.pair_item, minlength=len(histories.log.items))
        self._pool = Sampler((item_users + 0.5) ** 0.75, histories.rng)
        self._is_survey = not model.shape.timed and _one_row_per_situation(histories)

    @torch.no_grad()
    def of(self, history: History, request: Request, events: Rows) -> Episode:
        model, tables, log = self.model, self.tables, self.histories.log
        state = model.fold(history, tables, torch.zeros(0))
        evidence = model.rescorer.evidence(history, tables, state["taste"])
        query = model.query(state, request.conditions)
        chosen, situation = self.histories.tensors(log.item[events, None], log.conditions[events, :, None])
        is_chosen = evidence.listed == chosen
        left_out = torch.zeros_like(is_chosen)
        if self._is_survey:
            left_out = ~is_chosen & (history.per_item((history.conditions == situation).all(1) * history.uses) > 0)

        taken = torch.cat([evidence.listed, chosen], 1)
        rivals, log_stands_for = self._rivals(query, evidence.origin, request, taken)
        rows = torch.cat([taken, rivals], 1)
        log_weights = torch.cat([left_out * MASKED, is_chosen.any(1, keepdim=True) * MASKED, log_stands_for], 1)
        _, figures = model.first_figures(evidence.origin, request, query, tables, rows)
        target = (taken == chosen).int().argmax(1)
        loyalty = self._loyalty.among_others(log.user[events], rows) if self._loyalty else None
        taste, traits = state["taste"], state.get("traits")
        return Episode(evidence, request, taste, traits, rows, figures, log_weights, target, loyalty)

    def _rivals(self, query: Tensor, origin: Tensor, request: Request, taken: Tensor) -> tuple[Tensor, Tensor]:
        """New items, drawn mostly from those with a good first score, and the log of how many each stands for."""
        share, rng = self._pool.share, self.histories.rng
        items, log_stands_for = np.arange(len(share)), np.zeros(len(share))
        if len(items) > POOL:
            items, draws = np.unique(self._pool.draw(POOL), return_counts=True)
            log_stands_for = np.log(draws / (POOL * share[items]))
        evenly = (np.arange(RIVALS) + rng.random((len(query), 1))) / RIVALS
        pool, stands_for, points = self.histories.tensors(items, log_stands_for, evenly)

        appeal = self.model.score(query, self.tables.at(pool))
        if self.tables.positions is not None:
            appeal = appeal + nearness(origin, request, self.tables.positions[pool].T[None])
        place = torch.searchsorted(pool, taken).clamp(max=len(pool) - 1)
        masks = torch.zeros_like(appeal).scatter_add(1, place, (pool[place] == taken) * MASKED)
        log_chances = (TEMPERING * appeal + stands_for + masks).log_softmax(1)
        drawn = torch.searchsorted(log_chances.exp().cumsum(1), points).clamp(max=len(pool) - 1)
        log_weights = stands_for[drawn] - log_chances.gather(1, drawn) - np.log(RIVALS)
        return pool[drawn], torch.where(masks.gather(1, drawn) < 0, MASKED, log_weights)


def _one_row_per_situation(histories: Histories) -> bool:
    """A survey or a table of counts cannot show a repeat in the very same situation, so its absence teaches nothing."""
    mixers = np.random.default_rng(0).integers(1, 2**62, (histories.log.conditions.shape[1],))
    keys = histories.event_pair.astype(np.int64)
    for column, mixer in zip(histories.log.conditions.T, mixers, strict=True):
        keys = keys + column * mixer
    distinct = len(np.unique(keys))
    return len(keys) - distinct < 0.2 * (distinct - len(histories.pair_item))
