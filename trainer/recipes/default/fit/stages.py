"""Trains the default recipe: the rating memory, then the first score, then the final one.

With times, the final score learns from events that the first score and the followers have not seen, as on a device.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from runtime.context.clock import DAY_S
from trainer.contract import ItemTables
from trainer.data.histories import Histories
from trainer.fitting.loop import Loop
from trainer.progress import announce
from trainer.recipes.default.fit.episodes import Episodes
from trainer.recipes.default.fit.first_score import FirstScore
from trainer.recipes.default.fit.followers import count_followers
from trainer.recipes.default.fit.loyalty import Loyalty
from trainer.recipes.default.fit.ratings import fit_rating_memory
from trainer.recipes.default.fit.rescorer import MOST_EPISODES, fit_rescorer
from trainer.recipes.default.item_vectors import LEARNED_WIDTH
from trainer.recipes.default.model import DefaultModel

MOST_LATER, LEAST_TAIL = 0.5, 0.2  # as shares of the log, and of one user's events
USUAL_PAUSES, LONGEST_PAUSE_S = 0.995, (3 * DAY_S, 120 * DAY_S)


def fit_default(
    model: DefaultModel, histories: Histories, loop: Loop, item_tags: list[list[int]], positions: Tensor | None
) -> None:
    """`item_tags` has an entry per item. `positions` has the unknown item's row too."""
    model.network.prepare(histories, loop)
    residuals = fit_rating_memory(model, histories, loop) if histories.log.scale else None
    loyalty = None if model.shape.timed or histories.log.scale else Loyalty(model, histories)
    first_score = FirstScore(model, loop, item_tags)

    @torch.no_grad()
    def tables() -> ItemTables:
        return ItemTables.of(model, model.ranking_items([*item_tags, []]), positions)

    if not model.shape.timed:
        first_score.refit(histories, residuals, first_score.search(histories, residuals))
        fit_rescorer(Episodes(model, histories, tables(), loyalty), np.arange(len(histories.log)), loop)
        if loyalty:
            loyalty.store()
        return

    model.rescorer.longest_pause_s.fill_(_longest_pause_s(histories))
    is_later = later_events(histories)
    earlier = Histories(histories.log.take(~is_later), histories.rng, histories.device)
    settings = first_score.search(earlier, None if residuals is None else residuals[~is_later])
    _count_followers(model, earlier)
    tables_before, met = tables(), histories.tensors(np.unique(earlier.pair_item))[0]
    del earlier
    fit_rescorer(Episodes(model, histories, tables_before), np.flatnonzero(is_later), loop)
    _count_followers(model, histories)
    if first_score.refit(histories, residuals, settings):
        _realign(model, tables_before.at(met).vector, tables().at(met).vector)


def later_events(histories: Histories) -> NDArray[np.bool_]:
    """Half are the whole of some users, who stand for new installs. The others are the latest of some more."""
    counts, user = histories.event_counts, histories.log.user
    wanted = min(MOST_EPISODES, MOST_LATER * len(user))
    order = histories.rng.permutation(len(counts))
    is_whole = np.cumsum(counts[order]) <= wanted / 2
    whole, others = order[is_whole], order[~is_whole]
    wanted -= counts[whole].sum()
    tails = np.floor(counts[others] * max(wanted / counts[others].sum(), LEAST_TAIL))
    later_counts = np.zeros(len(counts))
    later_counts[whole], later_counts[others] = counts[whole], tails * (np.cumsum(tails) - tails < wanted)
    is_later: NDArray[np.bool_] = histories.earlier_events >= (counts - later_counts)[user]
    return is_later


def _longest_pause_s(histories: Histories) -> float:
    pauses_s = histories.gaps_s[histories.gaps_s > 0]
    return float(np.clip(np.quantile(pauses_s, USUAL_PAUSES) if len(pauses_s) else 0, *LONGEST_PAUSE_S))


def _count_followers(model: DefaultModel, histories: Histories) -> None:
    announce("Counting which items follow which")
    model.follower_rows[:], model.follower_strengths[:] = count_followers(histories, model.follower_rows.shape[1])


@torch.no_grad()
def _realign(model: DefaultModel, before: Tensor, after: Tensor) -> None:
    """Training again turns the item vectors, so the slots that read them turn with them."""
    before, after = (vectors[:, :LEARNED_WIDTH].double() for vectors in (before, after))
    squares = after.T @ after
    ridge = (1e-3 * squares.trace() / LEARNED_WIDTH + 1e-9) * torch.eye(LEARNED_WIDTH, device=after.device)
    turn = torch.linalg.solve(squares + ridge, after.T @ before).float()
    for slot in (model.rescorer.item_slot, model.rescorer.taste_slot):
        slot[:] = turn @ slot
