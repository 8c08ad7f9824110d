"""Fits the item biases and the rating memory, each event predicted from the others."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from trainer.data.histories import Histories
from trainer.data.sampling import Rows
from trainer.fitting.loop import Loop, Schedule
from trainer.recipes.default.model import DefaultModel
from trainer.recipes.signals import to_level

BATCH, STEPS = 128, 160
WINDOW_EVENTS = 256
ITEM_PRIORS = (1, 2, 4, 8, 16, 64, 256)  # in users: how many it takes to half believe an item's mean
PENALTIES = {"": 1.0, "output": 20.0, "condition_bias": 100.0}
LEARNING_RATE = 0.03


def fit_rating_memory(model: DefaultModel, histories: Histories, loop: Loop) -> NDArray[np.float32]:
    """Return what the user's other items leave unexplained of each event's level; NaN where there is no rating."""
    log, memory = histories.log, model.rating_memory
    assert log.scale
    levels = to_level(torch.from_numpy(log.rating), log.scale).numpy()
    rows = np.flatnonzero(~np.isnan(levels))
    mean = float(levels[rows].mean())
    bias, bias_without_event = _item_biases(histories, levels - mean)
    memory.mean[:] = mean
    model.rating_bias[:] = torch.from_numpy(bias)

    def errors(events: Rows) -> tuple[Tensor, Tensor]:
        """With and without the user's other ratings of the item."""
        history = histories.history(histories.around(events, WINDOW_EVENTS))
        conditions, items, item_bias, level = histories.tensors(
            log.conditions[events], log.item[events, None], bias_without_event[events, None], levels[events, None]
        )
        own_bias = torch.where(history.items == items, item_bias, model.rating_bias[history.items])
        estimate = memory.forward(history, own_bias, conditions, items, item_bias)
        return level - (estimate.general + estimate.own).clamp(-1, 1), level - estimate.general

    schedule = Schedule(
        "rating memory", STEPS, LEARNING_RATE, {name: value / len(rows) for name, value in PENALTIES.items()}
    )
    loop.fit(memory, lambda: 4 * errors(histories.rng.choice(rows, BATCH))[0].square().mean(), None, schedule)
    residuals = np.zeros(len(log), np.float32)
    with torch.no_grad():
        for events in histories.batches(log.user, WINDOW_EVENTS):
            residuals[events] = errors(events)[1].squeeze(1).cpu().numpy()
    return residuals


def _item_biases(
    histories: Histories, centred: NDArray[np.float32]
) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    """Each item's shrunken mean over its users, and the same for each event with that event left out."""
    log, pair = histories.log, histories.event_pair
    rated, centred = ~np.isnan(centred), np.nan_to_num(centred)
    user_mean = np.bincount(log.user, centred) / (np.bincount(log.user, rated) + 8)
    residual = (centred - user_mean[log.user]) * rated
    count, total = histories.per_pair(rated), histories.per_pair(residual)
    pair_mean = total / np.maximum(count, 1)
    item_users, item_total = (np.bincount(histories.pair_item, each, len(log.items)) for each in (count > 0, pair_mean))

    def error_from_other_users(prior: int) -> float:
        others = (item_total[histories.pair_item] - pair_mean) / (item_users[histories.pair_item] - 1 + prior + 1e-9)
        return float(np.square(pair_mean - others)[count > 0].sum())

    prior = min(ITEM_PRIORS, key=error_from_other_users)
    rest_of_pair = (total[pair] - residual) / np.maximum(count[pair] - rated, 1)
    users_left = item_users[log.item] - (rated & (count[pair] == 1))
    without_event = (item_total[log.item] - pair_mean[pair] + rest_of_pair) / (users_left + prior)
    return item_total / (item_users + prior), without_event
