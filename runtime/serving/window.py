"""A user's latest events in a bundle's own numbers."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from runtime.bundle.opened import Bundle
from runtime.bundle.timing import week_slot
from runtime.personal.events import FEEDBACK, Event

Rows = NDArray[np.int64]

# The lines of a Window's table. A line for each dimension's conditions follows them.
ROW, RATING, USES, TOLD, TIME_S, WEEK_SLOT, CONDITIONS = range(7)


class Window(NamedTuple):
    """Items that the bundle lacks are *strangers*, numbered after its unknown row in the order of their IDs."""

    table: NDArray[np.float64]  # a column per event, oldest first
    strangers: tuple[str, ...] = ()
    added: tuple[str, ...] = ()  # the strangers that this device offers, with or without events
    total: int = 0  # of all the events so far, those that the window has dropped included

    @classmethod
    def empty(cls, bundle: Bundle, added: tuple[str, ...]) -> "Window":
        return cls(np.zeros((CONDITIONS + len(bundle.context.dimensions), 0)), added, added)

    @property
    def rows(self) -> Rows:
        rows: Rows = self.table[ROW].astype(np.int64)
        return rows

    def then(self, events: Sequence[Event], bundle: Bundle) -> "Window":
        """With these events after its own, and no longer than the bundle's window."""
        row_of, history = bundle.catalogue.row, self
        rows = [row_of[event.item] for event in events]
        if -1 in rows:
            if lacking := {event.item for event in events if row_of[event.item] < 0}.difference(self.strangers):
                history = self._with_strangers(lacking, bundle.unknown)
            numbers = history.numbers(bundle.unknown)
            rows = [numbers.get(event.item, row) for event, row in zip(events, rows, strict=True)]
        columns, encoded = [], {}
        for event, row in zip(events, rows, strict=False):
            situation = id(event.labels)  # stored events of one situation share their mapping
            if situation not in encoded:
                encoded[situation] = bundle.context.encode(event.labels)
            rating = math.nan if event.rating is None else event.rating_on(bundle.scale)
            outcome = rating, max(event.uses, 1), event.kind == FEEDBACK
            columns.append((row, *outcome, *_when(event, bundle), *encoded[situation]))
        if not columns:
            return self
        table = np.concatenate((history.table, np.array(columns, np.float64).T), 1)
        return Window(table[:, -bundle.window :], history.strangers, self.added, self.total + len(columns))

    def numbers(self, unknown: int) -> dict[str, int]:
        """Stranger -> its number."""
        return {item: number for number, item in enumerate(self.strangers, unknown + 1)}

    def added_rows(self, unknown: int) -> Rows:
        if len(self.added) == len(self.strangers):
            return np.arange(unknown + 1, unknown + 1 + len(self.added), dtype=np.int64)
        return np.array(list(map(self.numbers(unknown).__getitem__, self.added)), np.int64)

    def take(self, events: Any) -> "Window":
        table = self.table[:, events]
        return self._replace(table=table, total=self.total - self.table.shape[1] + table.shape[1])

    def feed(self, bundle: Bundle) -> dict[str, Any]:
        """The graphs' history inputs. An empty history is one event with no uses."""
        table = self.table
        if self.strangers and not bundle.ranks_strangers:
            table = table[:, table[ROW] < bundle.unknown]
        if not table.shape[1]:
            table = np.zeros((len(table), 1))
        rows = table[ROW : ROW + 1].astype(np.int64)
        if self.added and bundle.ranks_strangers:
            own = _distinct(np.concatenate((rows[0], self.added_rows(bundle.unknown))))
        else:
            own = _distinct(rows[0])
        figures = table[RATING : TIME_S + 1, None].astype(np.float32)
        inputs = {
            "own_items": own[None],
            "slots": own.searchsorted(rows),
            "event_conditions": table[None, CONDITIONS:].astype(np.int32, order="C"),
            "ratings": figures[0],
            "uses": figures[1],
            "told": figures[2],
        }
        if bundle.is_timed:
            gaps_s, times_s = figures[3], table[TIME_S]
            gaps_s[0, 0], gaps_s[0, 1:] = np.nan, times_s[1:] - times_s[:-1]
            inputs["gaps_s"], inputs["week_slots"] = gaps_s, table[WEEK_SLOT : WEEK_SLOT + 1].astype(np.int64)
        return inputs

    def _with_strangers(self, new: set[str], unknown: int) -> "Window":
        table = self.table.copy()
        events = np.flatnonzero(table[ROW] > unknown)
        items = [self.strangers[place] for place in (self.rows[events] - unknown - 1).tolist()]
        history = Window(table, tuple(sorted(new.union(items, self.added))), self.added)
        table[ROW, events] = list(map(history.numbers(unknown).__getitem__, items))
        return history


def _when(event: Event, bundle: Bundle) -> tuple[float, float]:
    if event.time_s is None:
        return math.nan, 0
    offset_s = bundle.context.offset_s(event.time_s) if event.offset_s is None else event.offset_s
    return event.time_s, week_slot(event.time_s + offset_s)


def _distinct(rows: Rows) -> Rows:
    """np.unique takes several times as long on a short history."""
    rising = rows.copy()
    rising.sort()
    is_first = np.empty(len(rising), bool)
    is_first[0] = True
    np.not_equal(rising[1:], rising[:-1], is_first[1:])
    return rising[is_first]
