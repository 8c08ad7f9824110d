"""Fits the network of the default recipe to its ranking and rating losses together."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from trainer.data.sampling import Rows
from trainer.fitting.loop import Loop, Schedule
from trainer.recipes.default.fit.discovery import Contest, Discovery

PASSES, MIN_STEPS = 4, 90
RATING_WEIGHT = 1.0
NEWCOMER_SHARE, NEWCOMER_WEIGHT = 0.15, 0.5  # in training, and in validation
SHARPNESSES = (1.0, 0.8, 0.64, 0.5, 0.4, 0.3, 0.2)
# L2, against the loss summed over one pass.
PENALTIES = {"": 20.0, "items.": 10.0, "items.own_bias": 100.0, "taste.": 1.0, "network.items": 1.0}


class Ratings(NamedTuple):
    correction: Tensor
    wanted: Tensor
    side_loss: Tensor


class NetworkFit:
    """`residuals` is what the rating memory leaves unexplained of each event; None on a usage log."""

    def __init__(self, discovery: Discovery, loop: Loop, residuals: NDArray[np.float32] | None) -> None:
        self.discovery, self.loop, self.residuals = discovery, loop, residuals
        self.model, self.histories = discovery.model, discovery.histories

    def run(self, penalty_scale: float, held_out: Rows | None = None, stop_at: float = 1.0) -> float:
        """Return the share of the steps at which the model was best on `held_out`. Without it, stop at `stop_at`."""
        model, pairs = self.model, len(self.histories.pair_item)
        model.items.popularity[:] = self.discovery.log_popularity()
        batch = self.discovery.effort.batch
        schedule = Schedule(
            "network, on all the data" if held_out is None else f"network, at {penalty_scale:.0%} of the penalties",
            max(int(PASSES * pairs / batch), int(MIN_STEPS * penalty_scale**-0.4)),
            self.discovery.effort.learning_rate,
            {name: value * penalty_scale / pairs for name, value in PENALTIES.items()},
            checks=5,
            patience=3,
            min_gain=0.06,
        )
        if held_out is None:
            schedule = replace(schedule, stop_after=max(round(stop_at * schedule.steps), 1))
        validation_loss = None if held_out is None else lambda: -self._quality(held_out).mean()
        return self.loop.fit(model, lambda: self._loss(batch), validation_loss, schedule) / schedule.steps

    @torch.no_grad()
    def quality(self, held_out: Rows) -> Tensor:
        """Each event's weighted reciprocal rank, under the same random draws at every call."""
        self.loop.reseed_for_validation()
        return self._quality(held_out)

    @torch.no_grad()
    def rating_trust(self, held_out: Rows) -> float:
        """How much of the network's correction to the rating memory holds on unseen pairs."""
        if self.residuals is None:
            return 0.0
        correction, wanted, _ = self._ratings(held_out, self.discovery.contest(held_out))
        return float(((correction @ wanted) / (correction @ correction + 0.3)).clamp(0, 1))

    @torch.no_grad()
    def sharpness(self, held_out: Rows) -> float:
        """The factor on the scores at which the model expects its targets to rank as high as they really do.

        Scores tuned for their order overstate the best new item's chance, which would push it above the user's own.
        """
        discovery = self.discovery
        contest = discovery.contest(held_out)
        (weight,) = self.histories.tensors(discovery.event_weight[held_out] * discovery.merit[held_out])
        margins, order = functional.pad(contest.margins, (0, 1)).sort(1, descending=True)  # the target joins its rivals
        log_stands_for = functional.pad(contest.log_stands_for, (0, 1))[order]
        reciprocal_rank = 1 / (1 + log_stands_for.exp().cumsum(1))
        observed = weight @ reciprocal_rank[order == order.shape[1] - 1]

        def expected(sharpness: float) -> Tensor:
            return weight @ ((sharpness * margins + log_stands_for).softmax(1) * reciprocal_rank).sum(1)

        return min(SHARPNESSES, key=lambda sharpness: float((expected(sharpness) - observed).abs()))

    def _quality(self, events: Rows) -> Tensor:
        discovery = self.discovery
        (weight,) = self.histories.tensors(discovery.event_weight[events] * discovery.merit[events])
        known, new = (discovery.contest(events, newcomers=share).reciprocal_rank() for share in (0, 1))
        return (known + NEWCOMER_WEIGHT * new) * weight

    def _loss(self, batch: int) -> Tensor:
        events = self.discovery.targets.draw(batch)
        contest = self.discovery.contest(events, newcomers=NEWCOMER_SHARE, noisy=True)
        (merit,) = self.histories.tensors(self.discovery.merit[events])
        loss = (contest.softmax_loss() * merit).mean()
        if self.residuals is None:
            return loss
        correction, wanted, side_loss = self._ratings(events, contest)
        return loss + RATING_WEIGHT * (4 * (correction - wanted).square().mean() + side_loss)

    def _ratings(self, events: Rows, contest: Contest) -> Ratings:
        assert self.residuals is not None
        model, histories, log = self.model, self.histories, self.histories.log
        users, items, wanted = histories.tensors(log.user[events], log.item[events], self.residuals[events])
        query = model.network.query(contest.state, contest.conditions)
        correction = model.network.level(query, model.network.item_share(model.network.items(items))) * ~wanted.isnan()
        user_vector = model.user_vector(contest.state["taste"])
        side_loss = model.network.side_loss(query, user_vector, users, items, contest.conditions)
        return Ratings(correction, wanted.nan_to_num(), side_loss)
