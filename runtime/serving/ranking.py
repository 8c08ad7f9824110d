"""Answers for one user: each request is one run of a graph on their state."""

from collections.abc import Sequence
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from runtime.bundle.catalogue import Mask, Remembered
from runtime.bundle.opened import Bundle
from runtime.bundle.plan import READY_DEPTH, TOP
from runtime.graphs import BoundRequest, Feed, Moment, Ranked, moment_feed
from runtime.serving.device_items import DeviceItems
from runtime.serving.user_state import NO_ROWS, UserRow, UserState
from runtime.serving.window import Rows, Window

CHUNK = 8_192  # candidates in one run, which bounds its memory
RATED_CHUNK = 512
MAX_BOUND, MAX_BOUND_K = 2, 100  # a user's usual requests stay bound
BOUND_BYTES, ARRAY_BYTES = 10_000, 250  # what one holds beside the arrays' contents, most of it inside onnxruntime
NEVER = np.float32(-np.inf)
UNRANKED_SCORE = -1_000.0  # of an added item, where the graphs rank no stranger

COUNT = Remembered[int, Rows](lambda count: np.array([count], np.int64), 1_024)
_BYTES_OF = attrgetter("nbytes")

Kind = tuple[int, bool, bool] | str  # of request: its k, new_only and whether it lacks a position, or "ready"


class Choice(NamedTuple):
    """What a request may list."""

    excluded: Sequence[int] = ()
    new_only: bool = False
    seen: Rows = NO_ROWS  # with `new_only`: what the user met before the events that the ranker holds
    allowed: Mask | None = None  # over the rows, the unknown row and the strangers
    exact: bool = False

    @property
    def is_plain(self) -> bool:
        """Whether `new_only` is all that it asks."""
        return not self.excluded and self.allowed is None and not self.exact and not len(self.seen)


ANY_ITEM, ANY_NEW_ITEM = Choice(), Choice(new_only=True)


class Ranker(UserState):
    """Threads may share it."""

    def __init__(self, bundle: Bundle, history: Window, items: DeviceItems, user_row: UserRow | None = None) -> None:
        super().__init__(bundle, history, items, user_row)
        self._bound: dict[Kind, BoundRequest] = {}
        self._has_answered = False  # binding pays off only for a state that is asked again

    @property
    def bytes(self) -> int:
        arrays = sum(map(_BYTES_OF, self.feed.values())) + ARRAY_BYTES * len(self.feed)
        return MAX_BOUND * (BOUND_BYTES + self.items.retired.nbytes) + arrays + self.history.table.nbytes

    def top(self, moment: Moment, k: int, choice: Choice = ANY_ITEM) -> Ranked:
        """The best k rows."""
        if ready := self._top_if_ready(moment, k, choice):
            return ready
        rows, scores = self._top_by_graph(moment, k, choice)
        if len(rows) < k and self.history.added and not self.bundle.ranks_strangers:
            last = self._open_added(choice)[: k - len(rows)]
            return rows + last, scores + [UNRANKED_SCORE] * len(last)
        return rows, scores

    def _top_if_ready(self, moment: Moment, k: int, choice: Choice) -> Ranked | None:
        """None unless the shortlist that the fold has made serves this request."""
        plan, excluded = self.bundle.plan, choice.excluded
        if not plan.ready_from <= len(self.listed_rows) < plan.ready_until or moment.position or k > TOP:
            return None
        if choice.new_only or choice.allowed is not None or choice.exact:
            return None
        bound = self._bound.get("ready") or self._bind("ready", "ready", self.feed, moment, READY_DEPTH)
        rows, scores = bound.run(moment) if bound else self._run("ready", self.feed | moment_feed(moment))
        has_all = rows[-1] == self.bundle.unknown  # that row fills the places for which there are too few items
        if has_all or excluded or self.items.retired_rows or self.items.retired_strangers:
            unwanted, retired = {self.bundle.unknown, *excluded, *self.retired_strangers}, self.items.retired_rows
            kept = [place for place, row in enumerate(rows) if row not in unwanted and row not in retired]
            rows, scores = [rows[place] for place in kept], [scores[place] for place in kept]
        return (rows[:k], scores[:k]) if has_all or len(rows) >= k else None

    def _top_by_graph(self, moment: Moment, k: int, choice: Choice) -> Ranked:
        is_plain = choice.is_plain
        kind = k, choice.new_only, moment.position is None
        if is_plain and (bound := self._bound.get(kind)):
            return bound.run(moment)
        if k == 0:
            return [], []

        plan, (banned, offsets) = self.bundle.plan, self._ruled_out(choice)
        size = plan.size(k, is_deep=choice.new_only or not is_plain or len(banned) > len(self.listed_rows))
        request = self.feed | {"own_offsets": offsets, "shortlist": COUNT[size], "k": COUNT[k]}
        if choice.allowed is None and not choice.exact and plan.can_scan(size, len(banned), k + len(choice.excluded)):
            role, request["banned"] = "scan", banned
        else:
            unknown = self.bundle.unknown
            allowed = np.ones(unknown, bool) if choice.allowed is None else choice.allowed[:unknown].copy()
            allowed[banned] = False
            request["candidates"] = candidates = allowed.nonzero()[0]
            role = "filter" if not choice.exact and plan.should_filter(size, len(candidates)) else "exact"
            if role == "exact" and (len(candidates) > CHUNK or k > len(candidates) + self._open_count(offsets)):
                return self._in_chunks(request | moment_feed(moment), k)

        if is_plain and k <= MAX_BOUND_K and (bound := self._bind(kind, role, request, moment, k)):
            return bound.run(moment)
        return self._run(role, request | moment_feed(moment))

    def _bind(self, kind: Kind, role: str, request: Feed, moment: Moment, k: int) -> BoundRequest | None:
        if self._has_answered and len(self._bound) < MAX_BOUND:
            self._bound[kind] = bound = BoundRequest(self.bundle.graphs[role], request, moment, k)
            return bound
        self._has_answered = True
        return None

    def scores(self, moment: Moment, rows: Sequence[int]) -> list[float]:
        """Of these rows, in their order."""
        unknown, listed = self.bundle.unknown, self.listed.tolist()
        rows = [row if row < unknown or row in listed else unknown for row in rows]  # a stranger without events
        wanted = set(rows)
        apart = wanted.intersection(listed) - {unknown}
        offsets = (
            np.array([[0 if row in apart else NEVER for row in listed]], np.float32) if listed else self._no_listed
        )
        candidates = np.array([*wanted - apart], np.int64)
        request = {"candidates": candidates, "own_offsets": offsets, "k": COUNT[len(wanted)]}
        score_of = dict(zip(*self._run("exact", self.feed | request | moment_feed(moment)), strict=True))
        return [score_of[row] for row in rows]

    def ratings(self, conditions: list[int], rows: list[int]) -> list[float]:
        """A row of -1 is an unknown item."""
        graph, unknown = self.bundle.graphs["rate"], self.bundle.unknown
        request = self.feed | {"conditions": np.array([conditions], np.int32)}
        candidates = np.array(rows, np.int64) % (unknown + 1)
        ratings: list[float] = []
        for start in range(0, len(rows), RATED_CHUNK):
            request["candidates"] = candidates[start : start + RATED_CHUNK]
            ratings += graph.run(request)[0].tolist()
        return ratings

    @cached_property
    def _no_listed(self) -> NDArray[np.float32]:
        return np.full((1, max(len(self.listed), 1)), NEVER)

    def _open_added(self, choice: Choice) -> list[int]:
        added = self.history.added_rows(self.bundle.unknown)
        is_open = ~np.isin(added, [*choice.excluded, *(self.met if choice.new_only else ())])
        return list(added[is_open if choice.allowed is None else is_open & choice.allowed[added]].tolist())

    def _ruled_out(self, choice: Choice) -> tuple[Rows, NDArray[np.float32]]:
        """The rows that cannot be candidates, and NEVER for each listed item that cannot be recommended."""
        listed, banned, retired = self.listed, self.listed_rows, self.items.retired
        offsets = np.zeros((1, len(listed)), np.float32) if len(listed) else self._no_listed
        if choice.allowed is not None and len(listed):
            offsets[0, ~choice.allowed[listed]] = NEVER
        if choice.excluded or choice.new_only or len(retired) or self.retired_strangers:
            met = (choice.seen, self.met) if choice.new_only else ()
            named = np.array([*choice.excluded, *self.retired_strangers], np.int64)
            unwanted = np.sort(np.concatenate((named, retired, *met)))
            if len(listed) and len(unwanted):
                offsets[0, unwanted.take(unwanted.searchsorted(listed), mode="clip") == listed] = NEVER
            if choice.new_only and len(listed):  # those that are met are listed too
                unwanted = np.concatenate((named, retired, choice.seen))
            banned = np.concatenate((banned, unwanted[unwanted < self.bundle.unknown]))
        return banned, offsets

    def _open_count(self, offsets: NDArray[np.float32]) -> int:
        """How many listed items may be recommended."""
        if not len(self.listed):
            return 0
        return int(np.count_nonzero((offsets[0] == 0) & (self.listed != self.bundle.unknown)))

    def _in_chunks(self, request: Feed, k: int) -> Ranked:
        """The exact best k, or all there are. The listed items go with the first chunk."""
        candidates, offsets = request["candidates"], request["own_offsets"]
        rows, scores = list[int](), list[float]()
        for start in range(0, max(len(candidates), 1), CHUNK):
            chunk = candidates[start : start + CHUNK]
            if count := min(k, len(chunk) + self._open_count(offsets)):
                best = self._run("exact", request | {"candidates": chunk, "own_offsets": offsets, "k": COUNT[count]})
                rows += best[0]
                scores += best[1]
            offsets = self._no_listed
        if len(candidates) <= CHUNK:
            return rows, scores
        order = np.argsort(np.negative(scores), kind="stable")[:k].tolist()
        return [rows[place] for place in order], [scores[place] for place in order]

    def _run(self, role: str, request: Feed) -> Ranked:
        rows, scores = self.bundle.graphs[role].run(request)
        return rows.tolist()[0], scores.tolist()[0]
