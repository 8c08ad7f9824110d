"""The weights of the counts, learned with one Adagrad step for each event.

They must be a function of the stored events, at a cost that does not grow with those. So two learners take turns:
each starts afresh every 2 × TURN_EVENTS, and the older one answers. Any process can then replay what matters.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from trainer.recipes.no_log.counts import COMPARED_EVENTS, NOT_MET, PaddedHistory, trend
from trainer.rows import between, stepping

TURN_EVENTS = 256
KEPT_STEPS = 32  # so that an explanation can take a recent event back without a whole replay
STATE_EVENTS = 2 * TURN_EVENTS + COMPARED_EVENTS + 128
RATE, CAUTION = 0.12, 10.0  # the latter starts off each sum of squared gradients
PARTS = 4  # of a step's row, F wide each: both learners' changes to the starting weights, then their sums of squares

_CYCLE = torch.tensor(2 * TURN_EVENTS)
_CARRIED_ON = torch.ones(2 * TURN_EVENTS, PARTS, 1)
_CARRIED_ON[0, 0::2] = _CARRIED_ON[TURN_EVENTS, 1::2] = 0
_OLDER = (torch.arange(2 * TURN_EVENTS) < TURN_EVENTS).long()


class EventCounts(NamedTuple):
    """[1] each."""

    learnt: Tensor  # that the weights already rest on
    total: Tensor
    held: Tensor  # the latest, which the history holds


def learn(events: PaddedHistory, start: Tensor, floors: Tensor, steps: Tensor, event_counts: EventCounts) -> Tensor:
    """`steps`, [kept, PARTS × F], with a row for each event learned since."""
    learnt, total, held = event_counts
    latest = torch.maximum(total - torch.tensor(1), torch.tensor(0))
    first = torch.maximum(learnt, latest - latest % torch.tensor(TURN_EVENTS) - torch.tensor(TURN_EVENTS))
    first_place, blank = first - total + held + torch.tensor(1), floors.narrow(1, 0, 1) * 0

    def step(turn: Tensor, earlier: Tensor) -> Tensor:
        place = first_place + turn
        learners = _last(earlier) * _CARRIED_ON[(first + turn) % _CYCLE].squeeze(0)
        changes, squares = learners.narrow(0, 0, 2), learners.narrow(0, 2, 2)
        recent, likes = events.before(place, blank)
        figures, chosen = recent.log_counts(events.at(place), floors), events.slots[place].squeeze(0)
        met = likes.clamp(max=1)
        unmet = (1 - met).transpose(0, 1) * NOT_MET
        chances = functional.linear(start + changes, figures, unmet + trend(figures, unmet)).softmax(1)
        gradients = (figures[chosen] - chances @ figures) * (met[chosen] * events.liked[place])
        squares = squares + gradients.square()
        row = torch.cat([changes + RATE * gradients / (squares + CAUTION).sqrt(), squares], 0).flatten(0).unsqueeze(0)
        return between(torch.cat([earlier, row], 0), torch.tensor([-KEPT_STEPS]), torch.tensor([2**31]), 0)

    return stepping(total - first, step, steps)


def weights_after(steps: Tensor, start: Tensor, total: Tensor) -> Tensor:
    """[1, F] the older learner's."""
    return start + _last(steps)[_OLDER[total % _CYCLE]]


def _last(steps: Tensor) -> Tensor:
    return torch.unflatten(steps.select(0, -1), 0, (PARTS, -1))
