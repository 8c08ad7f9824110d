"""The final score: the paper's network reads the user, the context, the candidate and its evidence."""

from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from trainer.config import Config
from trainer.contract import History, ItemTables, Request, Shape, State
from trainer.models import build_network
from trainer.recipes.default.evidence import (
    COUNT_UNITS,
    ITEM_FIGURES,
    LIKES_FIGURE,
    TIMED_ITEM_FIGURES,
    USER_FIGURES,
    own_evidence,
)
from trainer.recipes.default.following import VOTES, following, listed_followers
from trainer.recipes.default.heads import Events, Heads
from trainer.recipes.default.item_vectors import LEARNED_WIDTH
from trainer.recipes.default.nearness import origin_of
from trainer.recipes.default.timeline import WEEK_TERMS, Timeline
from trainer.recipes.signals import signals
from trainer.rows import as_row

CANDIDATE_FIGURES = 3
HEADS_AT_START = 1.2  # the heads' weights add up to this before training, beside 1 for the first score
SLOT_SPREAD = 0.15
NETWORK_GAIN = 2.0
NO_FLOOR = -1e4
PREFIX = "final_"  # of the network's entries in the state, beside those of the first score's network


class Evidence(NamedTuple):
    """All that needs no parameter of the Rescorer, so that training works it out once."""

    listed: Tensor  # [B, L]
    figures: Tensor  # [B, L, figures]
    offsets: Tensor  # [B, L] a demotion, or −∞ for padding
    user: Tensor  # [B, USER_FIGURES]
    origin: Tensor  # [B, 3] where the last item is
    events: Events


class Candidates(NamedTuple):
    """The C = L + N listed items and others."""

    vectors: Tensor  # [B, C, LEARNED_WIDTH]
    figures: list[Tensor]  # [B, C, 1] each: the first score, the item's bias in it, and the nearness
    blank: Tensor  # [B, N] zeros


class Rescorer(nn.Module):
    start: Tensor
    units: Tensor
    longest_pause_s: Tensor
    lowest_first: Tensor

    def __init__(self, shape: Shape, config: Config) -> None:
        super().__init__()
        self.shape, self.uses_network = shape, config.network
        self.heads = Heads(shape)
        self.network = build_network(replace(shape, scale=None), config)
        self.network.silence()
        heads, width = self.heads.count, self.network.share_width
        figures = ITEM_FIGURES + shape.timed * (TIMED_ITEM_FIGURES + len(VOTES))
        self.of_listed = heads + figures
        start = [HEADS_AT_START / heads] * heads + [0.0] * figures + [1.0, 0.0, 0.0]
        units = [0.5] * heads + [1.0] * figures + [0.3] * CANDIDATE_FIGURES  # each then varies by about 1
        self.register_buffer("start", torch.tensor(start), persistent=False)
        self.register_buffer("units", torch.tensor(units)[:, None], persistent=False)
        self.register_buffer("longest_pause_s", torch.zeros(()))
        self.register_buffer("lowest_first", torch.tensor(NO_FLOOR))  # that training showed it of a new item
        self.linear = nn.Parameter(torch.zeros(len(start)))
        self.evidence_slot = nn.Parameter(torch.randn(len(start), width) * SLOT_SPREAD)
        self.item_slot = nn.Parameter(torch.zeros(LEARNED_WIDTH, width))
        self.taste_slot = nn.Parameter(torch.zeros(LEARNED_WIDTH, self.network.width))
        self.user_slot = nn.Linear(USER_FIGURES, self.network.width)
        self.moment_slot = nn.Parameter(torch.zeros(WEEK_TERMS + 2, width))

    def evidence(self, history: History, tables: ItemTables, taste: Tensor) -> Evidence:
        unknown = torch.tensor(tables.unknown)
        rows = torch.minimum(history.items, unknown)
        timeline = Timeline.of(history, float(self.longest_pause_s)) if self.shape.timed else None
        figures, user, offsets = own_evidence(history, tables.at(rows), taste, self.shape.scale, timeline)
        # A slot without events is padding, unless it is a stranger's: that may have been added on the device.
        is_met = history.per_item((history.uses > 0).float()) > 0
        listed = torch.where(is_met, history.items, torch.maximum(history.items, unknown))
        own_rows = torch.minimum(listed, unknown)
        last_position = user[..., :3] * 0
        if timeline and tables.followers:
            event_rows, added = own_rows.gather(-1, history.slots), listed_followers(tables.followers)
            liked = signals(history.ratings, history.uses, self.shape.scale).liked
            crowd = following(own_rows, event_rows, liked, timeline, tables.followers)
            listed, offsets = torch.cat([listed, crowd.rows], -1), functional.pad(offsets, (0, added))
            figures = torch.cat([functional.pad(figures, (0, 0, 0, added)), crowd.figures], -1)
            if tables.positions is not None:
                last_position = tables.positions[event_rows.select(-1, -1)]
        offsets = torch.where(listed == unknown, -torch.inf, offsets)
        return Evidence(listed, figures, offsets, user, origin_of(last_position), self.heads.events(history, timeline))

    def fold(self, evidence: Evidence, taste: Tensor, traits: Tensor | None) -> State:
        vector = torch.addmm(self.user_slot(evidence.user), taste.narrow(-1, 0, LEARNED_WIDTH), self.taste_slot * 0.3)
        ones = torch.ones_like(evidence.offsets).unsqueeze(-1) @ self.start.new_ones(1, self.heads.count)
        return {
            **{name: getattr(evidence, name) for name in ("listed", "figures", "offsets", "origin")},
            **{PREFIX + name: share for name, share in self.network.user_share(vector, traits).items()},
            **self.heads.fold(evidence.events),
            "ones": ones,
        }

    def forward(self, state: State, request: Request, candidates: Candidates, habit_pull: float = 0.0) -> Tensor:
        """[B, C] final scores. Where a request does not follow on, they gain `habit_pull` × log(1 + likes)."""
        moment = self.heads.moment(request)
        of_listed = torch.cat([self.heads.forward(state, request.conditions, moment), state["figures"]], -1)
        column = candidates.blank.unsqueeze(-1) if of_listed.dim() == 3 else candidates.blank.transpose(0, 1)
        evidence = torch.cat([of_listed, column @ self.start.new_zeros(1, self.of_listed)], -2)
        inputs = torch.cat([evidence, *candidates.figures, candidates.vectors], -1)
        scores = (inputs @ self._weights(request, habit_pull, inputs.dim())).squeeze(-1)
        if self.uses_network:
            share = inputs @ torch.cat([self.evidence_slot * self.units, self.item_slot])
            scores = scores + NETWORK_GAIN * self.network.output(
                as_row(self._query(state, request.conditions, moment), share), share
            )
        return scores + torch.cat([state["offsets"], candidates.blank], -1)

    def _weights(self, request: Request, habit_pull: float, axes: int) -> Tensor:
        """The linear term's, as a column."""
        weights = functional.pad(self.start + self.linear, (0, LEARNED_WIDTH))[:, None]
        if not (habit_pull and self.shape.timed):
            return weights
        pulled = weights.clone()
        pulled[self.heads.count + LIKES_FIGURE] += habit_pull / COUNT_UNITS[1]
        follows_on = request.week_slot > torch.tensor(0)
        return torch.where(follows_on.unsqueeze(-1) if axes == 3 else follows_on, weights, pulled)

    def _query(self, state: State, conditions: Tensor, moment: Tensor) -> Tensor:
        """[B, width] all that the network reads but the candidate."""
        user = {name.removeprefix(PREFIX): share for name, share in state.items() if name.startswith(PREFIX)}
        query = self.network.query(user, conditions)
        if not self.shape.timed:
            return query
        week, (pause, square) = self.moment_slot[:WEEK_TERMS], self.moment_slot[WEEK_TERMS:]
        of_pause = torch.stack([0.3 * pause, 0.09 * square])
        weights = torch.cat([week, functional.pad(of_pause, (0, 0, len(self.heads.terms) - WEEK_TERMS - 3, 1))])
        return torch.addmm(query, moment, weights)
