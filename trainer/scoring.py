"""A model's exact answers in torch: what evaluation scores, and what a bundle is checked against."""

import numpy as np
import torch
from numpy.typing import NDArray

from trainer.checkpoint import Checkpoint
from trainer.contract import History, Items, State
from trainer.data.histories import Histories
from trainer.data.log import Log
from trainer.data.sampling import Rows

BLOCK_SCORES = 2**18  # a network's hidden layers are this many times their width


class Scorer:
    """`history` gives each user's events, and shares its numbering with the training log.

    `tags` is as for `Model.ranking_items`; by default the items are the training log's.
    """

    def __init__(self, checkpoint: Checkpoint, history: Log, tags: list[list[int]] | None = None) -> None:
        self.model = checkpoint.model
        self.histories = Histories(history)
        tags = tags or checkpoint.item_tags(checkpoint.log.items, {})
        self.ranking = self.model.ranking_items(tags)
        self.rating = self.model.rating_items(len(tags) + 1)  # the last row is an unknown item's
        self.user_rows = self.model.user_rows()
        self.mean_row = torch.zeros(0)
        if self.user_rows is not None:
            trained = torch.from_numpy(np.bincount(checkpoint.log.user, minlength=len(self.user_rows)) > 0)
            self.mean_row = self.user_rows[trained].mean(0)
            self.user_rows = torch.where(trained[:, None], self.user_rows, self.mean_row)

    def fold(self, users: Rows) -> tuple[History, State]:
        history = self.histories.history(users)
        rows = torch.zeros(len(users), 0) if self.user_rows is None else self.user_rows[torch.from_numpy(users)]
        return history, self.model.fold(history, self.ranking.at(history.items), rows)

    def network_scores(self, queries: torch.Tensor, items: Items) -> torch.Tensor:
        block = max(BLOCK_SCORES // len(queries), 1)
        blocks = zip(items.vector.split(block), items.bias.split(block), strict=True)
        return torch.cat([self.model.score(queries, Items(*rows)) for rows in blocks], 1)

    def scores(self, user: int, conditions: NDArray[np.int32]) -> NDArray[np.float32]:
        """[queries, D] conditions to [queries, items] ranking scores."""
        history, state = self.fold(np.array([user]))
        (situations,) = self.histories.tensors(conditions)
        repeated = {name: value.expand(len(conditions), *value.shape[1:]) for name, value in state.items()}
        queries = self.model.query(repeated, situations)
        scores = self.network_scores(queries, self.ranking)
        if self.model.has_memory and self.histories.event_counts[user]:
            memory = self.model.fold_memory(history, self.ranking.at(history.items), state)
            for row, (situation, query) in enumerate(zip(situations.split(1), queries.split(1), strict=True)):
                scores[row, history.items[0]] = self.model.remember(memory, situation, query)
        return scores.numpy()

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
