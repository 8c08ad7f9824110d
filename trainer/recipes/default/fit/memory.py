"""Fits the memory against the trained network, with only the target event hidden."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from trainer.contract import Items
from trainer.data.histories import Histories
from trainer.data.sampling import Rows, Urn, drop_dimensions
from trainer.fitting.loop import Loop, Plan
from trainer.recipes.default.fit.discovery import CONTEXT_DROPOUT, MASKED, Discovery
from trainer.recipes.default.memory import SITUATED_EVENTS, Evidence, gather_evidence

BATCH, BATCHES = 96, 80
MIN_STEPS, MAX_STEPS, EVENTS_PER_STEP = 180, 280, 30
GROUP = 4
LEARNING_RATE = 0.06
USER_DAMPING = 0.3  # an event of a user with n is drawn in proportion to n to minus this power
PENALTIES = {"": 0.1, "output": 1.0}


class Episode(NamedTuple):
    evidence: Evidence
    conditions: Tensor  # [B, D]
    scores: Tensor  # [B, M] the network's, for the user's own items
    rivals: Tensor  # [B, M] 0, or MASKED for an item that does not compete
    target: Tensor  # [B] a place in the history's items, or M for a new item
    new_items: Tensor  # [B, 1] the log of the summed odds of all new items


def fit_memory(discovery: Discovery, loop: Loop) -> None:
    histories, memory = discovery.histories, discovery.model.memory
    log, rng = histories.log, histories.rng
    if not log.liked.any():
        return
    liked_events = np.bincount(log.user, log.liked)[log.user]
    targets = Urn(log.liked / np.maximum(liked_events, 1) ** USER_DAMPING, rng).draw(BATCH * BATCHES)
    targets = targets[np.argsort(histories.event_counts[log.user[targets]], kind="stable")]
    once = _one_row_per_situation(histories)
    with torch.no_grad():
        episodes = [_episode(discovery, events, once) for events in np.split(targets, BATCHES)]

    def loss(episode: Episode) -> Tensor:
        state = memory.fold(episode.evidence)
        own = state["standing"] + memory.situated(state, episode.conditions) + memory.trust() * episode.scores
        return torch.nn.functional.cross_entropy(
            torch.cat([own + episode.rivals, episode.new_items], 1), episode.target
        )

    def batch_loss() -> Tensor:
        """One episode from each band of history lengths."""
        band = BATCHES // GROUP
        return torch.stack([loss(episodes[start + rng.integers(band)]) for start in range(0, BATCHES, band)]).mean()

    examples = min(int(log.liked.sum()), len(targets))
    steps = int(np.clip(log.liked.sum() // EVENTS_PER_STEP, MIN_STEPS, MAX_STEPS))
    penalties = {name: value / examples for name, value in PENALTIES.items()}
    loop.fit(memory, batch_loss, None, Plan("memory", steps, LEARNING_RATE, penalties))


def _one_row_per_situation(histories: Histories) -> bool:
    """A survey or a table of counts cannot show a repeat in the very same situation, so its absence teaches nothing."""
    mixers = np.random.default_rng(0).integers(1, 2**62, (histories.log.conditions.shape[1],))
    keys = histories.event_pair.astype(np.int64)
    for column, mixer in zip(histories.log.conditions.T, mixers, strict=True):
        keys = keys + column * mixer
    distinct = len(np.unique(keys))
    return len(keys) - distinct < 0.2 * (distinct - len(histories.pair_item))


def _episode(discovery: Discovery, events: Rows, one_row_per_situation: bool) -> Episode:
    model, histories, log = discovery.model, discovery.histories, discovery.histories.log
    history = histories.history(log.user[events], events, 2 * SITUATED_EVENTS)
    sensed = drop_dimensions(log.conditions[events], CONTEXT_DROPOUT / 2, histories.rng)
    negatives, log_stands_for = discovery.sample_negatives()
    conditions, situation, items, negative_items, correction = histories.tensors(
        sensed, log.conditions[events], log.item[events, None], negatives, log_stands_for
    )
    flat = discovery.rows(history.items.flatten().cpu().numpy())
    own = Items(flat.vector.unflatten(0, history.items.shape), flat.bias.view_as(history.items))
    state = model.fold(history, own, conditions[:, :0])
    query = model.query(state, conditions)

    met = history.per_item(history.uses) > 0
    place = torch.searchsorted(negative_items, history.items).clamp(max=len(negatives) - 1)
    sampled = ((negative_items[place] == history.items) & met).float()
    new = model.score(query, discovery.rows(negatives)) + correction
    new_items = new.scatter_add(1, place, sampled * MASKED).logsumexp(1, keepdim=True).clamp(min=-10)

    is_target = (history.items == items) & met
    competes = met
    if one_row_per_situation:
        here = (history.conditions == situation[:, :, None]).all(1) * history.uses
        competes = is_target | (met & (history.per_item(here) == 0))
    target = torch.where(is_target.any(1), is_target.int().argmax(1), met.shape[1])
    evidence = gather_evidence(history, own, state["taste"], model.shape)
    return Episode(evidence, conditions, model.score(query, own), ~competes * MASKED, target, new_items)
