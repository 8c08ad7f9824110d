"""Lookup tables with one scale per item, so that an item's score never depends on the others."""

from typing import NamedTuple

import torch
from torch import Tensor

from trainer.contract import Items


class QuantisedItems(NamedTuple):
    values: Tensor  # [N, width] integers, or float32 with no scale
    scale: Tensor | None  # [N, 1]
    bias: Tensor  # [N]

    @classmethod
    def of(cls, items: Items, kind: torch.dtype) -> "QuantisedItems":
        if kind.is_floating_point:
            return cls(items.vector, None, items.bias)
        scale = items.vector.abs().amax(1, keepdim=True).clamp(min=1e-12) / torch.iinfo(kind).max
        return cls((items.vector / scale).round_().to(kind), scale, items.bias)

    def at(self, rows: Tensor) -> Items:
        """Gather first and scale after: the other way round would expand the whole table."""
        values = self.values[rows]
        return Items(values if self.scale is None else values.float() * self.scale[rows], self.bias[rows])
