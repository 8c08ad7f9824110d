"""Weighted counts of one user's items. Each weighs an event by how like the present its moment was.

Shapes: E events, M own items, D dimensions, and F counts, which are the heads and then one for each dimension.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from runtime.context.clock import DAY_S
from trainer.contract import History
from trainer.recipes.default.timeline import Timeline, log_pause, week_table
from trainer.recipes.signals import signals
from trainer.rows import add_rows, between, sum_of_later

COMPARED_EVENTS = 384
LONGEST_PAUSE_S = 30 * DAY_S
FLOOR = 0.02  # of every count
PASSED_OVER, NOT_MET = -40.0, -1e4
TREND_PULL, TREND_FROM = 1.25, -0.3  # the latter is a log count that takes two uses


class Head(NamedTuple):
    """An event's log weight falls by each figure times how unlike the present it is in that."""

    start: float  # the weight of the count's log, before any learning
    days: float = 0  # for each day of its age
    events: float = 0  # for each event since
    hour: float = 0  # times 1 − the cosine of the time of day between them
    week: float = 0
    weekend: float = 0
    pause: float = 0  # times the square of the log ratio of the pauses before them
    previous: float = 0  # if it did not follow the item that is now the last
    before_previous: float = 0


LATELY, USUALLY = Head(0, hour=60, days=0.35), Head(0, hour=60, days=0.01)
HEADS = (
    LATELY,
    USUALLY,
    Head(0.05, days=0.005),
    Head(0.1, days=0.25),
    Head(0.05, days=30),
    Head(0, events=9),
    Head(0, events=0.5),
    Head(0.1, events=0.04),
    Head(0.15, hour=8, days=0.01),
    Head(0.7, hour=60, days=0.8),
    Head(0.3, hour=60, weekend=1, days=0.1),
    Head(0.05, hour=3, week=4),
    Head(0.05, previous=6, days=0.02),
    Head(0.1, previous=6, pause=0.3, events=0.02),
    Head(0.05, previous=4, before_previous=4),
    Head(0.1, pause=0.5, events=0.003),
)
OF_A_DIMENSION, OTHER_LABEL = Head(0.05, events=0.002), -8.0

_WEEK = week_table()[:, [1, 2, 5, 6, 7]].contiguous()
# For each column of a moment: its sense, its share of a squared difference, and the most that the square can be.
_COLUMNS = (
    *[("hour", 0.5, 4.0)] * 2,
    *[("week", 0.5, 4.0)] * 2,
    ("weekend", 1.0, 1.0),
    ("pause", 1.0, 1e4),
    ("previous", 1.0, 1.0),
    ("before_previous", 1.0, 1.0),
)
_CAPS = torch.tensor([cap for _, _, cap in _COLUMNS])
_OF_UNLIKENESS = torch.tensor([[-share * getattr(head, sense) for head in HEADS] for sense, share, _ in _COLUMNS])


def _of_age(*heads: Head) -> Tensor:
    """[3, heads] of an event's age in seconds, the events since, and its own log weight."""
    return torch.tensor([[-head.days / DAY_S, -head.events, 1] for head in heads]).T.contiguous()


class Present(NamedTuple):
    moment: Tensor  # [1, columns]
    conditions: Tensor  # [1, D]
    pause_s: Tensor  # [1, 1]

    @classmethod
    def of(cls, week_slot: Tensor, pause_s: Tensor, last_two: Tensor, conditions: Tensor) -> "Present":
        return cls(torch.cat([_WEEK[week_slot].squeeze(0), log_pause(pause_s), last_two], 1), conditions, pause_s)


class ComparedEvents(NamedTuple):
    """The latest events before some moment."""

    moments: Tensor  # [E, columns]
    conditions: Tensor  # [E, D]
    slots: Tensor  # [E, 1]
    of_heads: Tensor  # [E, heads] log weights as of the last event
    of_dimensions: Tensor  # [E, 1]

    def log_counts(self, present: Present, floors: Tensor) -> Tensor:
        """[M, F], like `floors`. A dimension that is not sensed now counts every event."""
        unlikeness = torch.minimum((self.moments - present.moment).square(), _CAPS)
        of_heads = torch.addmm(self.of_heads + present.pause_s @ _of_age(*HEADS)[:1], unlikeness, _OF_UNLIKENESS)
        if_other = (present.conditions > torch.tensor(0, dtype=torch.int32)).float() * OTHER_LABEL
        of_dimensions = (1 - (self.conditions == present.conditions).float()) * if_other + self.of_dimensions
        return add_rows(floors, self.slots, torch.cat([of_heads, of_dimensions], 1).clamp(min=-30).exp()).log()


class PaddedHistory(NamedTuple):
    """A history after one blank event, so that even its first event has some before it."""

    moments: Tensor
    conditions: Tensor
    slots: Tensor
    steps: Tensor  # [2, E] the seconds since the event before, and 1
    log_weights: Tensor  # [1, E]
    liked: Tensor  # [E, 1]
    last_two: Tensor  # [1, 2] the items that the next event will follow

    @classmethod
    def of(cls, history: History) -> "PaddedHistory":
        line, event = Timeline.of(history, LONGEST_PAUSE_S), signals(history.ratings, history.uses, None)
        items = functional.pad((history.slots.float() + 1) * line.present, (2, 0))
        others = torch.cat([log_pause(line.gap_s), items[..., 1:-1], items[..., :-2]], 0).transpose(0, 1)
        log_weights = history.uses.clamp(min=1).log() + (1 - event.liked) * PASSED_OVER
        moments = torch.cat([_WEEK[history.week_slots].squeeze(0), others], 1)
        return cls(
            functional.pad(moments, (0, 0, 1, 0)),
            functional.pad(history.conditions.squeeze(0).transpose(0, 1), (0, 0, 1, 0)),
            functional.pad(history.slots, (1, 0)).transpose(0, 1),
            functional.pad(torch.cat([line.gap_s, line.present], 0), (1, 0)),
            functional.pad(log_weights, (1, 0), value=PASSED_OVER),
            functional.pad(event.liked, (1, 0)).transpose(0, 1),
            torch.cat([items[..., -1:], items[..., -2:-1]], 1),
        )

    def before(self, stop: Tensor, blank: Tensor) -> tuple[ComparedEvents, Tensor]:
        """Those before the place `stop`, and how many of them liked each item: [M, 1], like the zeros in `blank`."""
        start = torch.maximum(stop - torch.tensor(COMPARED_EVENTS), torch.tensor(0))
        moments, conditions, slots, liked = (
            between(part, start, stop, 0) for part in (self.moments, self.conditions, self.slots, self.liked)
        )
        steps, log_weights = (between(part, start, stop, 1) for part in (self.steps, self.log_weights))
        ages = torch.cat([sum_of_later(steps), log_weights], 0).transpose(0, 1)
        recent = ComparedEvents(moments, conditions, slots, ages @ _of_age(*HEADS), ages @ _of_age(OF_A_DIMENSION))
        return recent, add_rows(blank, slots, liked)

    def at(self, place: Tensor) -> Present:
        pause_s = self.steps.gather(1, place.unsqueeze(0))
        return Present(self.moments[place], self.conditions[place], pause_s)


def trend(log_counts: Tensor, unmet: Tensor) -> Tensor:
    """[1, M] how far an item's share of this hour has risen lately. `unmet` is NOT_MET for an item without likes.

    Weights learned in steady weeks trust long counts, which a new habit lacks. This fixed term makes up for them.
    """
    pair = log_counts.narrow(1, 0, 2).transpose(0, 1) + unmet
    rise = (torch.tensor([[TREND_PULL, -TREND_PULL]]) @ pair.log_softmax(1)).clamp(min=0)
    is_repeated = ((pair.narrow(0, 0, 1) - TREND_FROM) * 5).clamp(min=0, max=1)
    return rise * is_repeated


def starting_weights(conditions: Tensor) -> Tensor:
    """[1, F] from any [1, D] conditions."""
    return torch.cat([torch.tensor([[head.start for head in HEADS]]), conditions.float() * 0 + OF_A_DIMENSION.start], 1)
