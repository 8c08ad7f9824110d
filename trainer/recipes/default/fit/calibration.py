"""Fits the chance that the next item is among the top ten, from how steeply their scores fall."""

from collections.abc import Iterable

import torch
from torch import Tensor

from runtime.bundle.plan import TOP
from trainer.recipes.default.fit.discovery import MASKED
from trainer.recipes.default.fit.episodes import Episode

NEWTON_STEPS, RIDGE = 12, 1.0


@torch.no_grad()
def fit_calibration(scored: Iterable[tuple[Episode, Tensor]]) -> Tensor:
    """The intercept and the slope of a logistic regression."""
    leads, hits = (torch.cat(parts) for parts in zip(*(_lead_and_hit(*each) for each in scored), strict=True))
    terms, weights = torch.stack([torch.ones_like(leads), leads], 1), leads.new_zeros(2)
    for _ in range(NEWTON_STEPS):
        chances = (terms @ weights).sigmoid()
        curvature = (terms.T * chances * (1 - chances)) @ terms + RIDGE * torch.eye(2, device=terms.device)
        weights += torch.linalg.solve(curvature, terms.T @ (hits - chances) - RIDGE * weights)
    return weights


def _lead_and_hit(episode: Episode, scores: Tensor) -> tuple[Tensor, Tensor]:
    """The top ten's summed odds over the tenth's, as a log, and whether the chosen item is among them."""
    scores = torch.where(episode.log_weights > MASKED / 2, scores, -torch.inf)
    best = scores.topk(TOP).values
    lowest = torch.where(best.isfinite(), best, torch.inf).amin(1)
    ahead = (scores > scores.gather(1, episode.target[:, None])) * episode.log_weights.exp()  # a rival stands for many
    return best.logsumexp(1) - lowest, (ahead.sum(1) < TOP).float()
