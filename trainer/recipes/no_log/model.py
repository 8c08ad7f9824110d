"""Scores for one user, as log probabilities: a softmax over their own items, and an even share for each new one."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from trainer.contract import Facts, History, Request, State
from trainer.nearness import NOWHERE, nearness_of_rows, sensed_pull
from trainer.recipes.default.model import HABIT_PULL
from trainer.recipes.no_log.counts import FLOOR, NOT_MET, Events, Present, Recent, starting_weights, trend
from trainer.recipes.no_log.learning import Progress, learn, weights_after
from trainer.recipes.signals import signals
from trainer.recipes.tag_terms import tag_balances, tag_terms
from trainer.rows import only_if

UNHEARD_OF = 10  # items that share the chance of a new one, beside those that the device knows
USUAL_NEARNESS = 3.0  # about 5 km: a new item at this distance keeps its share


class Catalogue(NamedTuple):
    """Its tables are not known until cars-init runs."""

    facts: Facts
    unknown: Tensor  # [1]
    has_tags: Tensor  # [1] 1 if a row has any


def fold(history: History, catalogue: Catalogue, steps: Tensor, learnt: Tensor, total: Tensor) -> State:
    events, zeros = Events.of(history), torch.zeros_like(history.items, dtype=torch.float32)
    held, blank = torch.ones_like(history.slots).sum(1), zeros.transpose(0, 1)
    start = starting_weights(history.conditions.select(-1, 0))
    floors = (blank + FLOOR) + start * 0
    steps = learn(events, start, floors, steps, Progress(learnt, total, held))

    recent, likes = events.before(held + torch.tensor(1), blank)
    likes = likes.transpose(0, 1)
    met = likes.clamp(max=1)
    # Good and Turing: the next item is new about as often as items were met just once.
    novelty = ((likes == 1).float().sum(1, keepdim=True) + 0.5) / (likes.sum(1, keepdim=True) + 1)
    of_new = (novelty / ((zeros + 1).sum(1, keepdim=True) + catalogue.unknown.float() + UNHEARD_OF)).log()

    event = signals(history.ratings, history.uses, None)
    has_events = history.per_item(event.present) > 0
    listed = torch.where(has_events, history.items, torch.maximum(history.items, catalogue.unknown))
    offsets = torch.where(listed == catalogue.unknown, -torch.inf, torch.where(met > 0, (1 - novelty).log(), of_new))

    facts = catalogue.facts
    assert facts.tags and facts.strangers
    rarities, has_tags = facts.tags.rarities, catalogue.has_tags + facts.strangers.tags.select(-1, 0).amax(0).float()

    def balances() -> Tensor:
        verdicts = history.per_item(event.liked - event.disliked).clamp(min=-1, max=1)
        return tag_balances(verdicts, facts.tags_of(listed, torch.minimum(listed, catalogue.unknown)), rarities)

    return recent._asdict() | {
        "user_row": steps,
        "weights": weights_after(steps, start, total),
        "floors": floors,
        "last_two": events.last_two,
        "listed": listed,
        "met": met,
        "habits": (likes + FLOOR).log() * HABIT_PULL,
        "offsets": offsets,
        "of_new": of_new,
        "has_tags": has_tags > 0,
        "balances": only_if(has_tags > 0, balances, rarities.narrow(0, 0, 1).unsqueeze(0)),
    }


def score(state: State, request: Request, catalogue: Catalogue, rows: Tensor, *, has_position: bool) -> Tensor:
    """[1, L + N] of the listed items, and then of the [1, N] `rows`."""
    items, blank = torch.cat([state["listed"], rows], 1), rows.float() * 0
    met = torch.cat([state["met"], blank], 1)
    every_row, offsets = (
        torch.minimum(items, catalogue.unknown),
        torch.cat([state["offsets"], blank + state["of_new"]], 1),
    )
    offsets = only_if(
        state["has_tags"],
        lambda: offsets + tag_terms(state["balances"], catalogue.facts.tags_of(items, every_row), 1.0) * (1 - met),
        offsets,
    )

    present = Present.of(request.week_slot, request.pause_s, state["last_two"], request.conditions)
    figures = Recent(*(state[name] for name in Recent._fields)).log_counts(present, state["floors"])
    after_absence = (request.week_slot == torch.tensor(0)).float()
    fixed = after_absence * state["habits"] + trend(figures, (1 - state["met"]) * NOT_MET)
    own = functional.linear(state["weights"], figures, fixed)
    logits = torch.cat([own, blank], 1) + (1 - met) * NOT_MET
    if has_position:
        positions = catalogue.facts.positions_of(items, every_row)
        nearness = nearness_of_rows(torch.full((1, 3), NOWHERE), request, positions.squeeze(0)).transpose(0, 1)
        pulled = (nearness - USUAL_NEARNESS) * sensed_pull(request)
        logits, offsets = logits + pulled, offsets + pulled * (1 - met)
    return logits.log_softmax(1) * met + offsets
