"""What the exporter and the evaluation may ask of a trained model.

The exporter runs the methods of `Model` on symbolic values to write its graphs, so they keep to the torch operations
in exporter/tracing.py and never read a size. Shapes: B queries, D dimensions, M own items, E events, N items.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from trainer.data.log import Log, Scale

State = dict[str, Tensor]


@dataclass(frozen=True)
class Shape:
    """All that is needed, with a Config, to build a model's layers."""

    users: int
    items: int
    label_counts: list[int]
    scale: Scale | None
    tags: int = 0

    @classmethod
    def of(cls, log: Log, tags: int = 0) -> "Shape":
        return cls(len(log.users), len(log.items), log.label_counts, log.scale, tags)

    @property
    def dimensions(self) -> int:
        return len(self.label_counts)

    @property
    def conditions(self) -> int:
        return 1 + sum(self.label_counts)


class Items(NamedTuple):
    """Rows of a lookup table. The exporter may quantise the vectors; the biases stay exact."""

    vector: Tensor  # [N, width]
    bias: Tensor  # [N]

    def at(self, rows: Tensor) -> "Items":
        return Items(self.vector[rows], self.bias[rows])


class History(NamedTuple):
    """Each query's user, oldest event first. An event with no uses is padding."""

    items: Tensor  # [B, M] the distinct items met
    slots: Tensor  # [B, E] each event's place in `items`
    conditions: Tensor  # [B, D, E]
    ratings: Tensor  # [B, E] NaN: used, not rated
    uses: Tensor  # [B, E]
    told: Tensor  # [B, E] 1 for feedback given to the device, else 0

    def per_item(self, values: Tensor) -> Tensor:
        """Sum [B, E] to [B, M]."""
        return torch.zeros_like(self.items, dtype=torch.float32).scatter_add(-1, self.slots, values)

    def per_condition(self, values: Tensor, conditions: int) -> Tensor:
        """Sum [B, E] to [B, conditions]. An event counts once in each dimension."""
        none = values.sum(-1, keepdim=True) * self.uses.new_zeros(conditions)
        spread = values.unsqueeze(1).expand_as(self.conditions)
        return none.scatter_add(-1, self.conditions.flatten(1).long(), spread.flatten(1))


class Model(nn.Module, ABC):
    has_memory: bool  # whether `remember` scores the user's own items

    @abstractmethod
    def ranking_items(self, tags: list[list[int]]) -> Items:
        """The table for `score`. `tags` has an entry per trained item, then one per item added since."""

    @abstractmethod
    def rating_items(self, count: int) -> Items | None:
        """The table for `rate`, padded to `count` items with the row of an unknown one. None without ratings."""

    def user_rows(self) -> Tensor | None:
        """[users, width] for a model that looks users up. These are personal; an unknown user gets their mean."""
        return None

    @abstractmethod
    def fold(self, history: History, own: Items, user_row: Tensor) -> State:
        """Do the work that depends on the user alone. `own` holds the ranking rows of `history.items`."""

    @abstractmethod
    def query(self, state: State, conditions: Tensor) -> Tensor:
        """[B, D] conditions to the [B, width] vector that `score` takes."""

    @abstractmethod
    def score(self, query: Tensor, items: Items) -> Tensor:
        """[B, N] ranking scores for items new to the user. `items` is shared, or has a set per query."""

    def fold_memory(self, history: History, own: Items, state: State) -> State:
        """For one user, what `remember` needs. Only a model with memory is asked."""
        raise NotImplementedError

    def remember(self, memory: State, conditions: Tensor, query: Tensor) -> Tensor:
        """[B, M] ranking scores for each user's own items."""
        raise NotImplementedError

    @abstractmethod
    def rate(
        self, state: State, history: History, own: Items, conditions: Tensor, rows: Tensor, items: Items
    ) -> Tensor:
        """[N] ratings of the items `rows` for one query. `own` and `items` come from the rating table."""
