"""Weighted counts of each own item's events. Each head weighs an event by how like the present its moment was."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from runtime.context.clock import DAY_S
from trainer.contract import History, Request, Shape, State
from trainer.recipes.default.timeline import Timeline, log_pause, week_table
from trainer.recipes.signals import signals
from trainer.rows import add_rows, affine, as_row, for_each

COMPARED_EVENTS = 512  # only the latest events are compared with the present, to bound a call's cost
PASSED_OVER = -40.0
OUTCOMES = 4  # level, not liked, log uses, and whether the event is to be passed over
GAIN = 8.0  # an event that is just like the present counts as this many


class HeadStart(NamedTuple):
    """Where a head starts. An event's log weight falls by each figure times how unlike the present it is in that."""

    context: float = 0.01  # for each dimension that differs
    days: float = 0.002  # for each day of its age
    events: float = 0.0005  # for each event since
    hour: float = 0.01  # times 1 − the cosine of the time of day between them
    half_day: float = 0.01
    week: float = 0.01
    weekend: float = 0.01
    pause: float = 0.003  # times the square of the log ratio of the pauses before them
    previous: float = 0.02  # if it did not follow the item that is now the last
    before_previous: float = 0.02


UNTIMED_HEADS = (HeadStart(context=0.3), HeadStart(context=1.0), HeadStart(context=2.5))
TIMED_HEADS = (
    HeadStart(days=0.03),
    HeadStart(days=0.5),
    HeadStart(days=40),
    HeadStart(events=0.3),
    HeadStart(events=0.02),
    HeadStart(hour=4, half_day=1, days=0.01),
    HeadStart(hour=15, weekend=1.5, days=0.08),
    HeadStart(hour=3, week=4),
    HeadStart(previous=6),
    HeadStart(previous=6, events=0.03, pause=0.1),
    HeadStart(previous=4, before_previous=4),
    HeadStart(pause=0.5, events=0.003),
    HeadStart(context=0.7, days=0.02),
)
TIME_SENSES = HeadStart._fields[1:]


class EventTerms(NamedTuple):
    """The latest COMPARED_EVENTS, as the heads read them. No parameter has been applied."""

    slots: Tensor  # [B, E, 1]
    conditions: Tensor  # [B, E, D]
    terms: Tensor  # [B, E, terms]: those of its time, to be multiplied by the present's, and then its OUTCOMES


class Heads(nn.Module):
    week: Tensor
    start: Tensor
    terms: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        heads = TIMED_HEADS if shape.timed else UNTIMED_HEADS
        self.count = len(heads)
        self.register_buffer("start", torch.tensor(heads).T, persistent=False)
        self.register_buffer("week", week_table(), persistent=False)
        self.register_buffer("terms", _terms(), persistent=False)
        # All are changes to the start, so that the penalty pulls a small log's heads back to it.
        self.dimensions = nn.Parameter(torch.zeros(shape.dimensions, self.count))
        self.senses = nn.Parameter(torch.zeros(len(TIME_SENSES), self.count))
        self.outcomes = nn.Parameter(torch.zeros(3, self.count))
        self.gain = nn.Parameter(torch.zeros(self.count))

    def events(self, history: History, timeline: Timeline | None) -> EventTerms:
        event = signals(history.ratings, history.uses, self.shape.scale)
        passed_over = 1 - event.present + event.disliked * history.told
        outcomes = [event.level, 1 - event.liked, history.uses.clamp(min=1).log(), passed_over]
        conditions = history.conditions[..., -COMPARED_EVENTS:].transpose(1, 2)
        terms = _columns([*(self._times(history, timeline) if timeline else ()), *outcomes])
        if timeline:
            terms = torch.cat([self.week[history.week_slots[..., -COMPARED_EVENTS:]], terms], -1)
        return EventTerms(history.slots[..., -COMPARED_EVENTS:].unsqueeze(-1), conditions, terms)

    def _times(self, history: History, timeline: Timeline) -> list[Tensor]:
        item = (history.slots.float() + 1) * timeline.present
        earlier = functional.pad(item, (2, 0))
        previous, before_previous = earlier[..., 1:-1], earlier[..., :-2]
        pause, ones = log_pause(timeline.gap_s), timeline.present
        return [
            torch.where(previous == item[..., -1:], 0.0, -1.0),
            torch.where(before_previous == previous[..., -1:], 0.0, -1.0),
            pause.square(),
            timeline.age_s,
            timeline.events_ago,
            pause,
            ones,
            ones,
        ]

    def moment(self, request: Request) -> Tensor:
        """[B, terms], the present's side of `EventTerms.terms`. Sequences count only where the request follows on."""
        follows_on = self.week[:, :1]
        of_slots = functional.pad(torch.cat([self.week, follows_on, follows_on], 1), (0, 3), value=1)
        pause = log_pause(request.pause_s)
        of_pause = [pause, pause.square(), request.pause_s]
        return torch.cat(
            [of_slots[request.week_slot].squeeze(1), *of_pause, for_each(pause, self.week.new_ones(OUTCOMES))], -1
        )

    def _context_weights(self) -> Tensor:
        return self.start[0] * (2 * self.dimensions).exp()

    def forward(self, state: State, conditions: Tensor, moment: Tensor, ones: Tensor) -> Tensor:
        """[B, C, heads], like `ones`: the log of 1 + each weighted count. The state holds the EventTerms."""
        terms = state["event_terms"]
        weights = torch.cat([self.outcomes, self.outcomes.new_full((1, self.count), PASSED_OVER)])
        if self.shape.timed:
            terms = terms * as_row(moment, ones)
            weights = torch.cat([self.terms @ (self.start[1:] * (2 * self.senses).exp()), weights])
        if_all_differ = 2 * self.gain + math.log(GAIN) - self._context_weights().sum(0)
        log_weights = affine(if_all_differ, terms, weights)
        if self.shape.dimensions:
            agrees = (state["event_conditions"] == as_row(conditions, ones)).float()
            log_weights = affine(log_weights, agrees, self._context_weights())
        return add_rows(ones, state["event_slots"], log_weights.clamp(min=-30, max=30).exp()).log()


def _columns(values: list[Tensor]) -> Tensor:
    return torch.stack(values, 1)[..., -COMPARED_EVENTS:].transpose(1, 2)


def _terms() -> Tensor:
    """[terms, senses]: each sense of unlikeness, negated, as a sum of products of an event's term and the present's."""
    waves = {"hour": 1, "half_day": 1, "week": 1}
    terms: list[Mapping[str, float]] = [
        dict.fromkeys(waves, -1) | {"weekend": -0.5},  # both times are known
        *({sense: 1} for sense in waves for _ in ("cos", "sin")),
        {"weekend": 0.5},
        {"previous": 1},
        {"before_previous": 1},
        {"pause": -1},  # the square of a difference, multiplied out
        {"days": -1 / DAY_S},  # the age at the last event
        {"events": -1},
        {"pause": 2},
        {"pause": -1},
        {"days": -1 / DAY_S},  # the pause since
    ]
    return torch.tensor([[float(term.get(sense, 0)) for sense in TIME_SENSES] for term in terms])
