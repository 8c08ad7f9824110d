"""Trains the default recipe: the rating memory, then the network, then the ranking memory.

A validation split of user-item pairs settles when to stop, the strength of the penalties and of the closed-form
blocks, and the trust in the network's ratings. A small split is noisy, so a default yields only to a clear gain.
"""

from copy import deepcopy
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from torch import Tensor

from trainer.contract import State
from trainer.data.histories import Histories
from trainer.data.sampling import Rows, hold_out
from trainer.fitting.loop import Loop
from trainer.recipes.default.fit.context_lift import context_lift
from trainer.recipes.default.fit.discovery import Discovery
from trainer.recipes.default.fit.memory import fit_memory
from trainer.recipes.default.fit.network import NetworkFit
from trainer.recipes.default.fit.ratings import fit_rating_memory
from trainer.recipes.default.fit.spectral import spectral_vectors
from trainer.recipes.default.item_vectors import ClosedForm
from trainer.recipes.default.model import DefaultModel

PENALTY_SCALES = (1, 0.25, 0.05)
OTHER_BLOCK_SCALES = (0, 0.4, 2)
CLEAR_GAIN_ERRORS, CLEAR_GAIN_SHARE = 2.0, 0.01
MIN_PAIRS_TO_SEARCH = 30
VALIDATION_EVENTS = 3_000
REFIT_SHARE = 0.03  # a validation split larger than this is too much data to leave out of the final model

Scales = tuple[float, float]


class Candidate(NamedTuple):
    penalty_scale: float
    block_scales: Scales
    best_step: int
    quality: Tensor  # of each validation event
    weights: State


def fit_default(model: DefaultModel, histories: Histories, loop: Loop, item_tags: csr_matrix) -> None:
    model.network.prepare(histories, loop)
    residuals = fit_rating_memory(model, histories, loop) if histories.log.scale else None
    pairs = len(histories.pair_item)
    training, validation = hold_out(np.arange(pairs), histories.rng)
    visible = np.zeros(pairs, bool)
    visible[training] = True
    held_out = histories.rng.permutation(np.flatnonzero(np.isin(histories.event_pair, validation)))[:VALIDATION_EVENTS]

    start = deepcopy(model.state_dict())
    fit = NetworkFit(Discovery(model, histories, item_tags, visible), loop, residuals)
    chosen = _search(fit, start, held_out)
    model.load_state_dict(chosen.weights)
    trust, sharpness = fit.rating_trust(held_out), fit.sharpness(held_out)
    if pairs - len(training) > REFIT_SHARE * pairs:
        model.load_state_dict(start)
        fit = NetworkFit(Discovery(model, histories, item_tags, np.ones(pairs, bool)), loop, residuals)
        fit.run(chosen.penalty_scale, stop_after=chosen.best_step)
        model.items.adopt(_closed_form(fit.discovery).scaled(*chosen.block_scales))
    model.rating_trust[:], model.sharpness[:] = trust, sharpness
    del start, chosen
    fit_memory(fit.discovery, loop)


def _closed_form(discovery: Discovery) -> ClosedForm:
    return ClosedForm(spectral_vectors(discovery), *context_lift(discovery))


def _search(fit: NetworkFit, start: State, held_out: Rows) -> Candidate:
    """Lighten the penalties for as long as that helps. On a large log they hardly matter, and a second run is dear."""
    model, pair_of = fit.discovery.model, fit.discovery.histories.event_pair[held_out]
    blocks = _closed_form(fit.discovery)

    @cache
    def quality(scales: Scales) -> Tensor:
        model.items.adopt(blocks.scaled(*scales))
        return fit.quality(held_out)

    def best_of(default: Scales, others: list[Scales]) -> Scales:
        better = [scales for scales in others if _clearly_better(quality(scales), quality(default), pair_of)]
        return max(better, key=lambda scales: float(quality(scales).sum()), default=default)

    best = None
    worth_searching = not fit.discovery.is_large and len(np.unique(pair_of)) >= MIN_PAIRS_TO_SEARCH
    for penalty_scale in PENALTY_SCALES if worth_searching else PENALTY_SCALES[:1]:
        model.load_state_dict(start)
        step = fit.run(penalty_scale, held_out)
        quality.cache_clear()
        scales = best_of((1, 1), [(other, 1) for other in OTHER_BLOCK_SCALES])
        scales = best_of(scales, [(scales[0], other) for other in OTHER_BLOCK_SCALES])
        if best and not _clearly_better(quality(scales), best.quality, pair_of):
            break
        model.items.adopt(blocks.scaled(*scales))
        best = Candidate(penalty_scale, scales, step, quality(scales), deepcopy(model.state_dict()))
    assert best
    return best


def _clearly_better(quality: Tensor, than: Tensor, pair_of: NDArray[np.integer]) -> bool:
    """The events of one pair rise and fall together, so the pairs are the sample."""
    gains = np.bincount(np.unique(pair_of, return_inverse=True)[1], (quality - than).cpu().numpy())
    noise = gains.std() * len(gains) ** 0.5
    return bool(gains.sum() > max(CLEAR_GAIN_ERRORS * noise, CLEAR_GAIN_SHARE * float(than.sum())))
