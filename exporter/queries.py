"""Requests like real ones, from the training log, for fitting and measuring a plan and for checking a bundle."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from runtime.bundle.timing import week_slot
from runtime.limits import STATE_EVENTS
from trainer.contract import Request, State
from trainer.data.histories import Spans
from trainer.data.sampling import Rows, Sampler, drop_dimensions
from trainer.scoring import Scorer

MISSING_SENSORS = 0.1
NEW_INSTALLS, NEW_INSTALL_EVENTS = 0.4, 32  # they lean on a shortlist most
SENSED_POSITIONS = 0.25
BATCH = 32


class Requests(NamedTuple):
    """Each comes after its user's latest event."""

    users: Rows
    conditions: NDArray[np.int32]
    pause_s: NDArray[np.float64]  # NaN where the time is not known
    local_s: NDArray[np.float64]
    time_s: NDArray[np.float64]


def sample_requests(scorer: Scorer, count: int) -> Requests:
    """Light users are drawn more often than their share of events, since a new install is one."""
    histories, log = scorer.histories, scorer.histories.log
    events = Sampler(histories.event_counts[log.user] ** -0.7, histories.rng).draw(count)
    conditions = drop_dimensions(log.conditions[events], MISSING_SENSORS, histories.rng)
    last = histories.event_start[log.user[events] + 1] - 1
    pause_s = histories.gaps_s[events].astype(np.float64)
    time_s = log.time_s[last] + pause_s
    return Requests(log.user[events], conditions, pause_s, time_s + log.offset_s[last], time_s)


def as_asked(scorer: Scorer, requests: Requests, chosen: Rows) -> Request:
    slots = np.nan_to_num(week_slot(requests.local_s[chosen])).astype(int)
    longest_s = scorer.model.longest_pause_s
    return scorer.histories.request(requests.conditions[chosen], requests.pause_s[chosen], slots, longest_s)


def query_vectors(scorer: Scorer, requests: Requests) -> Tensor:
    batches = list(scorer.histories.batches(requests.users))
    vectors = [
        scorer.model.query(scorer.fold(requests.users[batch])[1], *scorer.histories.tensors(requests.conditions[batch]))
        for batch in batches
    ]
    return torch.cat(vectors)[np.argsort(np.concatenate(batches))]


def varied(
    scorer: Scorer, requests: Requests, *, with_positions: bool
) -> Iterator[tuple[State, Request, list[Tensor]]]:
    """Batches, with each user's own items. Some histories are a new install's, and some requests have a position."""
    histories, rng = scorer.histories, scorer.histories.rng
    lengths = np.minimum(histories.event_counts[requests.users], STATE_EVENTS)
    short = np.minimum(lengths, (NEW_INSTALL_EVENTS ** rng.random(len(lengths))).astype(int) - 1)
    lengths = np.where(rng.random(len(lengths)) < NEW_INSTALLS, short, lengths)
    for batch in np.array_split(np.argsort(lengths, kind="stable"), -(-len(lengths) // BATCH)):
        spans = Spans.ending_at(histories.event_start[requests.users[batch] + 1], lengths[batch])
        request = as_asked(scorer, requests, batch)
        if with_positions and scorer.tables.positions is not None:
            places = scorer.tables.positions[rng.choice(histories.log.item, len(batch)).astype(np.int64)]
            senses = torch.from_numpy(rng.random(len(batch)) < SENSED_POSITIONS) & places.any(1)
            request.position[senses] = places[senses]
        own = histories.tensors(histories.log.item[spans.rows])[0].split(spans.lengths.tolist())
        yield scorer.whole_state(requests.users[batch], spans), request, list(own)


def own_items(scorer: Scorer, user: int) -> Tensor:
    histories = scorer.histories
    return torch.from_numpy(histories.pair_item[histories.pair_start[user] : histories.pair_start[user + 1]])
