"""Trains the first score, with the settings that suit the log.

A validation split of user-item pairs settles when to stop, the strength of the penalties and of the closed-form
blocks, and the trust in the network's ratings. A small split is noisy, so a default yields only to a clear gain.
"""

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
from trainer.progress import announce
from trainer.recipes.default.fit.context_lift import context_lift
from trainer.recipes.default.fit.discovery import Discovery
from trainer.recipes.default.fit.network import NetworkFit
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
    best_share: float  # of the steps
    quality: Tensor  # of each validation event
    weights: State


class Settings(NamedTuple):
    penalty_scale: float
    block_scales: Scales
    best_share: float
    rating_trust: float
    sharpness: float
    pairs: int  # that the search trained on


class FirstScore:
    """Trains the network and the item vectors. A validation split of `histories` settles the settings."""

    def __init__(self, model: DefaultModel, loop: Loop, item_tags: list[list[int]]) -> None:
        self._model, self._loop, self._start = model, loop, _own_weights(model)
        flat = np.array([tag for some in item_tags for tag in some], np.int64)
        starts = np.cumsum([0, *map(len, item_tags)])
        self._tags = csr_matrix((np.ones(len(flat), bool), flat, starts), shape=(len(item_tags), model.shape.tags))

    def search(self, histories: Histories, residuals: NDArray[np.float32] | None) -> Settings:
        pairs = len(histories.pair_item)
        training, validation = hold_out(np.arange(pairs), histories.rng)
        visible = np.zeros(pairs, bool)
        visible[training] = True
        held_out = np.flatnonzero(np.isin(histories.event_pair, validation))
        held_out = histories.rng.permutation(held_out)[:VALIDATION_EVENTS]

        fit = NetworkFit(Discovery(self._model, histories, self._tags, visible), self._loop, residuals)
        chosen = _search(fit, self._start, held_out)
        self._model.load_state_dict(chosen.weights, strict=False)
        trust, sharpness = fit.rating_trust(held_out), fit.sharpness(held_out)
        self._model.rating_trust[:], self._model.sharpness[:] = trust, sharpness
        return Settings(*chosen[:3], trust, sharpness, len(training))

    def refit(self, histories: Histories, residuals: NDArray[np.float32] | None, settings: Settings) -> bool:
        """Train again on all of `histories`, unless the search left out too little to matter. Says whether it did."""
        pairs = len(histories.pair_item)
        if pairs - settings.pairs <= REFIT_SHARE * pairs:
            return False
        self._model.load_state_dict(self._start, strict=False)
        fit = NetworkFit(Discovery(self._model, histories, self._tags, np.ones(pairs, bool)), self._loop, residuals)
        fit.run(settings.penalty_scale, stop_at=settings.best_share)
        self._model.items.adopt(_closed_form(fit.discovery).scaled(*settings.block_scales))
        self._model.rating_trust[:], self._model.sharpness[:] = settings.rating_trust, settings.sharpness
        return True


def _own_weights(model: DefaultModel) -> State:
    weights = model.state_dict()
    return {name: weights[name].clone() for name in weights if not name.startswith(("rescorer.", "follower_"))}


def _closed_form(discovery: Discovery) -> ClosedForm:
    announce("Solving the closed-form item vectors")
    return ClosedForm(spectral_vectors(discovery), *context_lift(discovery))


def _search(fit: NetworkFit, start: State, held_out: Rows) -> Candidate:
    """Lighten the penalties for as long as that helps. On a large log they hardly matter, and a second run is dear."""
    model, pair_of = fit.model, fit.histories.event_pair[held_out]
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
        model.load_state_dict(start, strict=False)
        share = fit.run(penalty_scale, held_out)
        announce("Trying settings on the validation split")
        quality.cache_clear()
        scales = best_of((1, 1), [(other, 1) for other in OTHER_BLOCK_SCALES])
        scales = best_of(scales, [(scales[0], other) for other in OTHER_BLOCK_SCALES])
        if best and not _clearly_better(quality(scales), best.quality, pair_of):
            break
        model.items.adopt(blocks.scaled(*scales))
        best = Candidate(penalty_scale, scales, share, quality(scales), _own_weights(model))
    assert best
    return best


def _clearly_better(quality: Tensor, than: Tensor, pair_of: NDArray[np.integer]) -> bool:
    """The events of one pair rise and fall together, so the pairs are the sample."""
    gains = np.bincount(np.unique(pair_of, return_inverse=True)[1], (quality - than).cpu().numpy())
    noise = gains.std() * len(gains) ** 0.5
    return bool(gains.sum() > max(CLEAR_GAIN_ERRORS * noise, CLEAR_GAIN_SHARE * float(than.sum())))
