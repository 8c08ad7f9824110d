"""Traces the graphs of the no-log model, which ship in `graphs/` so that cars-init needs no torch.

After a change to the model, run `python -m exporter.starting.graph_templates`.
"""

import json
from functools import partial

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
from trainer.relatedness import tag_overlap, with_nearness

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


def _catalogue_in(graph: GraphDraft) -> model.CatalogueTables:
    tags = ItemTags(
        integers(graph, f"{TABLE}tags", "N", TAGS_PER_ITEM, dtype=torch.int32), floats(graph, f"{TABLE}rarities", "T")
    )
    facts = Facts(floats(graph, f"{TABLE}positions", "N", 3), tags, strangers_in(graph))
    return model.CatalogueTables(
        facts,
        integers(graph, f"{TABLE}unknown", 1),
        floats(graph, f"{TABLE}has_tags", 1),
        integers(graph, f"{TABLE}tag_sets", 1, "K", TAGS_PER_ITEM),
        integers(graph, f"{TABLE}sets", 1, "N"),
    )


def _exact(like: State) -> GraphDraft:
    graph = GraphDraft()
    state, rows = state_in(graph, like), integers(graph, "candidates", "n").unsqueeze(0)
    request, catalogue = request_in(graph, "D"), _catalogue_in(graph)
    of_listed = model.score_listed(state, request, catalogue, has_position=True) + floats(graph, "own_offsets", 1, "L")
    scores = torch.cat([of_listed, model.score_new(state, request, catalogue, rows)], 1)
    return give_best(graph, scores, torch.cat([state["listed"], rows], 1), count(graph, "k"))


def _ready(fold: GraphDraft, state: State, catalogue: model.CatalogueTables) -> GraphDraft:
    """Without a position, new items differ only by their tags, so the fold can choose the best of them."""
    listed, unknown = state["listed"], catalogue.unknown
    of_rows = functional.pad(state["of_sets"].gather(1, catalogue.sets), (0, READY_DEPTH), value=-torch.inf)
    taken = torch.cat([torch.minimum(listed, unknown), unknown.unsqueeze(0)], 1)
    of_new, rows = top(of_rows.scatter(1, taken, taken.float() - torch.inf), torch.tensor([READY_DEPTH]), ordered=True)
    rows = torch.where(of_new > -torch.inf, rows, unknown)  # a small catalogue cannot fill the shortlist

    of_listed = model.score_listed(state, request_in(fold, "D", with_position=False), catalogue, has_position=False)
    give_best(fold, torch.cat([of_listed, of_new], 1), torch.cat([listed, rows], 1), torch.tensor([READY_DEPTH]))
    return fold.split_off(MOMENT_INPUTS, "state.ready_")


def _similar() -> GraphDraft:
    graph = GraphDraft()
    catalogue, item, added = _catalogue_in(graph), integers(graph, "item", 1), integers(graph, "candidates", "n")
    facts = catalogue.facts
    assert facts.tags and facts.positions is not None
    own, others = ((items, torch.minimum(items, catalogue.unknown)) for items in (item, added))
    overlap = partial(tag_overlap, facts.tags_of(*own), rarities=facts.tags.rarities)
    of_rows = overlap(catalogue.tag_sets.squeeze(0)).gather(0, catalogue.sets.squeeze(0))
    scores = torch.cat([overlap(facts.tags_of(*others)), of_rows], 0)
    positions = torch.cat([facts.positions_of(*others), facts.positions], 0)
    expose(graph, "rows", torch.cat([added, integers(graph, f"{TABLE}rows", "N")], 0))
    expose(graph, "scores", with_nearness(scores, facts.positions_of(*own), positions))
    return graph


if __name__ == "__main__":
    for name, content in template_files().items():
        (TEMPLATES / name).write_bytes(content)
