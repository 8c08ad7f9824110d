"""Where a trained model ranks each event of a replay."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from trainer.checkpoint import Checkpoint
from trainer.contract import Items, State
from trainer.data.catalogue import ItemFacts
from trainer.data.sampling import Rows
from trainer.evaluation.metrics import Values
from trainer.evaluation.replay import Replay
from trainer.evaluation.systems import BLOCK_SCORES
from trainer.scoring import Scorer

MOST_IN_A_BATCH = 256


class ReplayedModel:
    """An item that training never saw is listed only for a user who has met it."""

    def __init__(self, checkpoint: Checkpoint, replay: Replay) -> None:
        self.replay, self.dimensions = replay, len(checkpoint.log.dimensions)
        log = replay.histories.log
        catalogue = {item: checkpoint.catalogue.get(item, ItemFacts()) for item in log.items}
        self.scorer = scorer = Scorer(checkpoint, log if self.dimensions else log.without_context(), catalogue)
        self.is_untrained = torch.arange(len(log.items)) >= replay.trained_items
        if scorer.model.has_memory:  # or they would take the trained items' places on the shortlist
            scorer.ranking = Items(
                scorer.ranking.vector, scorer.ranking.bias.masked_fill(self.is_untrained, -torch.inf)
            )

    def ranks(self, events: Rows, situations: NDArray[np.int32], k: int) -> Values:
        """[S, events] ranks, from [S, events, D] conditions. A rank counts from 1, and is infinite past k."""
        scorer, histories, log = self.scorer, self.replay.histories, self.replay.log
        ranks = np.full(situations.shape[:2], np.inf)
        for batch in self.replay.batches(events, int(np.clip(BLOCK_SCORES // len(log.items), 1, MOST_IN_A_BATCH))):
            state = scorer.whole_state(log.user[batch.events].astype(np.int64), batch.before)
            left_out = self._unlisted(state, len(batch.events))
            left_out[tuple(histories.tensors(*batch.disliked))] = True
            (chosen,) = histories.tensors(log.item[batch.events, None])
            when = histories.gaps_s[batch.events], histories.week_slots[batch.events]
            for conditions, found in zip(situations[:, batch.places, : self.dimensions], ranks, strict=True):
                request = histories.request(conditions, *when, scorer.model.longest_pause_s)
                scores = scorer.final_scores(state, request).masked_fill(left_out, -torch.inf)
                best = scores.topk(min(k, len(log.items)))
                is_hit, place = ((best.indices == chosen) & (best.values > -torch.inf)).max(1)
                found[batch.places] = np.where(is_hit.numpy(), place.numpy() + 1, np.inf)
        return ranks

    def _unlisted(self, state: State, requests: int) -> Tensor:
        """[B, items]: the untrained items that are not the user's own."""
        is_listed = torch.zeros(requests, len(self.is_untrained) + 1, dtype=torch.bool)  # the last is for padding
        if self.scorer.model.has_memory:
            is_listed.scatter_(1, state["listed"], True)
        return self.is_untrained & ~is_listed[:, :-1]
