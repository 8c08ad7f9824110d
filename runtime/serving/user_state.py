"""One user's history, folded into the state that the ranking graphs take, and the numbers of their items."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from runtime.bundle.catalogue import unit_vector
from runtime.bundle.opened import Bundle
from runtime.bundle.timing import follows_on, steadied, week_slot
from runtime.context import Situation
from runtime.graphs import Moment
from runtime.personal.events import Event
from runtime.results import Named
from runtime.serving.device_items import DeviceItems
from runtime.serving.window import TIME_S, Rows, Window

NO_ROWS: Rows = np.zeros(0, np.int64)


class UserRow(NamedTuple):
    """What a model keeps of one user beside their events."""

    rows: NDArray[np.float32]  # one, or where the model learns on the device, one for each of its latest steps
    learnt_events: int = 0  # how many of the user's events went into it there


class UserState:
    def __init__(self, bundle: Bundle, history: Window, items: DeviceItems, user_row: UserRow | None = None) -> None:
        self.bundle, self.history, self.items, self.user_row = bundle, history, items, user_row
        self.feed = feed = history.feed(bundle) | items.stranger_feed(history)
        feed["user_row"] = user_row.rows if user_row else bundle.mean_user_row
        if bundle.learns_weights:
            feed["learnt_events"] = np.array([user_row.learnt_events if user_row else 0], np.int64)
            feed["all_events"] = np.array([history.total], np.int64)
        fold = bundle.graphs["fold"]
        feed.update(zip(fold.outputs, fold.run(feed), strict=True))
        if bundle.learns_weights:
            self.user_row = UserRow(feed["state.user_row"], history.total)

        # The graphs score the listed items apart, so those must not also be candidates.
        self.listed: Rows = NO_ROWS
        if bundle.manifest["memory"]:
            self.listed = feed["state.listed"][0] if bundle.ranks_strangers else self.met[self.met < bundle.unknown]
        self.listed_rows = self.listed[self.listed < bundle.unknown]
        self._last_s: float = history.table[TIME_S, -1].item() if history.table.shape[1] else math.nan

    @classmethod
    def of(
        cls,
        bundle: Bundle,
        events: Sequence[Event],
        items: DeviceItems,
        trained_row: NDArray[np.float32] | None = None,
        earlier_events: int = 0,
    ) -> Self:
        """`earlier_events` counts those of the user's that come before these."""
        history = Window.empty(bundle, items.added)._replace(total=earlier_events).then(events, bundle)
        return cls(bundle, history, items, None if trained_row is None else UserRow(trained_row[None]))

    def then(self, events: Sequence[Event]) -> Self:
        return type(self)(self.bundle, self.history.then(events, self.bundle), self.items, self.user_row)

    @cached_property
    def met(self) -> Rows:
        """The distinct items of the events, rising."""
        if self.history.added or not self.bundle.ranks_strangers:
            return np.unique(self.history.rows)
        own_items: Rows = self.feed["own_items"][0]
        return own_items if self.history.table.shape[1] else NO_ROWS

    @property
    def row_count(self) -> int:
        """The bundle's rows, its unknown row and the strangers."""
        return self.bundle.unknown + 1 + len(self.history.strangers)

    def is_ranked(self, row: int) -> bool:
        return row < self.bundle.unknown or self.bundle.ranks_strangers

    def row(self, item: str) -> int:
        """-1 for an item that cannot be ranked for this user."""
        row = self.bundle.catalogue.row[item]
        return row if row >= 0 else self.strangers.get(item, -1)

    def rows(self, items: Iterable[str]) -> list[int]:
        if not self.history.strangers:
            return self.bundle.catalogue.rows(items)
        return [row for row in map(self.row, items) if row >= 0]

    def named(self, rows: list[int]) -> Named:
        return self.items.named(rows, self.history.strangers)

    @cached_property
    def strangers(self) -> dict[str, int]:
        """Those that can be ranked, with their numbers."""
        listed = {*self.listed.tolist(), *self.history.added_rows(self.bundle.unknown).tolist()}
        return {item: row for item, row in self.history.numbers(self.bundle.unknown).items() if row in listed}

    @cached_property
    def retired_strangers(self) -> list[int]:
        retired = self.items.retired_strangers
        return [row for item, row in self.strangers.items() if item in retired] if retired else []

    def moment(self, situation: Situation) -> Moment:
        bundle, position = self.bundle, situation.position and unit_vector(situation.position)
        if bundle.is_timed:
            time_s, offset_s = bundle.context.clock(situation)
            if time_s is not None and follows_on(time_s - self._last_s, bundle.longest_pause_s):
                slot, pause_s = int(week_slot(time_s + (offset_s or 0))), max(time_s - self._last_s, 0)
                return Moment(situation.conditions, slot, pause_s if situation.time_s else steadied(pause_s), position)
        return Moment(situation.conditions, 0, bundle.longest_pause_s, position)
