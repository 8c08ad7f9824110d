"""The paper recipe: a network as published. It looks users up by ID and learns from the rating error alone."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from trainer.config import Config
from trainer.contract import History, Items, ItemTables, Model, Shape, State
from trainer.data.histories import Histories
from trainer.data.sampling import Rows, hold_out, ragged_range
from trainer.fitting.loop import Loop, Schedule
from trainer.models import build_network
from trainer.models.network import table
from trainer.recipes.signals import from_level, to_level

LEARNING_RATE = 0.001  # both papers'
SPREAD = 0.7  # at this rate of learning, a smaller start never gets past a bias per user and per item
MIN_BATCH, MAX_BATCH = 128, 4_096
PASSES, MIN_STEPS, MAX_STEPS = 100, 1_500, 20_000
TYPICAL_ITEMS = 32  # an untrained item gets the user's mean over these
PATIENCE = 20  # of 40 checks: an effect of item and context together shows only after a plateau


class Examples(NamedTuple):
    users: Rows
    items: Rows
    conditions: NDArray[np.int32]
    levels: NDArray[np.float32]


class PaperModel(Model):
    has_memory = False
    user_traits: Tensor

    def __init__(self, shape: Shape, config: Config) -> None:
        super().__init__()
        self.shape = shape
        self.network = build_network(shape, config)
        self.users = table(shape.users, self.network.width, SPREAD)
        self.network.items.weight.data.normal_(std=SPREAD)
        self.register_buffer("user_traits", torch.zeros(shape.users, self.network.trait_width))

    def ranking_items(self, tags: list[list[int]]) -> Items:
        return self.rating_items(len(tags))

    def rating_items(self, count: int) -> Items:
        vectors = functional.pad(self.network.items.weight, (0, 0, 0, count - self.shape.items))
        is_untrained = (torch.arange(count) >= self.shape.items).float()  # the paper has no bias, so its slot is free
        return Items(self.network.item_share(vectors), is_untrained)

    def user_rows(self) -> Tensor:
        return torch.cat([self.users.weight, self.user_traits], 1)

    def fold(self, history: History, tables: ItemTables, user_row: Tensor) -> State:
        width, trait_width = self.network.width, self.network.trait_width
        traits = user_row.narrow(-1, width, trait_width) if trait_width else None
        return self.network.user_share(user_row.narrow(-1, 0, width), traits)

    def query(self, state: State, conditions: Tensor) -> Tensor:
        return self.network.query(state, conditions)

    def score(self, query: Tensor, items: Items) -> Tensor:
        """The activation keeps the order, so ranking leaves it out."""
        return self.network.output(query.unsqueeze(1), items.vector)

    def rate(
        self, state: State, history: History, own: Items, conditions: Tensor, rows: Tensor, items: Items
    ) -> Tensor:
        assert self.shape.scale
        query, some = self.query(state, conditions), torch.linspace(0, self.shape.items - 1, TYPICAL_ITEMS).long()
        expected = (
            self.network.level(query, self.network.item_share(self.network.items(some))).sum(0, True) / TYPICAL_ITEMS
        )
        return from_level(
            torch.where(items.bias > 0, expected, self.network.level(query, items.vector)), self.shape.scale
        )


def fit_paper(model: PaperModel, histories: Histories, loop: Loop, config: Config) -> None:
    log, network = histories.log, model.network
    assert log.scale
    start = network.prepare(histories, loop)
    if start is not None:
        model.users.weight.data[:] = start
    model.user_traits[:] = histories.for_every_user(network.traits, network.trait_width)
    levels = to_level(torch.from_numpy(log.rating), log.scale).numpy()

    def examples(events: Rows) -> Examples:
        rated = Examples(log.user[events], log.item[events], log.conditions[events], levels[events])
        return with_unrated(rated, histories) if config.unrated_as_lowest else rated

    def losses(some: Examples) -> tuple[Tensor, Tensor]:
        users, items, conditions, wanted = histories.tensors(*some)
        vector = model.users(users)
        query = network.query(network.user_share(vector, model.user_traits[users]), conditions)
        error = model.network.level(query, network.item_share(network.items(items))) - wanted
        return 4 * error.square().mean(), network.side_loss(query, vector, users, items, conditions)

    training, held_out = hold_out(np.flatnonzero(~np.isnan(levels)), histories.rng)
    validation = examples(held_out)
    batch = int(np.clip(len(training) // 200, MIN_BATCH, MAX_BATCH))
    steps = int(np.clip(PASSES * len(training) // batch, MIN_STEPS, MAX_STEPS))
    penalties = {"": config.paper_penalty / len(training)}
    loop.fit(
        model,
        lambda: torch.add(*losses(examples(histories.rng.choice(training, batch)))),
        lambda: losses(validation)[0],
        Schedule("network", steps, LEARNING_RATE, penalties, checks=40, patience=PATIENCE, anneal=False),
    )


def with_unrated(rated: Examples, histories: Histories) -> Examples:
    """Each example again with a random item at the lowest level, unless its user has met that item."""
    items = histories.rng.integers(len(histories.log.items), size=len(rated.users))
    pair, end = histories.pair_start[rated.users], histories.pair_start[rated.users + 1]
    owner, offset = ragged_range(end - pair)
    is_unrated = np.bincount(owner, histories.pair_item[pair[owner] + offset] == items[owner], len(items)) == 0
    drawn = Examples(rated.users, items, rated.conditions, np.full_like(rated.levels, -1))
    return Examples._make(np.concatenate([old, new[is_unrated]]) for old, new in zip(rated, drawn, strict=True))
