"""The graphs of a bundle, traced from the model's own code. docs/bundle.md specifies their inputs and outputs."""

from collections.abc import Callable

import torch
from torch import Tensor

from exporter.onnx_graph import Graph
from exporter.plan import Plan
from exporter.quantise import Table
from exporter.shortlisting import Shortlister, top
from exporter.tracing import declare, example_of, expose
from trainer.contract import History, State
from trainer.scoring import Scorer

Chooser = Callable[[Graph, Tensor], Tensor]  # from the query to the [n] rows that the network scores


def _rows(graph: Graph, name: str, *shape: int | str, dtype: torch.dtype = torch.int64) -> Tensor:
    example = torch.zeros([size if isinstance(size, int) else 2 for size in shape], dtype=dtype)
    return declare(graph, name, example, list(shape))


def _offsets(graph: Graph, name: str, *shape: int | str) -> Tensor:
    return _rows(graph, name, *shape, dtype=torch.float32)


def _with_best(graph: Graph, scores: Tensor, rows: Tensor) -> Graph:
    best, places = top(scores, _count(graph, "k"), ordered=True)
    expose(graph, "rows", rows.gather(1, places))
    expose(graph, "scores", best)
    return graph


def _count(graph: Graph, name: str) -> Tensor:
    return declare(graph, name, torch.tensor([2]), [1])


class GraphWriter:
    def __init__(self, scorer: Scorer, plan: Plan, kind: torch.dtype) -> None:
        self.model, self.plan, self.mean_row = scorer.model, plan, scorer.mean_row
        self.dimensions = len(scorer.histories.log.dimensions)
        self.ranking = Table.of(scorer.ranking.at(plan.order), kind)
        with_unknown = torch.cat([plan.order, torch.tensor([len(plan.order)])])
        self.rating = scorer.rating and Table.of(scorer.rating.at(with_unknown), kind)
        self.state_examples: State = {}

    def write(self) -> dict[str, Graph]:
        graphs = {"fold": self._fold(), "exact": self._ranking(lambda graph, _: _rows(graph, "candidates", "n"))}
        if self.plan.shortlist:
            shortlister = Shortlister(self.plan)
            graphs["scan"] = self._ranking(
                lambda graph, query: shortlister.anywhere(
                    query, _rows(graph, "banned", "n"), _count(graph, "shortlist")
                )
            )
            graphs["filter"] = self._ranking(
                lambda graph, query: shortlister.among(
                    query, _rows(graph, "candidates", "n"), _count(graph, "shortlist")
                )
            )
        if self.rating:
            graphs["rate"] = self._rate(self.rating)
        return graphs

    def _history(self, graph: Graph) -> History:
        figures = (declare(graph, name, torch.ones(1, 2), [1, "E"]) for name in ("ratings", "uses", "told"))
        situations = _rows(graph, "event_conditions", 1, self.dimensions, "E", dtype=torch.int32)
        return History(_rows(graph, "own_items", 1, "M"), _rows(graph, "slots", 1, "E"), situations, *figures)

    def _fold(self) -> Graph:
        graph = Graph()
        history = self._history(graph)
        own = self.ranking.at(history.items)
        row = declare(graph, "user_row", self.mean_row[None], [1, len(self.mean_row)])
        state = self.model.fold(history, own, row)
        if self.model.has_memory:
            state |= self.model.fold_memory(history, own, state)
        for name, value in state.items():
            expose(graph, f"state.{name}", value)
            self.state_examples[name] = example_of(value)
        return graph

    def _request(self, graph: Graph) -> tuple[State, Tensor]:
        state = {
            name: declare(graph, f"state.{name}", example, [None] * example.dim())
            for name, example in self.state_examples.items()
        }
        return state, _rows(graph, "conditions", 1, self.dimensions, dtype=torch.int32)

    def _ranking(self, choose: Chooser) -> Graph:
        graph = Graph()
        state, conditions = self._request(graph)
        query = self.model.query(state, conditions)
        rows = choose(graph, query)
        scores, rows = self.model.score(query, self.ranking.at(rows)), rows.unsqueeze(0)
        if self.model.has_memory:
            own = self.model.remember(state, conditions, query) + _offsets(graph, "own_offsets", 1, "M")
            scores, rows = torch.cat([own, scores], 1), torch.cat([_rows(graph, "own_items", 1, "M"), rows], 1)
        return _with_best(graph, scores, rows)

    def _rate(self, table: Table) -> Graph:
        graph = Graph()
        state, conditions = self._request(graph)
        history, rows = self._history(graph), _rows(graph, "candidates", "n")
        expose(
            graph,
            "predictions",
            self.model.rate(state, history, table.at(history.items), conditions, rows, table.at(rows)),
        )
        return graph
