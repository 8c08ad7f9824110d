"""Real requests from the training log, for fitting and measuring a plan."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from trainer.data.sampling import Rows, Urn, drop_dimensions
from trainer.scoring import Scorer

MISSING_SENSORS = 0.1


class Requests(NamedTuple):
    users: Rows
    conditions: NDArray[np.int32]


def sample_requests(scorer: Scorer, count: int) -> Requests:
    """Light users are drawn more often than their share of events, since a new install is one."""
    histories = scorer.histories
    events = Urn(histories.event_counts[histories.log.user] ** -0.7, histories.rng).draw(count)
    conditions = drop_dimensions(histories.log.conditions[events], MISSING_SENSORS, histories.rng)
    return Requests(histories.log.user[events], conditions)


def query_vectors(scorer: Scorer, requests: Requests) -> Tensor:
    batches = list(scorer.histories.batches(requests.users))
    vectors = [
        scorer.model.query(scorer.fold(requests.users[batch])[1], *scorer.histories.tensors(requests.conditions[batch]))
        for batch in batches
    ]
    return torch.cat(vectors)[np.argsort(np.concatenate(batches))]


def own_items(scorer: Scorer, user: int) -> Tensor:
    histories = scorer.histories
    return torch.from_numpy(histories.pair_item[histories.pair_start[user] : histories.pair_start[user + 1]])
