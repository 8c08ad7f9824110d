"""What the model is shown of the moment before an event: mostly the truth, and sometimes what devices go through."""

import numpy as np
import torch

from runtime.limits import STATE_EVENTS
from trainer.contract import History, Request
from trainer.data.histories import Histories, Spans
from trainer.data.sampling import Rows, drop_dimensions, ragged_range

AROUND_EVENTS = 1_024
MISSING_SENSORS = 0.075
NEW_INSTALLS, NEW_INSTALL_EVENTS = 0.1, 100  # this share of the histories is cut to at most so many events
UNTIMED_NEW_INSTALLS = 0.3  # without times, no history is short for being at its start
RETURNS, RETURN_WITHIN_EVENTS = 0.05, 40  # these are asked after an absence, or with a wrong clock
WHIMS, MOST_WHIMS = 0.5, 6  # of the returns, this share left off with a few items that they never use again
WITHOUT_READINGS = 0.05  # these come from a device that senses nothing but its clock
PLANTED_HABITS, HABIT_USES = 0.04, (4, 64)
FEW_HABITS = 0.02  # a log needs planted habits if a smaller share of its events is part of one


class Moments:
    def __init__(self, histories: Histories, longest_pause_s: float) -> None:
        self._histories, self._rng, self._longest_pause_s = histories, histories.rng, longest_pause_s
        self._is_timed = longest_pause_s > 0
        self._lacks_habits = (histories.pair_events[histories.event_pair] >= HABIT_USES[0]).mean() < FEW_HABITS

    def lengths(self, events: Rows) -> Rows:
        """Of each event's history. With times it is what came before; without, the user's other events."""
        histories = self._histories
        if self._is_timed:
            lengths = np.minimum(histories.earlier_events[events], STATE_EVENTS)
        else:
            lengths = np.minimum(histories.event_counts[histories.log.user[events]] - 1, AROUND_EVENTS)
        short = (NEW_INSTALL_EVENTS ** self._rng.random(len(events))).astype(int)
        is_cut = self._some(events, NEW_INSTALLS if self._is_timed else UNTIMED_NEW_INSTALLS)
        return np.where(is_cut, np.minimum(lengths, short), lengths)

    def before(self, events: Rows, lengths: Rows) -> tuple[History, Request]:
        histories = self._histories
        sensed = drop_dimensions(histories.log.conditions[events], MISSING_SENSORS, self._rng)
        if not self._is_timed:
            spans = histories.around(events, lengths + 1)
            return self._history(spans, spans.rows, events), histories.untimed_request(sensed)

        returns, senseless = self._some(events, RETURNS), self._some(events, WITHOUT_READINGS)
        missed = returns * np.minimum(self._rng.integers(RETURN_WITHIN_EVENTS, size=len(events)), lengths // 2)
        spans = Spans.ending_at(events - missed, lengths - missed)
        history = self._history(spans, self._with_whims(spans, returns & self._some(events, WHIMS)), events)
        history.conditions[torch.from_numpy(senseless)] = 0
        sensed[senseless | (returns & self._some(events, 0.5))] = 0
        pause_s = np.where(returns | (lengths == 0), np.nan, histories.gaps_s[events])
        return history, histories.request(sensed, pause_s, histories.week_slots[events], self._longest_pause_s)

    def _some(self, events: Rows, share: float) -> np.ndarray:
        return self._rng.random(len(events)) < share

    def _with_whims(self, spans: Spans, has_whims: np.ndarray) -> Rows:
        """The rows that give each event its item: its own, or for a whim any row of the log."""
        whims = np.minimum(has_whims * self._rng.integers(1, MOST_WHIMS + 1, len(has_whims)), spans.lengths // 4)
        owner, offset = ragged_range(spans.lengths)
        anywhere = self._rng.integers(len(self._histories.log), size=len(owner))
        return np.where(offset >= (spans.lengths - whims)[owner], anywhere, spans.rows)

    def _history(self, spans: Spans, chosen_in: Rows, events: Rows) -> History:
        """A log without habits cannot teach that fifty uses make one, so some histories get uses of the chosen item."""
        histories, rng = self._histories, self._rng
        if not self._lacks_habits:
            return histories.history(spans, chosen_in=chosen_in)
        fewest, most = HABIT_USES
        added = (fewest * (most / fewest) ** rng.random(len(events))).astype(int) * self._some(events, PLANTED_HABITS)
        (owner, offset), (planter, _) = ragged_range(spans.lengths), ragged_range(added)
        users = histories.log.user[events[planter]]
        occasions = histories.event_start[users] + rng.integers(histories.event_counts[users])
        order = np.argsort(np.append(owner + offset / spans.lengths[owner], planter + rng.random(len(planter))))
        mixed = Spans(np.append(spans.rows, occasions)[order], spans.lengths + added)
        return histories.history(mixed, chosen_in=np.append(chosen_in, events[planter])[order])
