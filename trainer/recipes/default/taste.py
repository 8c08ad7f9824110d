"""A user as the weighted sum of their items' vectors."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from trainer.recipes.default.evidence import Totals

Sum = Callable[[Tensor], Tensor]


class Taste(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.weighting = nn.Parameter(torch.zeros(4))

    def item_weights(self, count: Tensor, liked: Tensor, disliked: Tensor, uses: Tensor) -> Tensor:
        """From an item's totals over the user's events. Dislikes start as saying nothing."""
        liked_share, disliked_share = liked / count.clamp(min=1), disliked / count.clamp(min=1)
        features = torch.stack([liked_share - 1, disliked_share, count.clamp(min=1).log(), uses.clamp(min=1).log()], -1)
        return (count > 0).float() * (1 - 0.7 * disliked_share) * (features @ self.weighting).exp()

    def forward(self, totals: Totals, stands_for: Tensor, pooled: Sum, total: Sum) -> Tensor:
        """Each item `stands_for` so many of the user's. `total` sums over a user's items, `pooled` their vectors.

        The weights only share out a fixed length, or training would grow them to escape the vectors' penalty.
        """
        weights, items = self.item_weights(*totals) * stands_for, total(stands_for)
        return pooled(weights) * (items * (items + 1) ** -0.5 / total(weights).clamp(min=1e-6))
