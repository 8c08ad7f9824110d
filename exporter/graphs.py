"""The graphs of a bundle, traced from the model's own code. docs/bundle.md specifies their inputs and outputs."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from exporter.graph_inputs import (
    MOMENT_INPUTS,
    count,
    give_best,
    give_state,
    history_in,
    integers,
    request_in,
    state_in,
    strangers_in,
)
from exporter.onnx_graph import GraphDraft
from exporter.plan import Plan
from exporter.quantise import QuantisedItems
from exporter.ready import NEVER, Ready
from exporter.shortlisting import Bonus, Shortlister
from exporter.similarity import similar_graph
from exporter.tracing import declare, example_of, expose, operator
from runtime.bundle.plan import READY_DEPTH
from trainer.contract import Facts, Followers, ItemTables, Request, State
from trainer.rows import only_if
from trainer.scoring import Scorer

Chooser = Callable[[GraphDraft, Tensor, Bonus | None], Tensor]  # from the query to the [n] rows for a final score


def _in_order(tables: ItemTables, order: Tensor, kind: torch.dtype) -> ItemTables:
    """Renumbered as the bundle's rows, and quantised. `order` ends with the unknown item."""
    followers = tables.followers and Followers(
        order.argsort().int()[tables.followers.rows[order].long()], tables.followers.strengths[order]
    )
    positions = None if tables.positions is None else tables.positions[order]
    tags = tables.facts.tags
    if tags and tags.numbers is not None:
        tags = tags._replace(numbers=tags.numbers[order])
    return ItemTables(QuantisedItems.of(tables.at(order), kind).at, tables.unknown, Facts(positions, tags), followers)


class GraphWriter:
    def __init__(self, scorer: Scorer, plan: Plan, kind: torch.dtype) -> None:
        self.model, self.plan, self.mean_row = scorer.model, plan, scorer.mean_row
        self.dimensions = len(scorer.histories.log.dimensions)
        order = torch.cat([plan.order, torch.tensor([len(plan.order)])])
        self.tables, self.appeal = _in_order(scorer.tables, order, kind), scorer.ranking.bias[plan.order]
        self.rating = scorer.rating and QuantisedItems.of(scorer.rating.at(order), kind)
        self.fold = GraphDraft()
        self.fold_tables = self.tables.with_strangers(strangers_in(self.fold))
        self.state = self._folded(self.fold)

    def write(self) -> dict[str, GraphDraft]:
        graphs, shortlister = {"exact": self._ranking(lambda graph, *_: integers(graph, "candidates", "n"))}, None
        if self.plan.shortlist:
            positions = self.tables.positions if self.model.has_memory else None
            shortlister = Shortlister(self.plan, None if positions is None else positions[:-1])
            graphs |= self._shortlisting(shortlister)
        if self.rating:
            graphs["rate"] = self._rate(self.rating)
        give_state(self.fold, self.state, list(graphs.values()))
        if self.plan.ready:
            graphs["ready"] = self._ready(shortlister, self.plan.ready)
        # Only the default recipe's first score is a product of vectors, which a scan can search.
        graphs["similar"] = similar_graph(self.tables, self.appeal, shortlister if self.model.has_memory else None)
        return {"fold": self.fold, **graphs}

    def _folded(self, graph: GraphDraft) -> State:
        history = history_in(graph, self.dimensions)
        row = declare(graph, "user_row", self.mean_row[None], [1, len(self.mean_row)])
        state = self.model.fold(history, self.fold_tables, row)
        if not self.model.has_memory:
            return state
        memory = self.model.fold_memory(history, self.fold_tables, state)
        return state | {name: value.squeeze(0) if value.dim() == 3 else value for name, value in memory.items()}

    def _shortlisting(self, shortlister: Shortlister) -> dict[str, GraphDraft]:
        return {
            "scan": self._ranking(
                lambda graph, query, bonus: shortlister.anywhere(
                    query, bonus, integers(graph, "banned", "n"), count(graph, "shortlist")
                )
            ),
            "filter": self._ranking(
                lambda graph, query, bonus: shortlister.among(
                    query, bonus, integers(graph, "candidates", "n"), count(graph, "shortlist")
                )
            ),
        }

    def _ready(self, shortlister: Shortlister | None, ready: Ready) -> GraphDraft:
        """A plain request on candidates chosen without the context. `fold` takes over all that it can of the work."""
        model, state = self.model, self.state
        rows = self._in_advance(shortlister, ready) if shortlister and ready.size else self._not_listed()
        request = request_in(self.fold, self.dimensions, with_position=False)
        scores = model.rescore(state, request, model.query(state, request.conditions), self.fold_tables, rows)
        give_best(self.fold, scores, torch.cat([state["listed"], rows], -1), torch.tensor([READY_DEPTH]))
        return self.fold.split_off(MOMENT_INPUTS, "state.ready_")

    def _not_listed(self) -> Tensor:
        taken = torch.minimum(self.state["listed"], torch.tensor(self.tables.unknown)).squeeze(0)
        is_open = functional.pad(torch.ones(self.tables.unknown), (0, 1)).scatter(0, taken, taken.float() * 0)
        return operator("NonZero", [is_open], torch.zeros(1, 2, dtype=torch.int64))[0]

    def _in_advance(self, shortlister: Shortlister, ready: Ready) -> Tensor:
        state, unsensed = self.state, Request.unsensed(1, self.dimensions)
        listed, unknown = state["listed"], torch.tensor(self.tables.unknown)

        def shortlist() -> Tensor:
            return shortlister.anywhere(
                self.model.query(state, unsensed.conditions),
                self._bonus(state, unsensed, self.fold_tables),
                torch.minimum(listed, unknown - 1).squeeze(0),  # the least likely row stands in for what has none
                torch.tensor([ready.size]),
            ).unsqueeze(0)

        # A dislike sinks listed items, so then no number of them is enough.
        most = torch.where(state["tags_matter"], float(NEVER), float(ready.enough_listed))
        count_listed = (listed < unknown).float().sum(-1)
        is_needed = torch.logical_and(count_listed > ready.least_listed - 1, count_listed < most)
        return only_if(is_needed, shortlist, listed[..., :0])

    def _ranking(self, choose: Chooser) -> GraphDraft:
        graph, model = GraphDraft(), self.model
        state, request, k = state_in(graph, self.state), request_in(graph, self.dimensions), count(graph, "k")
        query = model.query(state, request.conditions)
        tables = self.tables.with_strangers(strangers_in(graph))
        rows = choose(graph, query, self._bonus(state, request, tables) if model.has_memory else None)
        if not model.has_memory:
            return give_best(graph, model.score(query, self.tables.at(rows)), rows.unsqueeze(0), k)
        rows = rows.unsqueeze(0)
        offsets = declare(graph, "own_offsets", example_of(state["listed"]).float(), [1, "L"])
        scores = model.rescore(state, request, query, tables, rows, offsets)
        return give_best(graph, scores, torch.cat([state["listed"], rows], -1), k)

    def _bonus(self, state: State, request: Request, tables: ItemTables) -> Bonus:
        facts = tables.facts
        rows_have_tags = facts.tags is not None and facts.tags.numbers is not None
        return Bonus(
            lambda positions: self.model.shortlist_bonus(state, request, positions, self.plan.nearness),
            partial(self.model.tag_bonus, state, tables) if rows_have_tags else None,
            state["tags_matter"],
        )

    def _rate(self, table: QuantisedItems) -> GraphDraft:
        graph = GraphDraft()
        state, request = state_in(graph, self.state), request_in(graph, self.dimensions)
        history, rows = history_in(graph, self.dimensions), integers(graph, "candidates", "n")
        own = table.at(torch.minimum(history.items, torch.tensor(self.tables.unknown)))
        expose(graph, "predictions", self.model.rate(state, history, own, request.conditions, rows, table.at(rows)))
        return graph
