"""What a paper's network offers to the recipes."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from trainer.config import Config
from trainer.contract import History, Shape, State
from trainer.data.histories import Histories
from trainer.fitting.loop import Loop

# From a smaller start a network stays linear for long, and finds no effect of item and context together.
INPUT_SPREAD = 0.2


def table(rows: int, width: int, spread: float = 0.05) -> nn.Embedding:
    """A lookup table whose gradient touches only the rows that were used."""
    return nn.Embedding(rows, width, sparse=True, _weight=torch.randn(rows, width) * spread)


def skipping_missing(lookup: nn.Embedding) -> nn.Embedding:
    """Pin row 0, the missing condition, to zero."""
    lookup.padding_idx = 0
    lookup.weight.data[0] = 0
    return lookup


class Network(nn.Module, ABC):
    """A first layer that is a sum of the user's, the context's and the item's shares, then any layers at all."""

    width: int  # of a user's or an item's vector
    share_width: int  # of a query, and of an item's share
    middle_width: int
    trait_width = 0

    def __init__(self, shape: Shape, config: Config) -> None:
        super().__init__()
        self.shape, self.config = shape, config
        self.items = table(
            shape.items if shape.scale else 0, self.width, INPUT_SPREAD
        )  # only ratings need the item's slot

    def prepare(self, histories: Histories, loop: Loop) -> Tensor | None:
        """Precompute what the paper does before training. May return a start for the users' vectors."""
        return None

    def traits(self, history: History) -> Tensor:
        """[B, trait_width] figures that the paper derives from a user's events without training."""
        raise NotImplementedError

    @abstractmethod
    def user_share(self, vector: Tensor, traits: Tensor | None) -> State: ...

    @abstractmethod
    def query(self, user: State, conditions: Tensor) -> Tensor:
        """Everything but the item, as one vector."""

    @abstractmethod
    def item_share(self, vector: Tensor) -> Tensor: ...

    @abstractmethod
    def middle(self, query: Tensor) -> Tensor:
        """The last hidden layer, with the item's slot left empty."""

    @abstractmethod
    def output(self, query: Tensor, item_share: Tensor) -> Tensor:
        """The rating head before its activation. The arguments broadcast, and the last axis is dropped."""

    @abstractmethod
    def silence(self) -> None:
        """Start the heads at zero, for a network whose output is added to a score that is already of use."""

    @abstractmethod
    def activate(self, output: Tensor) -> Tensor:
        """The rating, where 0 and 1 are the ends of the scale."""

    def level(self, query: Tensor, item_share: Tensor) -> Tensor:
        """The rating, where -1 and 1 are the ends of the scale."""
        return 2 * self.activate(self.output(query, item_share)) - 1

    def side_loss(self, query: Tensor, user_vector: Tensor, users: Tensor, items: Tensor, conditions: Tensor) -> Tensor:
        """What the paper trains together with the rating error."""
        return query.new_zeros(())
