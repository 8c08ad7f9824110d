"""A model's exact answers in torch: what evaluation scores, and what a bundle is checked against."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from trainer.checkpoint import Checkpoint
from trainer.contract import History, Items, ItemTables, ItemTags, Request, State
from trainer.data.catalogue import FactsByItem, known_tags, tag_rarities, tag_table, unit_positions
from trainer.data.histories import Histories, Spans
from trainer.data.log import Log
from trainer.data.sampling import Rows

BLOCK_SCORES = 2**18  # a network's hidden layers are this many times their width
DEPTH = 256
BELOW_THE_RESCORED = 1_000.0


class Scorer:
    """`history` gives each user's events, and shares its numbering with the training log.

    `catalogue` may update the items' facts and add items, which are numbered after the training log's.
    """

    def __init__(self, checkpoint: Checkpoint, history: Log, catalogue: FactsByItem | None = None) -> None:
        self.model = checkpoint.model
        self.histories = Histories(history)
        self.items = list(dict.fromkeys([*checkpoint.log.items, *(catalogue or ())]))
        catalogue = catalogue or checkpoint.catalogue
        with_unknown = self.model.ranking_items([*checkpoint.item_tags(self.items, catalogue), []])
        positions, tags = unit_positions(self.items, catalogue), tag_table(self.items, catalogue)
        rarities = torch.from_numpy(tag_rarities(tags, len(known_tags(self.items, catalogue))))
        self.tables = ItemTables.of(
            self.model,
            with_unknown,
            None if positions is None else torch.from_numpy(positions),
            ItemTags(torch.from_numpy(tags) if tags.any() else None, rarities),
        )
        self.ranking = Items(with_unknown.vector[:-1], with_unknown.bias[:-1])
        self.rating = self.model.rating_items(len(self.items) + 1)
        self.user_rows = self.model.user_rows()
        self.mean_row = torch.zeros(0)
        if self.user_rows is not None:
            trained = torch.from_numpy(np.bincount(checkpoint.log.user, minlength=len(self.user_rows)) > 0)
            self.mean_row = self.user_rows[trained].mean(0)
            self.user_rows = torch.where(trained[:, None], self.user_rows, self.mean_row)

    def fold(self, users: Rows, spans: Spans | None = None) -> tuple[History, State]:
        """Of each user's latest events, unless `spans` names others."""
        history = self.histories.history(spans or self.histories.latest(users), as_feedback=True)
        rows = torch.zeros(len(users), 0) if self.user_rows is None else self.user_rows[torch.from_numpy(users)]
        return history, self.model.fold(history, self.tables, rows)

    def whole_state(self, users: Rows, spans: Spans | None = None) -> State:
        history, state = self.fold(users, spans)
        return state | self.model.fold_memory(history, self.tables, state) if self.model.has_memory else state

    def first_scores(self, queries: Tensor, items: Items) -> Tensor:
        block = max(BLOCK_SCORES // len(queries), 1)
        blocks = zip(items.vector.split(block), items.bias.split(block), strict=True)
        return torch.cat([self.model.score(queries, Items(*rows)) for rows in blocks], 1)

    def shortlist_bonus(self, state: State, request: Request, weight: float) -> Tensor:
        facts, bonus = self.tables.facts, torch.zeros(())
        if facts.positions is not None and self.model.has_memory:
            bonus = self.model.shortlist_bonus(state, request, facts.positions[:-1].T[None], weight)
        if "tags_matter" in state and state["tags_matter"].any():
            every_row = torch.arange(len(self.items)).expand(len(request.conditions), -1)
            bonus = bonus + self.model.tag_bonus(state, self.tables, every_row)
        return bonus

    def final_scores(self, state: State, request: Request, depth: int = DEPTH) -> Tensor:
        """[B, items]. The listed items and the `depth` best others are rescored, and the rest come after them."""
        query = self.model.query(state, request.conditions)
        scores = self.first_scores(query, self.ranking)
        if not self.model.has_memory:
            return scores
        scores = functional.pad(scores + self.shortlist_bonus(state, request, 1.0), (0, 1))  # for the listed padding
        rows = scores.scatter(1, state["listed"], -torch.inf)[:, :-1].topk(min(depth, len(self.items))).indices
        listed, others = self.model.rescore(state, request, query, self.tables, rows).tensor_split([-rows.shape[1]], 1)
        return (scores - BELOW_THE_RESCORED).scatter_(1, rows, others).scatter_(1, state["listed"], listed)[:, :-1]

    def scores(self, user: int, conditions: NDArray[np.int32]) -> NDArray[np.float32]:
        """[queries, D] conditions to [queries, items] scores, at a moment that is not known."""
        state = self.whole_state(np.array([user]))
        repeated = {name: value.expand(len(conditions), *value.shape[1:]) for name, value in state.items()}
        request = self.histories.untimed_request(conditions, self.model.longest_pause_s)
        return self.final_scores(repeated, request).numpy()

    def ratings(self, user: int, items: Rows, conditions: NDArray[np.int32]) -> NDArray[np.float32]:
        """The rating of each item under its own conditions."""
        assert self.rating
        history, state = self.fold(np.array([user]))
        own = self.rating.at(history.items)
        ratings = np.zeros(len(items), np.float32)
        situations, situation_of = np.unique(conditions, axis=0, return_inverse=True)
        for number, situation in enumerate(situations):
            chosen = situation_of.reshape(-1) == number
            present, rows = self.histories.tensors(situation[None], items[chosen])
            ratings[chosen] = self.model.rate(state, history, own, present, rows, self.rating.at(rows)).numpy()
        return ratings
