"""The default recipe: a paper's network gives each item a first score, and then the final one to the best of them."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from trainer.config import Config
from trainer.contract import Followers, History, Items, ItemTables, Model, Request, Shape, State
from trainer.models import build_network
from trainer.nearness import nearness, nearness_of_rows, sensed_pull
from trainer.recipes.default import listed_tags
from trainer.recipes.default.evidence import Totals
from trainer.recipes.default.item_vectors import LEARNED_WIDTH, ItemVectors
from trainer.recipes.default.rating_memory import RatingMemory
from trainer.recipes.default.rescorer import NO_FLOOR, Candidates, Rescorer
from trainer.recipes.default.taste import Taste
from trainer.recipes.default.timeline import HABIT_PULL
from trainer.recipes.signals import from_level, signals
from trainer.recipes.tag_terms import tags_matter
from trainer.rows import as_column, only_if

MOST_FOLLOWERS, FEWEST_FOLLOWERS, FOLLOWER_ENTRIES = 20, 6, 2_000_000  # for each item, and in all
SMALL_CATALOGUE = 200  # scoring all of it is as quick as scoring some, and no user's state then holds vectors


class DefaultModel(Model):
    has_memory = True
    rating_bias: Tensor
    rating_trust: Tensor
    sharpness: Tensor
    follower_rows: Tensor
    follower_strengths: Tensor

    def __init__(self, shape: Shape, config: Config) -> None:
        super().__init__()
        self.shape = shape
        self.network = build_network(shape, config)
        self.items = ItemVectors(shape)
        self.taste = Taste()
        self.user_slot = nn.Linear(LEARNED_WIDTH, self.network.width)
        self.ranking_head = nn.Parameter(torch.randn(self.network.middle_width, LEARNED_WIDTH) * 0.05)
        self.rescorer = Rescorer(shape, config)
        per_item = min(max(FOLLOWER_ENTRIES // shape.items, FEWEST_FOLLOWERS), MOST_FOLLOWERS) * shape.timed
        self.register_buffer("follower_rows", torch.full((shape.items, per_item), shape.items, dtype=torch.int32))
        self.register_buffer("follower_strengths", torch.zeros(shape.items, per_item, 2, dtype=torch.uint8))
        self.rating_memory = RatingMemory(shape)
        self.register_buffer("sharpness", torch.ones(1))  # scales all new items' scores, to make them log odds
        self.register_buffer("rating_bias", torch.zeros(shape.items if shape.scale else 0))
        self.register_buffer("rating_trust", torch.ones(1))  # in the network's correction to the rating memory

    @property
    def longest_pause_s(self) -> float:
        return float(self.rescorer.longest_pause_s)

    @property
    def calibration(self) -> dict[str, float]:
        return dict(zip(("intercept", "slope"), self.rescorer.calibration.tolist(), strict=True))

    def followers(self, count: int) -> Followers | None:
        if not self.shape.timed:
            return None
        added, unknown = count - self.shape.items, count - 1
        rows = torch.where(self.follower_rows == self.shape.items, unknown, self.follower_rows)
        return Followers(
            functional.pad(rows, (0, 0, 0, added), value=unknown),
            functional.pad(self.follower_strengths, (0, 0, 0, 0, 0, added)),
        )

    def ranking_items(self, tags: list[list[int]]) -> Items:
        trained = self.items.forward(torch.arange(self.shape.items, device=self.sharpness.device))
        added = len(tags) - self.shape.items
        items = Items(functional.pad(trained.vector, (0, 0, 0, added)), functional.pad(trained.bias, (0, added)))
        if self.shape.tags:
            flat, counts = [tag for some in tags for tag in some], [len(some) for some in tags]
            items = self.items.tagged(
                items, *(items.bias.new_tensor(each, dtype=torch.int64) for each in (flat, counts))
            )
        return self.sharpened(items)

    def sharpened(self, items: Items) -> Items:
        """The query carries the vectors' share of the sharpness."""
        return Items(items.vector, items.bias * self.sharpness)

    def rating_items(self, count: int) -> Items | None:
        if self.shape.scale is None:
            return None
        added = count - self.shape.items
        vectors = functional.pad(self.network.items.weight, (0, 0, 0, added))
        return Items(self.network.item_share(vectors), functional.pad(self.rating_bias, (0, added)))

    def user_vector(self, taste: Tensor) -> Tensor:
        vector: Tensor = self.user_slot(taste.narrow(-1, 0, LEARNED_WIDTH))
        return vector

    def user_state(self, taste: Tensor, traits: Tensor | None) -> State:
        return {
            "taste": taste * (self.items.tasted() * self.sharpness),
            **self.network.user_share(self.user_vector(taste), traits),
        }

    def fold(self, history: History, tables: ItemTables, user_row: Tensor) -> State:
        own = tables.at(torch.minimum(history.items, torch.tensor(tables.unknown)))
        totals = Totals.of(history, signals(history.ratings, history.uses, self.shape.scale))
        taste = self.taste.forward(
            totals,
            (totals.events > 0).float(),
            lambda weights: (weights.unsqueeze(1) @ own.vector).squeeze(1),
            lambda values: values.sum(-1, keepdim=True),
        )
        traits = self.network.traits(history) if self.network.trait_width else None
        return self.user_state(taste, traits) | ({} if traits is None else {"traits": traits})

    def query(self, state: State, conditions: Tensor) -> Tensor:
        middle = self.network.middle(self.network.query(state, conditions))
        start = state["taste"]
        if self.items.lifted.shape[1]:
            start = start + (self.items.condition_vectors() * self.sharpness)[conditions].sum(1)
        return torch.addmm(start, middle, self.items.widened(self.ranking_head * self.sharpness))

    def score(self, query: Tensor, items: Items) -> Tensor:
        return functional.linear(query, items.vector, items.bias)

    def fold_memory(self, history: History, tables: ItemTables, state: State) -> State:
        evidence = self.rescorer.evidence(history, tables, state["taste"])
        memory = self.rescorer.fold(evidence, state["taste"], state.get("traits"))
        if tables.facts.has_tags:
            memory["tags_matter"] = tags_matter(evidence.demotions, tables.facts)
        return memory

    def shortlist_bonus(self, state: State, request: Request, positions: Tensor, weight: float) -> Tensor:
        return nearness(state["origin"], request, positions) * (sensed_pull(request) + weight)

    def tag_bonus(self, state: State, tables: ItemTables, rows: Tensor) -> Tensor:
        return listed_tags.terms_of_rows(state, tables, rows)

    def rescore(
        self,
        state: State,
        request: Request,
        query: Tensor,
        tables: ItemTables,
        rows: Tensor,
        listed_offsets: Tensor | None = None,
    ) -> Tensor:
        items = torch.cat([state["listed"], rows], -1)
        every_row = torch.minimum(items, torch.tensor(tables.unknown))
        is_batch = state["figures"].dim() == 3
        as_items, as_rows = (items, every_row) if is_batch else (items.squeeze(0), every_row.squeeze(0))
        vectors, (first, bias, near) = self.first_figures(state["origin"], request, query, tables, as_rows, as_items)

        blank = rows.float() * 0
        offsets = state["offsets"] if listed_offsets is None else state["offsets"] + listed_offsets
        offsets = torch.cat([offsets, blank], -1)
        if tables.positions is not None:
            offsets = offsets + sensed_pull(request) * near.squeeze(-1)
        if tables.facts.has_tags:
            of_tags = partial(listed_tags.terms_of_candidates, state, tables, items, every_row, blank)
            offsets = only_if(state["tags_matter"], lambda: offsets + of_tags(), offsets)

        # A network may turn upwards below what it was trained on, so there a new item follows its first score.
        floors = torch.cat([state["listed"].float() * 0 + NO_FLOOR, blank + self.rescorer.lowest_first], -1)
        known = torch.maximum(first, as_column(floors, first))
        candidates = Candidates(vectors, [known, bias, near], blank, offsets)
        return self.rescorer.forward(state, request, candidates, HABIT_PULL) + (first - known).squeeze(-1)

    def first_figures(
        self,
        origin: Tensor,
        request: Request,
        query: Tensor,
        tables: ItemTables,
        rows: Tensor,
        items: Tensor | None = None,
    ) -> tuple[Tensor, list[Tensor]]:
        """The `vectors` and `figures` of Candidates. `items` are the rows with the strangers' own numbers."""
        vectors, bias = tables.at(rows)
        bias = bias.unsqueeze(-1)
        if rows.dim() > 1:
            first = bias + vectors @ query.unsqueeze(-1)
        elif tables.unknown > SMALL_CATALOGUE:
            first = functional.linear(vectors, query, bias)
        else:
            every = tables.at(torch.arange(tables.unknown + 1))
            first = functional.linear(every.vector, query, every.bias[:, None])[rows]
        near = bias * 0
        if tables.positions is not None:
            near = nearness_of_rows(origin, request, tables.facts.positions_of(rows if items is None else items, rows))
        return vectors.narrow(-1, 0, LEARNED_WIDTH), [first, bias, near]

    def rate(
        self, state: State, history: History, own: Items, conditions: Tensor, rows: Tensor, items: Items
    ) -> Tensor:
        assert self.shape.scale
        estimate = self.rating_memory.forward(history, own.bias, conditions, rows.unsqueeze(0), items.bias.unsqueeze(0))
        correction = self.network.level(self.network.query(state, conditions), items.vector)
        level = estimate.general + estimate.own + estimate.doubt * self.rating_trust * correction
        return from_level(level.squeeze(0), self.shape.scale)
