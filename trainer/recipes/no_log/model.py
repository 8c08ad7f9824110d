"""Scores for one user, as log probabilities: a softmax over their own items, and an even share for each new one."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from trainer.contract import Facts, History, Request, State
from trainer.nearness import NOWHERE, nearness_of_rows, sensed_pull
from trainer.recipes.default.timeline import HABIT_PULL
from trainer.recipes.no_log.counts import (
    FLOOR,
    NOT_MET,
    ComparedEvents,
    PaddedHistory,
    Present,
    starting_weights,
    trend,
)
from trainer.recipes.no_log.learning import EventCounts, learn, weights_after
from trainer.recipes.signals import signals
from trainer.recipes.tag_terms import tag_balances, tag_terms
from trainer.rows import between, only_if

UNHEARD_OF = 10  # items that share the chance of a new one, beside those that the device knows
USUAL_NEARNESS = 3.0  # about 5 km: a new item at this distance keeps its share


class CatalogueTables(NamedTuple):
    """These are not known until cars-init runs."""

    facts: Facts
    unknown: Tensor  # [1]
    has_tags: Tensor  # [1] 1 if a row has any
    tag_sets: Tensor  # [1, K, TAGS_PER_ITEM] the distinct ones, which are far fewer than the rows
    sets: Tensor  # [1, N + 1] each row's place in them


def fold(history: History, catalogue: CatalogueTables, steps: Tensor, learnt: Tensor, total: Tensor) -> State:
    events, zeros = PaddedHistory.of(history), torch.zeros_like(history.items, dtype=torch.float32)
    own_count = torch.ones_like(history.items).sum(1)
    held, blank = torch.ones_like(history.slots).sum(1), zeros.transpose(0, 1)
    start = starting_weights(history.conditions.select(-1, 0))
    floors = (blank + FLOOR) + start * 0
    steps = learn(events, start, floors, steps, EventCounts(learnt, total, held))

    recent, likes = events.before(held + torch.tensor(1), blank)
    likes = likes.transpose(0, 1)
    met = likes.clamp(max=1)
    # Good and Turing: the next item is new about as often as items were met just once.
    novelty = ((likes == 1).float().sum(1, keepdim=True) + 0.5) / (likes.sum(1, keepdim=True) + 1)
    of_new = (novelty / ((own_count + catalogue.unknown).float() + UNHEARD_OF)).log()

    event = signals(history.ratings, history.uses, None)
    has_events = history.per_item(event.present) > 0
    listed = torch.where(has_events, history.items, torch.maximum(history.items, catalogue.unknown))
    offsets = torch.where(listed == catalogue.unknown, -torch.inf, torch.where(met > 0, (1 - novelty).log(), of_new))

    verdicts = history.per_item(event.liked - event.disliked).clamp(min=-1, max=1)
    by_tags = _by_tags(catalogue, listed, verdicts)
    return recent._asdict() | {
        "user_row": steps,
        "weights": weights_after(steps, start, total),
        "floors": floors,
        "last_two": events.last_two,
        "listed": listed,
        "met": met,
        "habits": (likes + FLOOR).log() * HABIT_PULL,
        "offsets": offsets + between(by_tags, torch.tensor([0]), own_count, 1) * (1 - met),
        "of_sets": between(by_tags, own_count, torch.tensor([2**31]), 1) + of_new,
    }


def _by_tags(catalogue: CatalogueTables, listed: Tensor, verdicts: Tensor) -> Tensor:
    """[1, L + K] what their tags add to the listed items, and to a row with each set of tags."""
    facts = catalogue.facts
    assert facts.tags and facts.strangers
    rarities, has_tags = facts.tags.rarities, catalogue.has_tags + facts.strangers.tags.select(-1, 0).amax(0).float()

    def terms() -> Tensor:
        tags = facts.tags_of(listed, torch.minimum(listed, catalogue.unknown))
        return tag_terms(tag_balances(verdicts, tags, rarities), torch.cat([tags, catalogue.tag_sets], 1), 1.0)

    return only_if(has_tags > 0, terms, functional.pad(listed.float() * 0, (0, 1)))


def score_listed(state: State, request: Request, catalogue: CatalogueTables, *, has_position: bool) -> Tensor:
    """[1, L]"""
    met, offsets, listed = state["met"], state["offsets"], state["listed"]
    present = Present.of(request.week_slot, request.pause_s, state["last_two"], request.conditions)
    figures = ComparedEvents(*(state[name] for name in ComparedEvents._fields)).log_counts(present, state["floors"])
    after_absence, unmet = (request.week_slot == torch.tensor(0)).float(), (1 - met) * NOT_MET
    fixed = after_absence * state["habits"] + unmet + trend(figures, unmet)
    logits = functional.linear(state["weights"], figures, fixed)
    if has_position:
        pulled = _pulled(request, catalogue.facts.positions_of(listed, torch.minimum(listed, catalogue.unknown)))
        logits, offsets = logits + pulled, offsets + pulled * (1 - met)
    return logits.log_softmax(1) * met + offsets


def score_new(state: State, request: Request, catalogue: CatalogueTables, rows: Tensor) -> Tensor:
    """[1, N] of rows that are not listed."""
    scores, positions = state["of_sets"].gather(1, catalogue.sets.gather(1, rows)), catalogue.facts.positions
    assert positions is not None
    is_sensed = (sensed_pull(request) > 0).squeeze(0)
    return only_if(is_sensed, lambda: scores + _pulled(request, positions[rows]), scores)


def _pulled(request: Request, positions: Tensor) -> Tensor:
    """[1, N] from [1, N, 3]."""
    nearness = nearness_of_rows(torch.full((1, 3), NOWHERE), request, positions.squeeze(0)).transpose(0, 1)
    return (nearness - USUAL_NEARNESS) * sensed_pull(request)
