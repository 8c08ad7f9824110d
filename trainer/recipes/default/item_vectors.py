"""The default recipe's ranking table."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from trainer.contract import Items, Shape
from trainer.models.network import table

LEARNED_WIDTH = 32
RARITY = 0.15  # an item's learned vector is scaled by its popularity to minus this power


class ClosedForm(NamedTuple):
    spectral: Tensor  # [items, width]
    lifted: Tensor  # [items, rank]
    lifting: Tensor  # [conditions, rank]

    def scaled(self, spectral: float, lift: float) -> "ClosedForm":
        """Multiply each block's share of the score. A block at 0 is dropped."""
        factors = (spectral, lift, lift)
        return ClosedForm(*(part * by**0.5 if by else part[:, :0] for part, by in zip(self, factors, strict=True)))


class ItemVectors(nn.Module):
    """An item's row is [learned | spectral | lifted].

    The learned block adds the mean of its tags' vectors, so that an item with no events has one too. The others are
    closed-form, and have no width while the network trains or where validation finds no use for them.
    """

    popularity: Tensor
    spectral: Tensor
    lifted: Tensor
    lifting: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.own, self.own_bias = table(shape.items, LEARNED_WIDTH, 0.03), table(shape.items, 1, 0.0)
        self.tags = table(shape.tags, LEARNED_WIDTH + 1, 0.01)
        self.register_buffer("popularity", torch.zeros(shape.items))  # log of it; an item with no events has 0
        for name, rows in zip(ClosedForm._fields, (shape.items, shape.items, shape.conditions), strict=True):
            self.register_buffer(name, torch.zeros(rows, 0))

    def _load_from_state_dict(self, state: dict[str, Tensor], prefix: str, *rest: Any) -> None:
        self.adopt(ClosedForm(*(torch.empty_like(state[prefix + name]) for name in ClosedForm._fields)))
        super()._load_from_state_dict(state, prefix, *rest)

    def adopt(self, blocks: ClosedForm) -> None:
        self.spectral, self.lifted, self.lifting = (part.to(self.popularity.device).contiguous() for part in blocks)

    def set_coordinate(self, place: int, values: Tensor) -> None:
        self.own.weight.data[:, place] = values.to(self.popularity) * (RARITY * self.popularity).exp()

    def widened(self, learned: Tensor) -> Tensor:
        return functional.pad(learned, (0, self.spectral.shape[1] + self.lifted.shape[1]))

    def tasted(self) -> Tensor:
        """1 for the coordinates that a user's taste reads, and 0 for those of the context."""
        ones = self.popularity.new_ones(LEARNED_WIDTH + self.spectral.shape[1])
        return functional.pad(ones, (0, self.lifted.shape[1]))

    def condition_vectors(self) -> Tensor:
        return functional.pad(self.lifting, (LEARNED_WIDTH + self.spectral.shape[1], 0))

    def forward(self, rows: Tensor) -> Items:
        popularity = self.popularity[rows]
        learned = self.own(rows) * (-RARITY * popularity[:, None]).exp()
        blocks = [block[rows] for block in (self.spectral, self.lifted) if block.shape[1]]
        vectors = torch.cat([learned, *blocks], 1) if blocks else learned
        return Items(vectors, popularity + self.own_bias(rows).squeeze(-1))

    def tagged(self, items: Items, tags: Tensor, counts: Tensor) -> Items:
        """`tags` lists every item's tags end to end, and `counts` says how many each has."""
        shared = functional.embedding_bag(tags, self.tags.weight, counts.cumsum(0) - counts, sparse=True)
        return Items(items.vector + self.widened(shared[:, :-1]), items.bias + shared[:, -1])
