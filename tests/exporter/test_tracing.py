"""Each operator that the exporter can write gives torch's own result in onnxruntime.

To add an operator, add its row to CASES: one or more functions, whose arguments are named after entries of `inputs`.
"""

import inspect

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from torch.nn import functional

from exporter import operations, tracing
from exporter.onnx_graph import GraphDraft
from exporter.tables import Tables
from trainer.rows import add_rows, between, only_if, pick_rows, stepping, sum_of_later

WEIGHT, BIAS, TABLE = torch.linspace(-1, 1, 20).view(5, 4), torch.linspace(0, 1, 5), torch.arange(120.0).view(6, 20)


def inputs(n, seed):
    """A graph is traced with one `n` and run with another, so a size that it baked in shows."""
    random = torch.Generator().manual_seed(seed)
    x, y = torch.randn(2, n, 4, generator=random)
    y[0] = x[0]
    return {
        "x": x,
        "y": y,
        "positive": x.abs() + 0.1,
        "holes": torch.where(x > 0, x, torch.nan),
        "mask": x > y,
        "vector": torch.randn(4, generator=random),
        "flat": torch.randn(n * 4, generator=random),
        "matrix": torch.randn(4, 5, generator=random),
        "cube": torch.randn(n, 2, 4, generator=random),
        "rows": torch.randint(3, (n,), generator=random),
        "columns": torch.randint(4, (n, 4), generator=random),  # with repeats
        "shuffle": torch.rand(n, 4, generator=random).argsort(1),  # without
    }


CASES = {
    "add": [lambda x, y: x + y, lambda x: x + 2, lambda x, vector: x.add(vector)],
    "radd": [lambda x: 2 + x],
    "sub": [lambda x, y: x - y, lambda x: WEIGHT[0] - x],
    "rsub": [lambda x: 2 - x],
    "mul": [lambda x, y: x * y, lambda x: x * WEIGHT[0]],
    "rmul": [lambda x: 3 * x],
    "div": [lambda x, positive: torch.div(x, positive)],
    "truediv": [lambda x, positive: x / positive],
    "rtruediv": [lambda positive: 2 / positive],
    "pow": [lambda positive: positive**-0.5, lambda positive, x: positive**x],
    "exp": [lambda x: x.exp()],
    "log": [lambda positive: positive.log()],
    "tanh": [lambda x: x.tanh()],
    "sigmoid": [lambda x: x.sigmoid()],
    "where": [lambda mask, x, y: torch.where(mask, x, y), lambda mask, x: torch.where(mask, 0.0, x)],
    "matmul": [
        lambda x, matrix: x @ matrix,
        lambda cube: cube @ WEIGHT.T,
        lambda x, vector: x @ vector,
        lambda cube: cube @ WEIGHT[0],
    ],
    "eq": [lambda x, y: x == y, lambda columns, shuffle: columns == shuffle],
    "lt": [lambda x, y: x < y],
    "gt": [lambda x, y: x > y, lambda x: x > 0],
    "logical_and": [lambda mask, x: torch.logical_and(mask, x > 0)],
    "isnan": [lambda holes: holes.isnan()],
    "linear": [
        lambda x: functional.linear(x, WEIGHT, BIAS),
        lambda x: functional.linear(x, WEIGHT),
        lambda cube: functional.linear(cube, WEIGHT, BIAS),
        lambda cube: functional.linear(cube, WEIGHT),
        lambda x, y: functional.linear(x, y),
    ],
    "addmm": [lambda x, matrix: torch.addmm(BIAS, x, matrix)],
    "embedding": [lambda columns: functional.embedding(columns, TABLE, padding_idx=0)],
    "elu": [lambda x: functional.elu(x), lambda x: functional.elu(x, 0.5)],
    "relu": [lambda x: functional.relu(x)],
    "square": [lambda x: x.square()],
    "clamp": [lambda x: x.clamp(-0.5, 0.5), lambda x: x.clamp(min=0), lambda x: x.clamp(max=0)],
    "sum": [lambda cube: cube.sum(-1), lambda cube: cube.sum(0, keepdim=True)],
    "amin": [lambda cube: cube.amin(-1), lambda cube: cube.amin(0, keepdim=True)],
    "amax": [lambda cube: cube.amax(-1), lambda columns: columns.amax(0)],
    "softmax": [lambda x: x.softmax(1)],
    "log_softmax": [lambda x: x.log_softmax(0)],
    "sqrt": [lambda positive: positive.sqrt()],
    "between": [
        lambda x, rows: between(x, rows.narrow(0, 0, 1), torch.tensor([4]), 1),
        lambda x: between(x, torch.tensor([-5]), torch.tensor([2**31]), 0),
    ],
    "cumsum": [lambda x: x.cumsum(0), lambda x: x.cumsum(-1)],
    "unsqueeze": [lambda x: x.unsqueeze(1), lambda x: x.unsqueeze(-1)],
    "squeeze": [lambda x: x.unsqueeze(1).squeeze(1), lambda x: (x.unsqueeze(1) * 2).squeeze(1)],
    "flatten": [lambda cube: cube.flatten(1), lambda cube: cube.flatten(0)],
    "unflatten": [lambda x: x.unflatten(1, (2, 2)), lambda flat: flat.unflatten(0, (-1, 4))],
    "transpose": [lambda cube: cube.transpose(0, 2), lambda cube: cube.transpose(1, 2)],
    "reshape_as": [lambda flat, x: flat.reshape_as(x)],
    "narrow": [lambda x: x.narrow(1, 1, 2)],
    "select": [lambda cube: cube.select(1, 1), lambda x: x.select(0, -1)],
    "getitem": [lambda x, rows: x[rows], lambda rows: TABLE[rows], lambda cube: cube[..., 1:], lambda x: x[..., -3:-1]],
    "cat": [lambda x, y: torch.cat([x, y], -1), lambda x: torch.cat([WEIGHT, x], 0)],
    "stack": [
        lambda x, y: torch.stack([x, y], 1),
        lambda x, y: torch.stack([x, y], -1),
        lambda flat: torch.stack([flat.unsqueeze(0), flat.unsqueeze(0) * 2], 1),
        lambda flat: torch.stack([flat.unsqueeze(0), flat.unsqueeze(0) * 2], -1),
    ],
    "expand_as": [lambda vector, x: vector.expand_as(x)],
    "mod": [lambda columns: columns % torch.tensor(3)],
    "minimum": [lambda columns: torch.minimum(columns, torch.tensor(2))],
    "maximum": [lambda columns: torch.maximum(columns, torch.tensor(2))],
    "pad": [lambda cube: functional.pad(cube, (2, 0, 0, 1)), lambda rows: functional.pad(rows, (0, 2), value=7)],
    "sum_of_later": [lambda x: sum_of_later(x)],
    "topk": [lambda x: x.topk(2)[0], lambda x: x.topk(2)[1]],
    "add_rows": [
        lambda rows, x: add_rows(WEIGHT[None], rows.unsqueeze(0).unsqueeze(2), x.unsqueeze(0)),
        lambda rows, x, y: add_rows(y.unsqueeze(0), rows.unsqueeze(0).unsqueeze(2), x.unsqueeze(0)),
        lambda rows, x, y: add_rows(y, rows.unsqueeze(1), x),
    ],
    "pick_rows": [lambda x, rows: pick_rows(x.unsqueeze(0), rows.unsqueeze(0))],
    "zeros_like": [lambda x: torch.zeros_like(x), lambda rows: torch.zeros_like(rows, dtype=torch.float32)],
    "ones_like": [lambda x: torch.ones_like(x), lambda rows: torch.ones_like(rows, dtype=torch.float32)],
    "gather": [lambda x, columns: x.gather(1, columns)],
    "scatter": [lambda x, shuffle, y: x.scatter(1, shuffle, y)],
    "scatter_add": [lambda x, columns, y: x.scatter_add(1, columns, y)],
    "scatter_reduce": [lambda x, columns, y: x.scatter_reduce(1, columns, y, "amax")],
    "long": [lambda x: (x * 3).long()],
    "float": [lambda mask: mask.float(), lambda rows: rows.float()],
}


def run(graph, given, folder):
    graph.finish(tables := Tables())
    (folder / "tables").write_bytes(tables.content)
    (folder / "graph.onnx").write_bytes(graph.serialise("tables"))
    session = onnxruntime.InferenceSession(folder / "graph.onnx")
    return session.run(None, {name: np.asarray(given[name]) for name in graph.input_names})


def test_every_operator_has_a_case():
    methods = {name for name in vars(operations.OperationWriter) if not name.startswith("_")} - {"node", "nodes"}
    assert {name for name, cases in CASES.items() if cases} == {*methods, *operations.DIRECT, *tracing._OPERATORS}


@pytest.mark.parametrize(
    ("operator", "function"),
    [pytest.param(name, case, id=f"{name}-{n}") for name, cases in CASES.items() for n, case in enumerate(cases)],
)
def test_an_operator_gives_torchs_result(operator, function, monkeypatch, tmp_path):
    applied, apply = [], tracing._apply
    monkeypatch.setattr(tracing, "_apply", lambda name, *rest: applied.append(name.strip("_")) or apply(name, *rest))
    names, graph = list(inspect.signature(function).parameters), GraphDraft()
    examples = inputs(3, seed=0)
    symbols = [tracing.declare(graph, name, examples[name], [None] * examples[name].dim()) for name in names]
    tracing.expose(graph, "result", function(*symbols))
    assert operator in applied
    given = inputs(7, seed=1)
    (got,) = run(graph, given, tmp_path)
    wanted = function(*(given[name] for name in names)).numpy()
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
    np.testing.assert_allclose(got.astype(float), wanted.astype(float), rtol=1e-5, atol=1e-6)


def test_an_operator_that_has_no_form_is_named():
    with pytest.raises(NotImplementedError, match="no ONNX form for torch's erfinv"):
        tracing.declare(GraphDraft(), "x", torch.zeros(1), [1]).erfinv()


def branching_and_looping(x, turns):
    """The branch and the loop's body both read a value from outside, which the graph also gives out."""
    doubled = x * 2
    start = only_if(turns > torch.tensor(1), lambda: doubled + TABLE[:1, :4], x)
    return doubled, stepping(turns, lambda turn, value: value * 0.5 + doubled * turn.float(), start)


@pytest.mark.parametrize("turns", [0, 1, 3])
def test_branches_and_loops_give_torchs_result(turns, tmp_path):
    graph, given = GraphDraft(), {"x": inputs(7, seed=1)["x"], "turns": torch.tensor([turns])}
    x, count = (
        tracing.declare(graph, "x", torch.zeros(3, 4), [None, 4]),
        tracing.declare(graph, "turns", given["turns"], [1]),
    )
    for name, value in zip(("doubled", "result"), branching_and_looping(x, count), strict=True):
        tracing.expose(graph, name, value)
    for got, wanted in zip(run(graph, given, tmp_path), branching_and_looping(**given), strict=True):
        np.testing.assert_allclose(got, wanted.numpy(), rtol=1e-5, atol=1e-6)


def test_a_graph_that_is_split_off_takes_only_what_cannot_be_done_before(tmp_path):
    early, given = GraphDraft(), inputs(7, seed=1)
    x, y = (tracing.declare(early, name, torch.zeros(3, 4), [None, 4]) for name in "xy")
    tracing.expose(early, "result", (x.exp() + 1).log() * y + x)
    late = early.split_off(["y"], "kept_")
    kept = dict(zip(early.output_names, run(early, given, tmp_path), strict=True))
    (got,) = run(late, kept | given, tmp_path)
    np.testing.assert_allclose(got, (functional.softplus(given["x"]) * given["y"] + given["x"]).numpy(), atol=1e-5)
    assert [node.op_type for node in onnx.load(tmp_path / "graph.onnx").graph.node] == ["Mul", "Add"]
