"""Answers for one user: their history is folded into a state once, and each request is then one run of a graph."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from runtime.bundle.catalogue import Mask, Remembered, unit_vector
from runtime.bundle.opened import Bundle
from runtime.bundle.plan import TOP
from runtime.bundle.timing import follows_on, steadied, week_slot
from runtime.context import Situation
from runtime.graphs import BoundRequest, Feed, Moment, Ranked, moment_feed
from runtime.personal.events import Event
from runtime.serving.device_items import DeviceItems
from runtime.serving.window import TIME_S, Rows, Window

CHUNK = 8_192  # candidates in one run, which bounds its memory
RATED_CHUNK = 512
MAX_BOUND, MAX_BOUND_K = 2, 100  # a user's usual requests stay bound
BOUND_BYTES, ARRAY_BYTES = 12_000, 400  # what one holds beside the arrays' contents, most of it inside onnxruntime
NEVER = np.float32(-np.inf)
UNRANKED_SCORE = -1_000.0  # of an added item, where the graphs rank no stranger
DEPLETING_SHARE = 0.25  # of a usual request's candidates: with more of them retired, it has to look deeper

_COUNT = Remembered[int, Rows](lambda count: np.array([count], np.int64), 1_024)
_NO_ROWS: Rows = np.zeros(0, np.int64)


class Choice(NamedTuple):
    """What a request may list."""

    excluded: Sequence[int] = ()
    new_only: bool = False
    seen: Rows = _NO_ROWS  # with `new_only`: what the user met before the events that the ranker holds
    allowed: Mask | None = None  # over the rows, the unknown row and the strangers
    exact: bool = False

    @property
    def is_plain(self) -> bool:
        """Whether `new_only` is all that it asks."""
        return not self.excluded and self.allowed is None and not self.exact and not len(self.seen)


ANY_ITEM, ANY_NEW_ITEM = Choice(), Choice(new_only=True)


class Ranker:
    """Threads may share it."""

    def __init__(
        self, bundle: Bundle, history: Window, items: DeviceItems, user_row: NDArray[np.float32] | None = None
    ) -> None:
        self.bundle, self.history, self.items, self.user_row = bundle, history, items, user_row
        self._inputs = inputs = history.feed(bundle)
        inputs["user_row"] = bundle.mean_user_row if user_row is None else user_row[None]
        fold = bundle.graphs["fold"]
        self._state = state = dict(zip(fold.outputs, fold.run(fold.feed(inputs)), strict=True))
        state["own_items"] = inputs["own_items"]

        # The graphs score the listed items apart, so those must not also be candidates.
        self.met: Rows = inputs["own_items"][0] if inputs["uses"][0, 0] else _NO_ROWS
        self._listed: Rows = state["state.listed"][0] if "state.listed" in state else self.met
        if not bundle.manifest["memory"]:
            self._listed = _NO_ROWS
        self._banned = self._listed[self._listed < bundle.unknown]
        self._offsets = np.zeros((1, len(self._listed)), np.float32) if len(self._listed) else self._no_listed
        if history.added:
            self.met = np.unique(history.rows)
        self._is_depleted = bool(len(items.retired) or items.retired_strangers) and self._withdraw_retired()
        self._last_s: float = history.table[TIME_S, -1].item() if history.table.shape[1] else math.nan
        self._bound: dict[tuple[int, bool, bool], BoundRequest] = {}
        self._has_answered = False  # binding pays off only for a state that is asked again

    @classmethod
    def of(
        cls, bundle: Bundle, events: Sequence[Event], items: DeviceItems, user_row: NDArray[np.float32] | None = None
    ) -> "Ranker":
        return cls(bundle, Window.empty(bundle, items.added).then(events, bundle), items, user_row)

    def then(self, events: Sequence[Event]) -> "Ranker":
        return Ranker(self.bundle, self.history.then(events, self.bundle), self.items, self.user_row)

    @property
    def bytes(self) -> int:
        """The history's inputs take less than its table."""
        arrays = sum([part.nbytes for part in self._state.values()]) + ARRAY_BYTES * (
            len(self._state) + len(self._inputs)
        )
        return MAX_BOUND * (BOUND_BYTES + self.items.retired.nbytes) + arrays + 2 * self.history.table.nbytes

    @property
    def row_count(self) -> int:
        """The bundle's rows, its unknown row and the strangers."""
        return self.bundle.unknown + 1 + len(self.history.strangers)

    def is_ranked(self, row: int) -> bool:
        return row < self.bundle.unknown or self.bundle.ranks_strangers

    def is_listed(self, row: int) -> bool:
        return row in self._listed

    def row(self, item: str) -> int:
        """-1 for an item that cannot be ranked for this user."""
        row = self.bundle.catalogue.row[item]
        return row if row >= 0 else self.strangers.get(item, -1)

    def rows(self, items: Iterable[str]) -> list[int]:
        if not self.history.strangers:
            return self.bundle.catalogue.rows(items)
        return [row for row in map(self.row, items) if row >= 0]

    def named(self, rows: list[int]) -> list[tuple[str, str | None]]:
        """Each row's ID and title."""
        named, unknown, strangers = self.bundle.catalogue.named, self.bundle.unknown, self.history.strangers
        if not strangers and not self.items.titles:
            return list(map(named.__getitem__, rows))
        in_bundle = [named[row] if row < unknown else (strangers[row - unknown - 1], None) for row in rows]
        return [(item, self.items.titles.get(item, title)) for item, title in in_bundle]

    @cached_property
    def strangers(self) -> dict[str, int]:
        """Those that can be ranked, with their numbers."""
        listed = {*self._listed.tolist(), *self.history.added_rows(self.bundle.unknown).tolist()}
        return {item: row for item, row in self.history.numbers(self.bundle.unknown).items() if row in listed}

    def moment(self, situation: Situation) -> Moment:
        bundle, position = self.bundle, situation.position and unit_vector(situation.position)
        if bundle.is_timed:
            time_s, offset_s = bundle.context.clock(situation)
            if time_s is not None and follows_on(time_s - self._last_s, bundle.longest_pause_s):
                slot, pause_s = int(week_slot(time_s + (offset_s or 0))), max(time_s - self._last_s, 0)
                return Moment(situation.conditions, slot, pause_s if situation.time_s else steadied(pause_s), position)
        return Moment(situation.conditions, 0, bundle.longest_pause_s, position)

    def top(self, moment: Moment, k: int, choice: Choice = ANY_ITEM) -> Ranked:
        """The best k rows."""
        rows, scores = self._top_by_graph(moment, k, choice)
        if len(rows) < k and self.history.added and not self.bundle.ranks_strangers:
            last = self._open_added(choice)[: k - len(rows)]
            return rows + last, scores + [UNRANKED_SCORE] * len(last)
        return rows, scores

    def _top_by_graph(self, moment: Moment, k: int, choice: Choice) -> Ranked:
        is_plain = choice.is_plain
        kind = k, choice.new_only, moment.position is None
        if is_plain and (bound := self._bound.get(kind)):
            return bound.run(moment)
        if k == 0:
            return [], []

        plan, is_deep = self.bundle.plan, choice.new_only or not is_plain or self._is_depleted
        banned, offsets = self._ruled_out(choice) if is_deep else (self._banned, self._offsets)
        is_shortlisted = not is_deep and self._is_shortlisted(moment, k)
        if len(self.items.retired) and not is_shortlisted:
            banned = np.concatenate((banned, self.items.retired))
        size = plan.size(k, is_deep=is_deep)
        request = self._state | {"own_offsets": offsets, "shortlist": _COUNT[size], "k": _COUNT[k]}
        if is_shortlisted:
            role, request["candidates"] = "exact", self._state["state.shortlist"]
        elif choice.allowed is None and not choice.exact and plan.can_scan(size, len(banned), k + len(choice.excluded)):
            role, request["banned"] = "scan", banned
        else:
            allowed = (
                np.ones(self.bundle.unknown, bool)
                if choice.allowed is None
                else choice.allowed[: self.bundle.unknown].copy()
            )
            allowed[banned] = False
            request["candidates"] = candidates = allowed.nonzero()[0]
            role = "filter" if not choice.exact and plan.should_filter(size, len(candidates)) else "exact"
            if role == "exact" and (len(candidates) > CHUNK or k > len(candidates) + self._open_count(offsets)):
                return self._in_chunks(request | moment_feed(moment), k)

        if is_plain and self._has_answered and k <= MAX_BOUND_K and len(self._bound) < MAX_BOUND:
            self._bound[kind] = bound = BoundRequest(self.bundle.graphs[role], request, moment)
            return bound.run(moment)
        self._has_answered = True
        return self._run(role, request | moment_feed(moment))

    def scores(self, moment: Moment, rows: Sequence[int]) -> list[float]:
        """Of these rows, in their order."""
        unknown, listed = self.bundle.unknown, self._listed.tolist()
        rows = [row if row < unknown or row in listed else unknown for row in rows]  # a stranger without events
        wanted = set(rows)
        apart = wanted.intersection(listed) - {unknown}
        offsets = (
            np.array([[0 if row in apart else NEVER for row in listed]], np.float32) if listed else self._no_listed
        )
        candidates = np.array([*wanted - apart], np.int64)
        request = {"candidates": candidates, "own_offsets": offsets, "k": _COUNT[len(wanted)]}
        score_of = dict(zip(*self._run("exact", self._state | request | moment_feed(moment)), strict=True))
        return [score_of[row] for row in rows]

    def ratings(self, conditions: list[int], rows: list[int]) -> list[float]:
        """A row of -1 is an unknown item."""
        graph, unknown = self.bundle.graphs["rate"], self.bundle.unknown
        request = graph.feed(self._state | self._inputs | {"conditions": np.array([conditions], np.int32)})
        candidates = np.array(rows, np.int64) % (unknown + 1)
        ratings: list[float] = []
        for start in range(0, len(rows), RATED_CHUNK):
            request["candidates"] = candidates[start : start + RATED_CHUNK]
            ratings += graph.run(request)[0].tolist()
        return ratings

    @cached_property
    def _no_listed(self) -> NDArray[np.float32]:
        return np.full((1, max(len(self._listed), 1)), NEVER)

    def _withdraw_retired(self) -> bool:
        """Take them out of the listed items and the fold's shortlist. Returns whether that leaves too few."""
        items, listed, gone, count = self.items, self._listed, 0, len(self._banned)
        if len(listed):
            is_retired = items.is_retired.take(listed, mode="clip")
            for row, item in enumerate(
                self.history.strangers if items.retired_strangers else (), self.bundle.unknown + 1
            ):
                if item in items.retired_strangers:
                    is_retired |= listed == row
            self._offsets[0, is_retired] = NEVER
            gone = int(np.count_nonzero(is_retired))
        if (shortlist := self._state.get("state.shortlist")) is not None:
            kept = self._state["state.shortlist"] = shortlist[~items.is_retired[shortlist]]
            if len(kept) < len(shortlist) and len(kept) + count - gone < TOP:
                return True
            gone, count = gone + len(shortlist) - len(kept), count + len(shortlist)
        return gone > DEPLETING_SHARE * count

    def _open_added(self, choice: Choice) -> list[int]:
        added = self.history.added_rows(self.bundle.unknown)
        is_open = ~np.isin(added, [*choice.excluded, *(self.met if choice.new_only else ())])
        return list(added[is_open if choice.allowed is None else is_open & choice.allowed[added]].tolist())

    def _is_shortlisted(self, moment: Moment, k: int) -> bool:
        """Whether the fold has made a shortlist that serves this plain request."""
        shortlist = self._state.get("state.shortlist")
        if shortlist is None or k > TOP or moment.position:
            return False
        return self.bundle.plan.can_scan(len(shortlist) + 1, len(self._banned), k)

    def _ruled_out(self, choice: Choice) -> tuple[Rows, NDArray[np.float32]]:
        """The rows that cannot be candidates, and NEVER for each listed item that cannot be recommended."""
        listed, banned, offsets = self._listed, self._banned, self._offsets
        if choice.allowed is not None and len(listed):
            offsets = np.where(choice.allowed[listed], offsets, NEVER)
        if choice.excluded or choice.new_only:
            unwanted = np.array(choice.excluded, np.int64)
            if choice.new_only:
                unwanted = np.concatenate((unwanted, choice.seen, self.met))
            unwanted.sort()
            if len(listed) and len(unwanted):
                offsets = np.where(unwanted.take(unwanted.searchsorted(listed), mode="clip") == listed, NEVER, offsets)
            if choice.new_only and len(listed):  # those that are met are listed too
                unwanted = np.concatenate((np.array(choice.excluded, np.int64), choice.seen))
            banned = np.concatenate((banned, unwanted[unwanted < self.bundle.unknown]))
        return banned, offsets

    def _open_count(self, offsets: NDArray[np.float32]) -> int:
        """How many listed items may be recommended."""
        return (
            int(np.count_nonzero((offsets[0] == 0) & (self._listed != self.bundle.unknown))) if len(self._listed) else 0
        )

    def _in_chunks(self, request: Feed, k: int) -> Ranked:
        """The exact best k, or all there are. The listed items go with the first chunk."""
        candidates, offsets = request["candidates"], request["own_offsets"]
        rows, scores = list[int](), list[float]()
        for start in range(0, max(len(candidates), 1), CHUNK):
            chunk = candidates[start : start + CHUNK]
            if count := min(k, len(chunk) + self._open_count(offsets)):
                best = self._run("exact", request | {"candidates": chunk, "own_offsets": offsets, "k": _COUNT[count]})
                rows += best[0]
                scores += best[1]
            offsets = self._no_listed
        if len(candidates) <= CHUNK:
            return rows, scores
        order = np.argsort(np.negative(scores), kind="stable")[:k].tolist()
        return [rows[place] for place in order], [scores[place] for place in order]

    def _run(self, role: str, request: Feed) -> Ranked:
        graph = self.bundle.graphs[role]
        rows, scores = graph.run(graph.feed(request))
        return rows.tolist()[0], scores.tolist()[0]
