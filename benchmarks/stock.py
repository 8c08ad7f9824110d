"""The stock route: the same network through torch.onnx and quantize_dynamic, one input row per item.

It is given every head start that it can use: the user's vector is precomputed, and it stops at the first score.
"""

import logging
import os
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import onnxruntime
import torch
from onnxruntime.quantization import quantize_dynamic
from torch import Tensor, nn

from trainer import checkpoint as checkpoints
from trainer.contract import Items, State
from trainer.scoring import Scorer


def _example(scorer: Scorer) -> tuple[State, Tensor]:
    """The state and the conditions of the log's first event."""
    log = scorer.histories.log
    return scorer.fold(log.user[:1].astype(np.int64))[1], *scorer.histories.tensors(log.conditions[:1])


def _read_by_query(scorer: Scorer) -> dict[str, torch.Size]:
    """The state's entries that `query` cannot do without, and their shapes. The others serve the memory term."""
    state, conditions = _example(scorer)
    whole = scorer.model.query(state, conditions)

    def is_read(name: str) -> bool:
        try:
            return not scorer.model.query({key: state[key] for key in state.keys() - {name}}, conditions).equal(whole)
        except KeyError:
            return True

    return {name: value.shape[1:] for name, value in state.items() if is_read(name)}


def is_dot_product(scorer: Scorer) -> bool:
    """Whether an item's score is its vector times the query, plus its bias."""
    query, items = scorer.model.query(*_example(scorer)), scorer.ranking.at(torch.arange(2))
    if query.shape[1] != items.vector.shape[1]:
        return False
    return scorer.model.score(query, items).allclose(query @ items.vector.T + items.bias, atol=1e-4)


class RowPerItem(nn.Module):
    """With `shared_query` the user and the conditions come as one row, which only a hand-made export would do."""

    def __init__(self, scorer: Scorer, shared_query: bool) -> None:
        super().__init__()
        self.model, self.shared_query = scorer.model, shared_query
        self.vectors = nn.Embedding.from_pretrained(scorer.ranking.vector)
        self.biases = nn.Embedding.from_pretrained(scorer.ranking.bias[:, None])
        self.shapes, self.is_dot_product = _read_by_query(scorer), is_dot_product(scorer)

    def user_vector(self, state: State) -> Tensor:
        return torch.cat([state[name].reshape(len(state[name]), -1) for name in self.shapes], 1)

    def forward(self, user: Tensor, item: Tensor, conditions: Tensor) -> Tensor:
        parts = user.split([shape.numel() for shape in self.shapes.values()], 1)
        state = {name: part.reshape(-1, *shape) for (name, shape), part in zip(self.shapes.items(), parts, strict=True)}
        query, items = self.model.query(state, conditions), Items(self.vectors(item), self.biases(item)[:, 0])
        if self.shared_query:
            return self.model.score(query, items)[0]
        if self.is_dot_product:
            return (query * items.vector).sum(1) + items.bias
        return self.model.network.output(query, items.vector)


@contextmanager
def _quiet() -> Iterator[None]:
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)


def export_rows(network: RowPerItem, dimensions: int, path: Path) -> None:
    width = sum(shape.numel() for shape in network.shapes.values())
    rows, items = 1 if network.shared_query else 2, torch.export.Dim("items")
    per_query = None if network.shared_query else {0: items}
    with tempfile.TemporaryDirectory() as folder, _quiet():
        full = Path(folder) / "fp32.onnx"
        torch.onnx.export(
            network.eval(),
            (
                torch.zeros(rows, width),
                torch.zeros(2, dtype=torch.int64),
                torch.ones(rows, dimensions, dtype=torch.int64),
            ),
            full,
            input_names=["user", "item", "conditions"],
            output_names=["score"],
            dynamic_shapes=(per_query, {0: items}, per_query),
            verbose=False,
        )
        graph = onnx.load(full)
        del graph.graph.value_info[:]  # the quantiser transposes weights and then trips over their recorded shapes
        quantize_dynamic(graph, path)


def write_stock_model(directory: str | Path, model: str, path: Path) -> int:
    """Returns how many rows it can score. An item file may give the bundle more."""
    checkpoint = checkpoints.load(directory, model)
    scorer = Scorer(checkpoint, checkpoint.log)
    export_rows(RowPerItem(scorer, False), len(checkpoint.log.dimensions), path)
    return len(scorer.ranking.bias)


class StockRoute:
    def __init__(self, scorer: Scorer, path: Path, *, shared_query: bool = False) -> None:
        self.network = RowPerItem(scorer, shared_query)
        export_rows(self.network, len(scorer.histories.log.dimensions), path)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(str(path), options)
        self.items = np.arange(len(scorer.ranking.bias))
        self.rows = 1 if shared_query else len(self.items)

    def top(self, user_vector: np.ndarray, conditions: np.ndarray, k: int = 10) -> np.ndarray:
        user, situation = np.tile(user_vector, (self.rows, 1)), np.tile(conditions, (self.rows, 1))
        (scores,) = self.session.run(None, {"user": user, "item": self.items, "conditions": situation})
        best = np.argpartition(-scores, k)[:k]
        return best[np.argsort(-scores[best])]
