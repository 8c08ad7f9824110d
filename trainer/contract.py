"""What the exporter and the evaluation may ask of a trained model.

The exporter runs the methods of `Model` on symbolic values to write its graphs, so they keep to the torch operations
in exporter/operations.py and never read a size. Shapes: B requests, D dimensions, E events, M own items, N items,
and L listed items, which are the own items and then those that tend to follow the latest ones.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import torch
from torch import Tensor, nn

from runtime.personal.events import Scale
from trainer.data.log import Log

State = dict[str, Tensor]


@dataclass(frozen=True)
class Shape:
    """All that is needed, with a Config, to build a model's layers."""

    users: int
    items: int
    label_counts: list[int]
    scale: Scale | None
    tags: int = 0
    timed: bool = False

    @classmethod
    def of(cls, log: Log, tags: int = 0) -> "Shape":
        return cls(len(log.users), len(log.items), log.label_counts, log.scale, tags, log.is_timed)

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


class Followers(NamedTuple):
    """For each item, those that people tend to use soon after it."""

    rows: Tensor  # [N, K] int32, padded with the unknown item's row
    strengths: Tensor  # [N, K, 2] uint8: as the very next event, and nearby


class Strangers(NamedTuple):
    """What a device knows of the items that the catalogue lacks, by how far past the unknown row they are numbered."""

    tags: Tensor  # [S + 1, TAGS_PER_ITEM]
    positions: Tensor  # [S + 1, 3]


class ItemTags(NamedTuple):
    numbers: Tensor | None  # [N, TAGS_PER_ITEM] int32, padded with 0; None where only strangers can have tags
    rarities: Tensor  # of every number, those that a device may add included


class Facts(NamedTuple):
    """What is known of the items apart from any log. `rows` are the `items`, with the unknown row for each stranger."""

    positions: Tensor | None  # [N, 3] unit vectors; zeros for an item that has none
    tags: ItemTags | None = None
    strangers: Strangers | None = None

    @property
    def has_tags(self) -> bool:
        return self.tags is not None and (self.tags.numbers is not None or self.strangers is not None)

    def positions_of(self, items: Tensor, rows: Tensor) -> Tensor:
        assert self.positions is not None
        return self.positions[rows] + self.strangers.positions[items - rows] if self.strangers else self.positions[rows]

    def tags_of(self, items: Tensor, rows: Tensor) -> Tensor:
        assert self.tags
        parts = [] if self.tags.numbers is None else [self.tags.numbers[rows]]
        parts += [self.strangers.tags[items - rows]] if self.strangers else []
        return reduce(torch.add, parts).long()


class ItemTables(NamedTuple):
    """What ranking looks up by row. The last row, `unknown`, stands for any item that the catalogue lacks."""

    at: Callable[[Tensor], Items]
    unknown: int
    facts: Facts
    followers: Followers | None

    @classmethod
    def of(cls, model: "Model", ranking: Items, positions: Tensor | None, tags: ItemTags | None = None) -> "ItemTables":
        return cls(ranking.at, len(ranking.bias) - 1, Facts(positions, tags), model.followers(len(ranking.bias)))

    @property
    def positions(self) -> Tensor | None:
        return self.facts.positions

    def with_strangers(self, strangers: Strangers) -> "ItemTables":
        return self._replace(facts=self.facts._replace(strangers=strangers))


class History(NamedTuple):
    """Each request's user, oldest event first. An event with no uses is padding."""

    items: Tensor  # [B, M] the distinct items met. Those past the unknown row are items that the catalogue lacks
    slots: Tensor  # [B, E] each event's place in `items`
    conditions: Tensor  # [B, D, E]
    ratings: Tensor  # [B, E] NaN: used, not rated
    uses: Tensor  # [B, E]
    told: Tensor  # [B, E] 1 for feedback given to the device, else 0
    gaps_s: Tensor  # [B, E] since the event before; NaN where unknown
    week_slots: Tensor  # [B, E]

    def per_item(self, values: Tensor) -> Tensor:
        """Sum [B, E] to [B, M]."""
        return torch.zeros_like(self.items, dtype=torch.float32).scatter_add(-1, self.slots, values)

    def per_condition(self, values: Tensor, conditions: int) -> Tensor:
        """Sum [B, E] to [B, conditions]. An event counts once in each dimension."""
        none = values.sum(-1, keepdim=True) * self.uses.new_zeros(conditions)
        spread = values.unsqueeze(1).expand_as(self.conditions)
        return none.scatter_add(-1, self.conditions.flatten(1).long(), spread.flatten(1))


class Request(NamedTuple):
    """What is sensed at the moment of asking."""

    conditions: Tensor  # [B, D]
    week_slot: Tensor  # [B, 1] 0 where the request does not follow on from the history
    pause_s: Tensor  # [B, 1] since the last event; the model's longest where the week slot is 0
    position: Tensor  # [B, 3] a unit vector, or NaN

    @classmethod
    def unsensed(cls, count: int, dimensions: int) -> "Request":
        conditions, slot = (torch.zeros(count, width, dtype=torch.int64) for width in (dimensions, 1))
        return cls(conditions, slot, slot.float(), torch.full((count, 3), torch.nan))


class Model(nn.Module, ABC):
    has_memory: bool  # whether `rescore` gives the final scores

    @property
    def longest_pause_s(self) -> float:
        """After which a request still follows on from the history. 0 for a model that takes no account of time."""
        return 0.0

    @property
    def calibration(self) -> dict[str, float] | None:
        """What turns scores into probabilities, as runtime/serving/details.py reads it."""
        return None

    @abstractmethod
    def ranking_items(self, tags: list[list[int]]) -> Items:
        """The table for `score`. `tags` has an entry per trained item, then one per item added since."""

    @abstractmethod
    def rating_items(self, count: int) -> Items | None:
        """The table for `rate`, padded to `count` items with the row of an unknown one. None without ratings."""

    def followers(self, count: int) -> Followers | None:
        """Padded to `count` items, of which the last is the unknown one."""
        return None

    def user_rows(self) -> Tensor | None:
        """[users, width] for a model that looks users up. These are personal; an unknown user gets their mean."""
        return None

    @abstractmethod
    def fold(self, history: History, tables: ItemTables, user_row: Tensor) -> State:
        """What `query` and `rate` need that depends on the user alone."""

    @abstractmethod
    def query(self, state: State, conditions: Tensor) -> Tensor:
        """[B, D] conditions to the [B, width] vector that `score` takes."""

    @abstractmethod
    def score(self, query: Tensor, items: Items) -> Tensor:
        """[B, N] first scores, by which a shortlist is chosen."""

    def fold_memory(self, history: History, tables: ItemTables, state: State) -> State:
        """What `rescore` needs that depends on the user alone. Every model with memory gives the entry "listed".

        That is [B, L]: the listed items, and the unknown row as padding.
        """
        raise NotImplementedError

    def shortlist_bonus(self, state: State, request: Request, positions: Tensor, weight: float) -> Tensor:
        """[B, N] what nearness adds to the first scores, from [B or 1, 3, N] positions. The exporter finds `weight`."""
        raise NotImplementedError

    def tag_bonus(self, state: State, tables: ItemTables, rows: Tensor) -> Tensor:
        """[B, N] what their tags add to the [B, N] `rows`. It is 0 unless the state's "tags_matter" is true."""
        raise NotImplementedError

    def rescore(
        self,
        state: State,
        request: Request,
        query: Tensor,
        tables: ItemTables,
        rows: Tensor,
        listed_offsets: Tensor | None = None,
    ) -> Tensor:
        """[B, L + N] final scores: of the listed items, and then of the [B, N] `rows`, taken as not listed.

        `listed_offsets` [B, L] is added to the first. For one user, the entries of the state that have three axes may
        come without the first.
        """
        raise NotImplementedError

    @abstractmethod
    def rate(
        self, state: State, history: History, own: Items, conditions: Tensor, rows: Tensor, items: Items
    ) -> Tensor:
        """[N] ratings of the items `rows` for one request. `own` and `items` come from the rating table."""
