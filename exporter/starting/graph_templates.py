"""Traces the graphs of the no-log model, which ship in `graphs/` so that cars-init needs no torch.

After a change to the model, run `python -m exporter.starting.graph_templates`.
"""

import json

import torch
from torch.nn import functional

from exporter.graph_inputs import (
    MOMENT_INPUTS,
    count,
    floats,
    give_best,
    give_state,
    history_in,
    integers,
    request_in,
    state_in,
    strangers_in,
)
from exporter.onnx_graph import GraphDraft
from exporter.shortlisting import top
from exporter.starting.application import DESCRIPTION, TEMPLATES
from exporter.tracing import declare, example_of, expose
from runtime.bundle.catalogue import TAGS_PER_ITEM
from runtime.bundle.plan import READY_DEPTH
from trainer.contract import Facts, ItemTags, State
from trainer.recipes.no_log import model
from trainer.recipes.no_log.counts import HEADS, LONGEST_PAUSE_S
from trainer.recipes.no_log.learning import PARTS, STATE_EVENTS
from trainer.recipes.tag_terms import tag_terms
from trainer.relatedness import tag_overlap, with_nearness
from trainer.rows import only_if

IN_ADVANCE, TAKEN = 16, -1e4
TABLE = "table."  # the start of the names that a template leaves for cars-init to define


def template_files() -> dict[str, bytes]:
    graphs = _graphs()
    tables = {role: graph.finish_open(TABLE) for role, graph in graphs.items()}
    description = {
        "longest_pause_s": LONGEST_PAUSE_S,
        "state_events": STATE_EVENTS,
        "heads": len(HEADS),
        "parts": PARTS,
        "tables": tables,
        "graphs": {role: graph.describe() for role, graph in graphs.items()},
    }
    files = {f"{role}.onnx": graph.serialise("") for role, graph in graphs.items()}
    return files | {DESCRIPTION: json.dumps(description, indent=1).encode() + b"\n"}


def _graphs() -> dict[str, GraphDraft]:
    fold = GraphDraft()
    catalogue, history = _catalogue_in(fold), history_in(fold, "D")
    dimensions = example_of(history.conditions).shape[1]
    steps = declare(fold, "user_row", torch.zeros(1, PARTS * (len(HEADS) + dimensions)), [None, None])
    state = model.fold(history, catalogue, steps, integers(fold, "learnt_events", 1), count(fold, "all_events"))
    exact = _exact(state)
    give_state(fold, state, [exact])
    expose(fold, "state.user_row", state["user_row"])
    return {"fold": fold, "exact": exact, "ready": _ready(fold, state, catalogue), "similar": _similar()}


def _catalogue_in(graph: GraphDraft) -> model.Catalogue:
    tags = ItemTags(
        integers(graph, f"{TABLE}tags", "N", TAGS_PER_ITEM, dtype=torch.int32), floats(graph, f"{TABLE}rarities", "T")
    )
    facts = Facts(floats(graph, f"{TABLE}positions", "N", 3), tags, strangers_in(graph))
    return model.Catalogue(facts, integers(graph, f"{TABLE}unknown", 1), floats(graph, f"{TABLE}has_tags", 1))


def _exact(like: State) -> GraphDraft:
    graph = GraphDraft()
    state, rows = state_in(graph, like), integers(graph, "candidates", "n").unsqueeze(0)
    state["offsets"] = state["offsets"] + floats(graph, "own_offsets", 1, "L")
    scores = model.score(state, request_in(graph, "D"), _catalogue_in(graph), rows, has_position=True)
    return give_best(graph, scores, torch.cat([state["listed"], rows], 1), count(graph, "k"))


def _ready(fold: GraphDraft, state: State, catalogue: model.Catalogue) -> GraphDraft:
    """New items differ only by their tags, so the fold can choose the best of them."""
    listed, unknown = state["listed"], catalogue.unknown
    tag_sets, set_of_row = (
        integers(fold, f"{TABLE}tag_sets", 1, "K", TAGS_PER_ITEM),
        integers(fold, f"{TABLE}sets", "N"),
    )
    of_sets = only_if(
        state["has_tags"], lambda: tag_terms(state["balances"], tag_sets, 1.0), tag_sets.select(-1, 0).float()
    )
    appeal = functional.pad(of_sets.gather(1, set_of_row.unsqueeze(0)), (0, IN_ADVANCE), value=TAKEN)
    taken = torch.cat([torch.minimum(listed, unknown), unknown.unsqueeze(0)], 1)
    best, rows = top(appeal.scatter(1, taken, taken.float() * 0 + TAKEN), torch.tensor([IN_ADVANCE]), ordered=True)
    rows = torch.where(best > TAKEN, rows, unknown)  # a small catalogue cannot fill the shortlist

    items = torch.cat([listed, rows], 1)
    scores = model.score(state, request_in(fold, "D", with_position=False), catalogue, rows, has_position=False)
    give_best(fold, scores + torch.where(items == unknown, -torch.inf, 0.0), items, torch.tensor([READY_DEPTH]))
    return fold.split_off(MOMENT_INPUTS, "state.ready_")


def _similar() -> GraphDraft:
    graph = GraphDraft()
    (facts, unknown, _), item = _catalogue_in(graph), integers(graph, "item", 1)
    items = torch.cat([integers(graph, "candidates", "n"), integers(graph, f"{TABLE}rows", "N")], 0)
    own, others = (item, torch.minimum(item, unknown)), (items, torch.minimum(items, unknown))
    assert facts.tags
    scores = tag_overlap(facts.tags_of(*own), facts.tags_of(*others), facts.tags.rarities)
    expose(graph, "rows", items)
    expose(graph, "scores", with_nearness(scores, facts.positions_of(*own), facts.positions_of(*others)))
    return graph


if __name__ == "__main__":
    for name, content in template_files().items():
        (TEMPLATES / name).write_bytes(content)
