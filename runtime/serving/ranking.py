"""Answers for one user: their history is folded into a state once, and each request is then one run of a graph."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from runtime.bundle.catalogue import Mask, Remembered
from runtime.bundle.opened import Bundle
from runtime.graphs import Feed, Ranked, Standing
from runtime.personal.events import Event
from runtime.serving.history import History, Rows

CHUNK = 8_192  # candidates in one run, which bounds its memory
RATED_CHUNK = 512
TOP = 10  # the k that a plan's shortlist was measured for
SCORED_PER_SCANNED = 16  # scoring one item costs about as much as scanning this many
CLUSTER_DEPTH = 5 * TOP  # clusters hold the best few items, and miss some of those further down
MAX_STANDING, MAX_STANDING_K = 2, 100  # a user's usual requests stay bound
STANDING_BYTES, ARRAY_BYTES = 10_000, 400  # what one holds beside the arrays' contents, most of it inside onnxruntime
NEVER = np.float32(-np.inf)

Offsets = NDArray[np.float32]

_COUNT = Remembered[int, Rows](lambda count: np.array([count], np.int64), 1_024)
_NO_ROWS: Rows = np.zeros(0, np.int64)


class Ranker:
    """Threads may share it."""

    def __init__(self, bundle: Bundle, history: History, user_row: NDArray[np.float32] | None = None) -> None:
        manifest, fold = bundle.manifest, bundle.graphs["fold"]
        self.bundle, self.history, self.user_row = bundle, history, user_row
        self._item_count = manifest["items"]
        inputs = history.feed()
        inputs["user_row"] = np.array([manifest["mean_user_row"] if user_row is None else user_row], np.float32)
        self._state = dict(zip(fold.outputs, fold.run(fold.feed(inputs)), strict=True))

        self.met: Rows = inputs["own_items"][0] if len(history.rows) else _NO_ROWS
        # A model with memory scores the user's own items apart, so they must not also be candidates.
        self._own = self.met if manifest["memory"] else _NO_ROWS
        self._no_own = np.full(inputs["own_items"].shape, NEVER)
        self._all_own = np.zeros_like(self._no_own) if len(self._own) else self._no_own
        self._state |= {"own_items": inputs["own_items"], "own_offsets": self._all_own}
        arrays = (*self._state.values(), *history)
        self.bytes = MAX_STANDING * STANDING_BYTES + sum(part.nbytes + ARRAY_BYTES for part in arrays)

        plan = manifest["plan"]
        self._shortlist: int = plan.get("shortlist", 0)
        self._scanned: int = (plan["probes"] - 1) * plan["block"] if "probes" in plan else self._item_count
        self._clustered = "probes" in plan
        self._has_shortlist = "scan" in bundle.graphs
        self._usual_role = "scan" if self._has_shortlist else "exact" if self._item_count <= MAX_STANDING_K else None
        self._standing: dict[tuple[int, bool], Standing] = {}
        self._has_answered = False  # binding pays off only for a state that is asked again
        self._in_catalogue = b""  # for each event of the window, whether it is in `history`

    @classmethod
    def of(cls, bundle: Bundle, window: Sequence[Event], user_row: NDArray[np.float32] | None = None) -> "Ranker":
        """`window` is the user's latest `state_events` events, in history order."""
        ranker = cls(bundle, History.of(window, bundle), user_row)
        ranker._in_catalogue = _in_catalogue(window, bundle)
        return ranker

    def then(self, events: Sequence[Event]) -> "Ranker":
        """The ranker of this window moved on by `events`."""
        marks, size = self._in_catalogue + _in_catalogue(events, self.bundle), self.bundle.manifest["state_events"]
        history = self.history.then(History.of(events, self.bundle), dropped=sum(marks[:-size]))
        ranker = Ranker(self.bundle, history, self.user_row)
        ranker._in_catalogue = marks[-size:]
        return ranker

    def top(
        self,
        conditions: list[int],
        k: int,
        excluded: list[int] | None = None,
        seen: Rows | None = None,
        allowed: Mask | None = None,
        exact: bool = False,
    ) -> Ranked:
        """The best k rows. `seen`, the whole history, asks for new items only. `allowed` may be written to."""
        plain = not excluded and allowed is None and not exact and (seen is None or seen is self.met)
        if plain and (standing := self._standing.get((k, seen is None))):
            return standing.run(conditions)

        banned, offsets = self._ruled_out(excluded, seen, allowed)
        request = self._sized_request(conditions, k, offsets)
        size = request["shortlist"].item()
        may_shortlist = self._has_shortlist and not exact
        deep = k + len(excluded or ()) > CLUSTER_DEPTH
        if may_shortlist and allowed is None and not (deep and self._clustered) and size + len(banned) <= self._scanned:
            role, request["banned"] = "scan", banned
        else:
            allowed = np.ones(self._item_count, bool) if allowed is None else allowed
            allowed[banned] = False
            request["candidates"] = candidates = allowed.nonzero()[0]
            if may_shortlist and len(candidates) > max(4 * size, self._item_count // SCORED_PER_SCANNED):
                role = "filter"
            elif k <= len(candidates) <= CHUNK:
                role = "exact"
            else:
                return self._in_chunks(request, k)
        if k == 0:
            return [], []
        is_usual = plain and k <= MAX_STANDING_K and role == self._usual_role
        if is_usual and self._has_answered and len(self._standing) < MAX_STANDING:
            self._standing[k, seen is None] = standing = Standing(self.bundle.graphs[role], request, len(conditions))
            return standing.run(conditions)
        self._has_answered = True
        return self._run(role, request)

    def _sized_request(self, conditions: list[int], k: int, offsets: Offsets) -> Feed:
        size = self._shortlist * max(k, TOP) // TOP
        return self._request(conditions) | {"own_offsets": offsets, "shortlist": _COUNT[size], "k": _COUNT[k]}

    def _ruled_out(self, excluded: list[int] | None, seen: Rows | None, allowed: Mask | None) -> tuple[Rows, Offsets]:
        """The rows that cannot be candidates, and NEVER for each of the user's own items that cannot be listed."""
        banned, offsets = (self._own, self._all_own) if seen is None else (seen, self._no_own)
        if offsets is not self._no_own:
            if allowed is not None:
                offsets = np.where(allowed[self._own], offsets, NEVER)
            if excluded:
                places, offsets = self._own.searchsorted(excluded), offsets.copy()
                offsets[0, places[self._own.take(places, mode="clip") == excluded]] = NEVER
        return np.concatenate((banned, excluded)) if excluded else banned, offsets

    def _in_chunks(self, request: Feed, k: int) -> Ranked:
        """The exact best k, or all there are. The user's own items go with the first chunk."""
        candidates, offsets = request["candidates"], request["own_offsets"]
        rows, scores = list[int](), list[float]()
        for start in range(0, max(len(candidates), 1), CHUNK):
            chunk = candidates[start : start + CHUNK]
            if count := min(k, len(chunk) + int(np.count_nonzero(offsets == 0))):
                best = self._run("exact", request | {"candidates": chunk, "own_offsets": offsets, "k": _COUNT[count]})
                rows += best[0]
                scores += best[1]
            offsets = self._no_own
        if len(candidates) <= CHUNK:
            return rows, scores
        order = np.argsort(np.negative(scores), kind="stable")[:k].tolist()
        return [rows[place] for place in order], [scores[place] for place in order]

    def score(self, conditions: list[int], row: int) -> float:
        own = self._own == row
        offsets = np.where(own, self._all_own, NEVER) if len(own) else self._no_own
        request = self._request(conditions)
        request["candidates"] = _NO_ROWS if own.any() else np.array([row], np.int64)
        return self._run("exact", request | {"own_offsets": offsets, "k": _COUNT[1]})[1][0]

    def ratings(self, conditions: list[int], rows: list[int]) -> list[float]:
        """A row of -1 is an unknown item."""
        graph = self.bundle.graphs["rate"]
        request = graph.feed(self._request(conditions) | self.history.feed())
        candidates = np.array(rows, np.int64) % (self._item_count + 1)
        ratings: list[float] = []
        for start in range(0, len(rows), RATED_CHUNK):
            request["candidates"] = candidates[start : start + RATED_CHUNK]
            ratings += graph.run(request)[0].tolist()
        return ratings

    def _request(self, conditions: list[int]) -> Feed:
        return self._state | {"conditions": np.array([conditions], np.int32)}

    def _run(self, role: str, request: Feed) -> Ranked:
        graph = self.bundle.graphs[role]
        rows, scores = graph.run(graph.feed(request))
        return rows.tolist()[0], scores.tolist()[0]


def _in_catalogue(events: Sequence[Event], bundle: Bundle) -> bytes:
    row_of = bundle.catalogue.row
    return bytes([row_of[event.item] >= 0 for event in events])
