"""Ranking the items that a user has met, from their own events. It learns whether, and when, people repeat."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from trainer.contract import History, Items, Shape, State
from trainer.recipes.signals import signals

SITUATED_EVENTS = 512  # only the latest events are compared with the present context, to bound a call's cost
KERNELS = 2
HIDDEN = 16
FEATURES = 15

# A dislike given to the device must demote whatever the log taught. In units of the score, a log probability:
VETO_NEVER_LIKED = 30.0
VETO_ANYWHERE = 2.0
VETO_HERE = 3.0  # times log(1 + VETO_REACH × similarity to the dislike's context)
VETO_REACH = 50.0


class Evidence(NamedTuple):
    """All that needs no parameter. The events are the latest SITUATED_EVENTS."""

    items: Tensor  # [B, M, FEATURES]
    demotion: Tensor  # [B, M]
    events: Tensor  # [B, E, 3]
    present: Tensor  # [B, E]
    veto: Tensor  # [B, E]
    conditions: Tensor  # [B, D, E]
    totals: Tensor  # [B, E] the total that each event adds to: each item has two, the second for vetoes


def matches(event_conditions: Tensor, conditions: Tensor) -> Tensor:
    """[B, D, E] and [B, D] to [B, D, E]: 1 where an event shares the present condition."""
    return (event_conditions == conditions.unsqueeze(-1)).float()


def gather_evidence(history: History, own: Items, taste: Tensor, shape: Shape) -> Evidence:
    event = signals(history.ratings, history.uses, shape.scale)
    count, liked, uses = (history.per_item(values) for values in (event.present, event.liked, event.uses))
    level = history.per_item(event.level) / history.per_item(event.rated).clamp(min=1)
    met = (count > 0).float()
    items, events = (met * values.sum(-1, keepdim=True).clamp(min=1) for values in (met, count))

    def usual(values: Tensor) -> Tensor:
        return met * (values * met).sum(-1, keepdim=True) / items.clamp(min=1)

    usual_count = events / items.clamp(min=1)
    affinity = (own.vector @ taste.unsqueeze(-1)).squeeze(-1)
    features = [
        *((values + 1).log() * 0.5 for values in (count, liked, uses, items, events)),
        level,
        usual(level),
        liked / count.clamp(min=1),
        (count > 1).float(),
        usual_count.clamp(min=1).log(),
        (count - usual_count).clamp(min=-2, max=2) * 0.5,
        # New items' scores rise with the strength of the taste, and the user's own must keep up with them.
        met * (taste.square().sum(-1, keepdim=True) + 1).log() * 0.5,
        usual(affinity.clamp(min=0) + 1).clamp(min=1).log(),
        (affinity.clamp(min=0) + 1).log() * 0.5,
        own.bias * 0.3,
    ]
    veto = _standing_dislikes(history, event.disliked, event.liked)
    vetoed = (history.per_item(veto) > 0).float()
    totals = history.slots + history.slots + veto.long()
    of_events = [event.level, event.liked - 1, history.uses.clamp(min=1).log()]
    return Evidence(
        torch.stack(features, -1),
        vetoed * (VETO_ANYWHERE + VETO_NEVER_LIKED * (liked < 0.5).float()),
        torch.stack([values[..., -SITUATED_EVENTS:] for values in of_events], -1),
        *(values[..., -SITUATED_EVENTS:] for values in (event.present, veto, history.conditions, totals)),
    )


def _standing_dislikes(history: History, disliked: Tensor, liked: Tensor) -> Tensor:
    """[B, E] the dislikes given to the device that no later like of the item has withdrawn."""
    order = torch.ones_like(liked).cumsum(-1)
    none = torch.zeros_like(history.items, dtype=torch.float32)
    last_like = none.scatter_reduce(-1, history.slots, order * liked, "amax").gather(-1, history.slots)
    return disliked * history.told * (order > last_like).float()


class Memory(nn.Module):
    """score = trust × network + standing(the item's events) + gain × log(floor + Σ weight × similarity)."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.linear = nn.Parameter(torch.zeros(2, FEATURES))
        self.hidden = nn.Linear(FEATURES, HIDDEN)
        self.output = nn.Parameter(torch.zeros(2, HIDDEN))
        self.offset = nn.Parameter(torch.zeros(2))
        self.event_weight = nn.Parameter(torch.zeros(3))
        self.sharpness = nn.Parameter(torch.linspace(-0.5, 0.5, KERNELS)[:, None].repeat(1, shape.dimensions))
        self.mix = nn.Parameter(torch.zeros(KERNELS))
        self.gain = nn.Parameter(torch.full((1,), 0.5))
        self.trust_logit = nn.Parameter(torch.zeros(1))

    def trust(self) -> Tensor:
        return 2 * (2 * self.trust_logit - 1).sigmoid()

    def dimension_weights(self) -> Tensor:
        """[kernels, D], capped so that no number of dimensions overflows the exponential."""
        weights = functional.softplus(2 * self.sharpness)
        return weights / (weights.sum(-1, keepdim=True) / 30).clamp(min=1)

    def fold(self, evidence: Evidence) -> State:
        outputs = functional.linear(evidence.items, self.linear, self.offset)
        outputs = 2 * (outputs + functional.linear(self.hidden(evidence.items).tanh(), self.output))
        standing, floor = (outputs.select(-1, column) for column in range(2))
        weight = evidence.present * (evidence.events @ self.event_weight).clamp(max=20).exp()
        floors = torch.stack([(floor - 2).clamp(min=-20, max=20).exp(), torch.ones_like(floor)], -1)
        return {
            "standing": standing - evidence.demotion,
            "floors": floors.flatten(1),
            "event_conditions": evidence.conditions,
            "event_weights": torch.where(evidence.veto > 0, VETO_REACH, weight),
            "event_totals": evidence.totals,
        }

    def situated(self, state: State, conditions: Tensor) -> Tensor:
        """[B, M] the part of the score that depends on how like the present each event's context was."""
        evidence = state["event_weights"]
        if self.shape.dimensions:
            weights = self.dimension_weights()
            mix = self.mix.softmax(0) * (-weights.sum(-1)).exp()  # an identical context has similarity 1
            evidence = evidence * (mix @ (weights @ matches(state["event_conditions"], conditions)).exp())
        totals = state["floors"].scatter_add(-1, state["event_totals"], evidence).log()
        gains = torch.cat([functional.softplus(self.gain), self.gain.new_full((1,), -VETO_HERE)])
        # Without the transpose, onnxruntime makes a call for each item.
        return gains @ torch.unflatten(totals, 1, (-1, 2)).transpose(1, 2)
