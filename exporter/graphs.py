"""The graphs of a bundle, traced from the model's own code. docs/bundle.md specifies their inputs and outputs."""

from collections.abc import Callable

import torch
from torch import Tensor

from exporter.onnx_graph import GraphDraft
from exporter.plan import Plan
from exporter.quantise import QuantisedItems
from exporter.shortlisting import Bonus, Shortlister, top
from exporter.tracing import declare, example_of, expose
from trainer.contract import Followers, History, ItemTables, Request, State
from trainer.scoring import Scorer

Chooser = Callable[[GraphDraft, Tensor, Bonus], Tensor]  # from the query to the [n] rows that get a final score


def _rows(graph: GraphDraft, name: str, *shape: int | str, dtype: torch.dtype = torch.int64) -> Tensor:
    example = torch.zeros([size if isinstance(size, int) else 2 for size in shape], dtype=dtype)
    return declare(graph, name, example, list(shape))


def _floats(graph: GraphDraft, name: str, *shape: int | str) -> Tensor:
    return _rows(graph, name, *shape, dtype=torch.float32)


def _with_best(graph: GraphDraft, scores: Tensor, rows: Tensor) -> GraphDraft:
    best, places = top(scores, _count(graph, "k"), ordered=True)
    expose(graph, "rows", rows.gather(1, places))
    expose(graph, "scores", best)
    return graph


def _count(graph: GraphDraft, name: str) -> Tensor:
    return declare(graph, name, torch.tensor([2]), [1])


def _in_order(tables: ItemTables, order: Tensor, kind: torch.dtype) -> ItemTables:
    """Renumbered as the bundle's rows, and quantised. `order` ends with the unknown item."""
    followers = tables.followers and Followers(
        order.argsort().int()[tables.followers.rows[order].long()], tables.followers.strengths[order]
    )
    positions = None if tables.positions is None else tables.positions[order]
    return ItemTables(QuantisedItems.of(tables.at(order), kind).at, tables.unknown, positions, followers)


class GraphWriter:
    def __init__(self, scorer: Scorer, plan: Plan, kind: torch.dtype) -> None:
        self.model, self.plan, self.mean_row = scorer.model, plan, scorer.mean_row
        self.dimensions = len(scorer.histories.log.dimensions)
        order = torch.cat([plan.order, torch.tensor([len(plan.order)])])
        self.tables = _in_order(scorer.tables, order, kind)
        self.rating = scorer.rating and QuantisedItems.of(scorer.rating.at(order), kind)
        self.fold = GraphDraft()
        self.state = self._folded(self.fold)

    def write(self) -> dict[str, GraphDraft]:
        graphs = {"exact": self._ranking(lambda graph, *_: _rows(graph, "candidates", "n"))}
        if self.plan.shortlist:
            positions = self.tables.positions if self.model.has_memory else None
            shortlister = Shortlister(self.plan, None if positions is None else positions[:-1])
            if self.plan.in_advance:
                expose(self.fold, "state.shortlist", self._shortlist_in_advance(shortlister))
            graphs["scan"] = self._ranking(
                lambda graph, query, bonus: shortlister.anywhere(
                    query, bonus, _rows(graph, "banned", "n"), _count(graph, "shortlist")
                )
            )
            graphs["filter"] = self._ranking(
                lambda graph, query, bonus: shortlister.among(
                    query, bonus, _rows(graph, "candidates", "n"), _count(graph, "shortlist")
                )
            )
        if self.rating:
            graphs["rate"] = self._rate(self.rating)
        needed = set().union(*(graph.needed() for graph in graphs.values()))
        for name, value in self.state.items():
            if f"state.{name}" in needed:
                expose(self.fold, f"state.{name}", value)
        return {"fold": self.fold, **graphs}

    def _history(self, graph: GraphDraft) -> History:
        return History(
            _rows(graph, "own_items", 1, "M"),
            _rows(graph, "slots", 1, "E"),
            _rows(graph, "event_conditions", 1, self.dimensions, "E", dtype=torch.int32),
            week_slots=_rows(graph, "week_slots", 1, "E"),
            **{name: _floats(graph, name, 1, "E") for name in ("ratings", "uses", "told", "gaps_s")},
        )

    def _folded(self, graph: GraphDraft) -> State:
        history = self._history(graph)
        row = declare(graph, "user_row", self.mean_row[None], [1, len(self.mean_row)])
        state = self.model.fold(history, self.tables, row)
        if not self.model.has_memory:
            return state
        memory = self.model.fold_memory(history, self.tables, state)
        return state | {name: value.squeeze(0) if value.dim() == 3 else value for name, value in memory.items()}

    def _shortlist_in_advance(self, shortlister: Shortlister) -> Tensor:
        state, request = self.state, Request.unsensed(1, self.dimensions)
        least_likely = torch.tensor(self.tables.unknown - 1)  # it stands in for what is listed and has no row
        banned = torch.minimum(state["listed"], least_likely).squeeze(0)
        return shortlister.anywhere(
            self.model.query(state, request.conditions),
            lambda near: self.model.shortlist_bonus(state, request, near, self.plan.nearness),
            banned,
            torch.tensor([self.plan.in_advance]),
        )

    def _request(self, graph: GraphDraft) -> tuple[State, Request]:
        state = {
            name: declare(graph, f"state.{name}", example_of(value), [None] * value.dim())
            for name, value in self.state.items()
        }
        return state, Request(
            _rows(graph, "conditions", 1, self.dimensions, dtype=torch.int32),
            _rows(graph, "week_slot", 1, 1),
            _floats(graph, "pause_s", 1, 1),
            _floats(graph, "position", 1, 3),
        )

    def _ranking(self, choose: Chooser) -> GraphDraft:
        graph, model = GraphDraft(), self.model
        state, request = self._request(graph)
        query = model.query(state, request.conditions)
        rows = choose(graph, query, lambda near: model.shortlist_bonus(state, request, near, self.plan.nearness))
        if not model.has_memory:
            return _with_best(graph, model.score(query, self.tables.at(rows)), rows.unsqueeze(0))
        state["offsets"] = state["offsets"] + declare(graph, "own_offsets", example_of(state["offsets"]), [1, "L"])
        scores = model.rescore(state, request, query, self.tables, rows.unsqueeze(0))
        return _with_best(graph, scores, torch.cat([state["listed"], rows.unsqueeze(0)], 1))

    def _rate(self, table: QuantisedItems) -> GraphDraft:
        graph = GraphDraft()
        state, request = self._request(graph)
        history, rows = self._history(graph), _rows(graph, "candidates", "n")
        own = table.at(torch.minimum(history.items, torch.tensor(self.tables.unknown)))
        expose(graph, "predictions", self.model.rate(state, history, own, request.conditions, rows, table.at(rows)))
        return graph
