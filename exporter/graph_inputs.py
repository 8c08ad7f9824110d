"""The inputs and outputs that every bundle's graphs share. docs/bundle.md specifies them."""

import torch
from torch import Tensor

from exporter.onnx_graph import GraphDraft
from exporter.shortlisting import top
from exporter.tracing import declare, example_of, expose
from runtime.bundle.catalogue import TAGS_PER_ITEM
from trainer.contract import History, Request, State, Strangers

MOMENT_INPUTS = ("conditions", "week_slot", "pause_s")


def integers(graph: GraphDraft, name: str, *shape: int | str, dtype: torch.dtype = torch.int64) -> Tensor:
    return _declared(graph, name, shape, dtype)


def floats(graph: GraphDraft, name: str, *shape: int | str) -> Tensor:
    return _declared(graph, name, shape, torch.float32)


def _declared(graph: GraphDraft, name: str, shape: tuple[int | str, ...], dtype: torch.dtype) -> Tensor:
    """A size that is a name is known only when the graph runs."""
    example = torch.zeros([size if isinstance(size, int) else 2 for size in shape], dtype=dtype)
    return declare(graph, name, example, list(shape))


def count(graph: GraphDraft, name: str) -> Tensor:
    return declare(graph, name, torch.tensor([2]), [1])


def history_in(graph: GraphDraft, dimensions: int | str) -> History:
    return History(
        integers(graph, "own_items", 1, "M"),
        integers(graph, "slots", 1, "E"),
        integers(graph, "event_conditions", 1, dimensions, "E", dtype=torch.int32),
        week_slots=integers(graph, "week_slots", 1, "E"),
        **{name: floats(graph, name, 1, "E") for name in ("ratings", "uses", "told", "gaps_s")},
    )


def strangers_in(graph: GraphDraft) -> Strangers:
    tags = integers(graph, "stranger_tags", "S", TAGS_PER_ITEM, dtype=torch.int32)
    return Strangers(tags, floats(graph, "stranger_positions", "S", 3))


def request_in(graph: GraphDraft, dimensions: int | str, *, with_position: bool = True) -> Request:
    return Request(
        integers(graph, "conditions", 1, dimensions, dtype=torch.int32),
        integers(graph, "week_slot", 1, 1),
        floats(graph, "pause_s", 1, 1),
        floats(graph, "position", 1, 3) if with_position else torch.full((1, 3), torch.nan),
    )


def state_in(graph: GraphDraft, like: State) -> State:
    return {
        name: declare(graph, f"state.{name}", example_of(value), [None] * value.dim()) for name, value in like.items()
    }


def give_best(graph: GraphDraft, scores: Tensor, rows: Tensor, k: Tensor) -> GraphDraft:
    best, places = top(scores, k, ordered=True)
    expose(graph, "rows", rows.gather(1, places))
    expose(graph, "scores", best)
    return graph


def give_state(fold: GraphDraft, state: State, graphs: list[GraphDraft]) -> None:
    """Only the entries that one of the graphs reads."""
    needed = set().union(*(graph.needed() for graph in graphs))
    for name, value in state.items():
        if f"state.{name}" in needed:
            expose(fold, f"state.{name}", value)
