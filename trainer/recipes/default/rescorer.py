"""The final score: the paper's network reads the user, the context, the candidate and its evidence."""

from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from runtime.bundle.timing import WEEK_SLOTS
from trainer.config import Config
from trainer.contract import History, ItemTables, Request, Shape, State
from trainer.models import build_network
from trainer.nearness import origin_of
from trainer.recipes.default.evidence import (
    COUNT_UNITS,
    ITEM_FIGURES,
    LIKES_FIGURE,
    TIMED_ITEM_FIGURES,
    USER_FIGURES,
    own_evidence,
)
from trainer.recipes.default.following import VOTES, following, listed_followers
from trainer.recipes.default.heads import OUTCOMES, EventTerms, Heads
from trainer.recipes.default.item_vectors import LEARNED_WIDTH
from trainer.recipes.default.timeline import WEEK_TERMS, Timeline
from trainer.recipes.signals import signals
from trainer.rows import affine, as_column, as_row, from_column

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
    events: EventTerms
    demotions: Tensor  # [B, M] the own items' offsets


class Candidates(NamedTuple):
    """The C = L + N listed items and others."""

    vectors: Tensor  # [B, C, LEARNED_WIDTH]
    figures: list[Tensor]  # [B, C, 1] each: the first score, the item's bias in it, and the nearness
    blank: Tensor  # [B, N] zeros
    offsets: Tensor | None = None  # [B, C] the fixed terms, where there are more than the state's


class Rescorer(nn.Module):
    start: Tensor
    units: Tensor
    longest_pause_s: Tensor
    lowest_first: Tensor
    calibration: Tensor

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
        self.register_buffer("calibration", torch.zeros(2))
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
        figures, user, demotions = own_evidence(history, tables.at(rows), taste, self.shape.scale, timeline)
        # A slot without events is padding, unless it is a stranger's: that may have been added on the device.
        is_met = history.per_item((history.uses > 0).float()) > 0
        listed = torch.where(is_met, history.items, torch.maximum(history.items, unknown))
        own_rows = torch.minimum(listed, unknown)
        last_position, offsets = user[..., :3] * 0, demotions
        if timeline and tables.followers:
            event_rows, added = own_rows.gather(-1, history.slots), listed_followers(tables.followers)
            liked = signals(history.ratings, history.uses, self.shape.scale).liked
            crowd = following(own_rows, event_rows, liked, timeline, tables.followers)
            listed, offsets = torch.cat([listed, crowd.rows], -1), functional.pad(offsets, (0, added))
            figures = torch.cat([functional.pad(figures, (0, 0, 0, added)), crowd.figures], -1)
            if tables.positions is not None:
                last_position = tables.positions[event_rows.select(-1, -1)]
        offsets = torch.where(listed == unknown, -torch.inf, offsets)
        events = self.heads.events(history, timeline)
        return Evidence(listed, figures, offsets, user, origin_of(last_position), events, demotions)

    def fold(self, evidence: Evidence, taste: Tensor, traits: Tensor | None) -> State:
        vector = torch.addmm(self.user_slot(evidence.user), taste.narrow(-1, 0, LEARNED_WIDTH), self.taste_slot * 0.3)
        return {
            **{name: getattr(evidence, name) for name in ("listed", "figures", "offsets", "origin")},
            **{PREFIX + name: share for name, share in self.network.user_share(vector, traits).items()},
            **{f"event_{name}": part for name, part in evidence.events._asdict().items()},
        }

    def forward(self, state: State, request: Request, candidates: Candidates, habit_pull: float = 0.0) -> Tensor:
        """[B, C] final scores. Where a request does not follow on, they gain `habit_pull` × log(1 + likes).

        What the conditions and the time cannot change is summed apart, so that a graph can do that in advance.
        """
        (first, *others), heads, blank = candidates.figures, self.heads.count, candidates.blank
        figures = torch.cat(
            [state["figures"], as_column(blank, first) @ self.start.new_zeros(1, self.of_listed - heads)], -2
        )
        steady = torch.cat([figures, *others, candidates.vectors], -1)
        ones = affine(self.start.new_ones(heads), others[0], self.start.new_zeros(1, heads))
        moment = self.heads.moment(request)
        varying = torch.cat([self.heads.forward(state, request.conditions, moment, ones), first], -1)

        def split(weights: Tensor) -> tuple[Tensor, Tensor]:
            """The steady inputs' share, and the weights of the varying ones."""
            of_heads, of_figures, of_first, of_rest = weights.tensor_split([heads, self.of_listed, self.of_listed + 1])
            return steady @ torch.cat([of_figures, of_rest]), torch.cat([of_heads, of_first])

        offsets = torch.cat([state["offsets"], blank], -1) if candidates.offsets is None else candidates.offsets
        linear, weights = split(functional.pad(self.start + self.linear, (0, LEARNED_WIDTH))[:, None])
        scores = from_column(affine(linear + as_column(offsets, first), varying, weights))
        if habit_pull and self.shape.timed:
            pulls = functional.pad(self.start.new_tensor([habit_pull / COUNT_UNITS[1]]), (0, WEEK_SLOTS))
            scores = scores + pulls[request.week_slot] * figures.select(-1, LIKES_FIGURE)
        if not self.uses_network:
            return scores
        share, weights = split(torch.cat([self.evidence_slot * self.units, self.item_slot]))
        share = affine(share, varying, weights)
        query = as_row(self._query(state, request.conditions, moment), share)
        return scores + NETWORK_GAIN * self.network.output(query, share)

    def _query(self, state: State, conditions: Tensor, moment: Tensor) -> Tensor:
        """[B, width] all that the network reads but the candidate."""
        user = {name.removeprefix(PREFIX): share for name, share in state.items() if name.startswith(PREFIX)}
        query = self.network.query(user, conditions)
        if not self.shape.timed:
            return query
        week, (pause, square) = self.moment_slot[:WEEK_TERMS], self.moment_slot[WEEK_TERMS:]
        of_pause = torch.stack([0.3 * pause, 0.09 * square])
        weights = torch.cat(
            [week, functional.pad(of_pause, (0, 0, len(self.heads.terms) - WEEK_TERMS - 3, 1 + OUTCOMES))]
        )
        return torch.addmm(query, moment, weights)
