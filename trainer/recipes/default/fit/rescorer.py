"""Fits the rescorer to pick the chosen item out of each episode."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from trainer.data.sampling import Rows, Sampler
from trainer.fitting.loop import Loop, Schedule
from trainer.progress import announce
from trainer.recipes.default.fit import loyalty
from trainer.recipes.default.fit.calibration import fit_calibration
from trainer.recipes.default.fit.discovery import MASKED
from trainer.recipes.default.fit.episodes import RIVALS, Episode, Episodes
from trainer.recipes.default.fit.moments import Moments
from trainer.recipes.default.item_vectors import LEARNED_WIDTH
from trainer.recipes.default.rescorer import Candidates

BATCH, BANDS = 64, 2
FEWEST_EPISODES, MOST_EPISODES, MOST_UNTIMED_EPISODES = 4_096, 28_672, 16_384
PASSES, MIN_STEPS = 3, 300
LEARNING_RATE = 0.02
USER_DAMPING = 0.7  # without times, an event of a user with n is drawn in proportion to n to minus this power
# L2, against the loss summed over the events, or for the taste over the users.
PENALTIES = {"": 0.5, "heads": 0.2, "linear": 0.1, "item_slot": 50.0, "network.conditions": 20.0}
TASTE_PENALTY = 1.0
ANCHORING, STRETCHES = 0.25, (0.5, 2.0)
CALIBRATING = 128  # batches, at most
UNTAUGHT_SHARE = 0.01  # of the new items in training, by first score: too few to learn from


def fit_rescorer(episodes: Episodes, events: Rows, loop: Loop) -> None:
    histories, rescorer, tables = episodes.histories, episodes.model.rescorer, episodes.tables
    log, rng, is_timed = histories.log, histories.rng, rescorer.shape.timed
    events = events[log.liked[events]]
    if not len(events):
        return
    count = int(np.clip(len(events), FEWEST_EPISODES, MOST_EPISODES if is_timed else MOST_UNTIMED_EPISODES))
    band = count // (BATCH * BANDS)
    weights = np.bincount(log.user[events])[log.user[events]] ** (0.0 if is_timed else -USER_DAMPING)
    events = events[Sampler(weights, rng).draw(band * BATCH * BANDS)]

    announce("Replaying events for the final score")
    moments = Moments(histories, float(rescorer.longest_pause_s))
    lengths = moments.lengths(events)
    by_length = np.argsort(lengths, kind="stable").reshape(-1, BATCH)  # so that little is padding
    batches = [episodes.of(*moments.before(events[some], lengths[some]), events[some]) for some in by_length]
    with torch.no_grad():
        vectors = tables.at(torch.arange(tables.unknown + 1, device=histories.device)).vector[:, :LEARNED_WIDTH].clone()

    def scores_of(episode: Episode) -> Tensor:
        listed = episode.evidence.listed.shape[1]
        candidates = Candidates(
            vectors[episode.rows], episode.figures, torch.zeros_like(episode.log_weights[:, listed:])
        )
        if episode.loyalty is not None:
            candidates.vectors[..., loyalty.PLACE] = episode.loyalty
        state = rescorer.fold(episode.evidence, episode.taste, episode.traits)
        return rescorer.forward(state, episode.request, candidates)

    def loss(episode: Episode) -> Tensor:
        scores = scores_of(episode)
        if is_timed:
            return functional.cross_entropy(scores + episode.log_weights, episode.target)
        return _anchored_loss(scores, episode)

    steps = max(PASSES * band, MIN_STEPS)
    turns = np.concatenate(
        [rng.permuted(np.arange(len(batches)).reshape(BANDS, band), axis=1).T for _ in range(steps // band + 1)]
    )

    def batch_loss() -> Tensor:
        """One batch from each band of history lengths."""
        return torch.stack([loss(batches[each]) for each in turns[loop.step - 1]]).mean()

    penalties = {name: value / len(np.unique(events)) for name, value in PENALTIES.items()}
    penalties["taste_slot"] = TASTE_PENALTY / len(np.unique(log.user[events]))
    loop.fit(rescorer, batch_loss, None, Schedule("final score", steps, LEARNING_RATE, penalties))
    calibrating = batches[:: len(batches) // CALIBRATING + 1]
    rescorer.calibration[:] = fit_calibration((each, scores_of(each)) for each in calibrating)
    firsts = torch.cat([each.figures[0][:, -RIVALS:, 0][each.log_weights[:, -RIVALS:] > MASKED] for each in batches])
    if len(firsts):
        rescorer.lowest_first.fill_(firsts.quantile(UNTAUGHT_SHARE))


def _anchored_loss(scores: Tensor, episode: Episode) -> Tensor:
    """Without times, the first score was trained on these very events, so they cannot teach an order of new items.

    All new items count as one choice. Their scores may move and stretch together, but are held to the first's order.
    """
    listed = episode.evidence.listed.shape[1]
    own, new = (scores + episode.log_weights).tensor_split([listed], 1)
    choices = torch.cat([own, new.logsumexp(1, keepdim=True)], 1)
    final, first = (
        each - each.mean(1, keepdim=True) for each in (scores[:, listed:], episode.figures[0][:, listed:, 0])
    )
    stretch = ((final * first).sum() / (first.square().sum() + 1e-6)).clamp(*STRETCHES)
    return functional.cross_entropy(choices, episode.target) + ANCHORING * (final / stretch - first).square().mean()
