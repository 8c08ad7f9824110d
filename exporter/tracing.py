"""Runs a model's torch code on symbolic values, writing one ONNX node per operation.

torch.onnx takes seconds a graph and adds shape arithmetic, and a request pays about a microsecond for every node.
Each value carries an example tensor, so torch itself works out types and ranks. Work on weights alone is simply done.
"""

from collections.abc import Callable, Sequence
from functools import partial, partialmethod
from typing import Any, cast

import numpy as np
import torch
from onnx import TensorProto
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map

from exporter.onnx_graph import GraphDraft
from trainer.rows import only_if, stepping


class Value:
    def __init__(self, graph: GraphDraft, name: str, example: Tensor) -> None:
        self.graph, self.name, self.example = graph, name, example
        graph.types[name] = example.detach().numpy().dtype, example.dim()

    @classmethod
    def __torch_function__(
        cls, function: Callable[..., Any], types: object, args: Sequence[Any], kwargs: dict[str, Any] | None = None
    ) -> Any:
        if function in _CONTROL_FLOW:
            return _CONTROL_FLOW[function](*args)
        return _apply(function.__name__, function, args, kwargs or {})

    def _method(self, method: str, *args: Any, **kwargs: Any) -> Any:
        return _apply(method, getattr(Tensor, method), (self, *args), kwargs)

    def dim(self) -> int:
        return self.example.dim()

    def _constant(self, method: str, *args: Any) -> Tensor:
        constant: Tensor = getattr(self.example, method)(*args)
        return constant

    new_zeros, new_ones, new_full, new_tensor = map(
        partial(partialmethod, _constant), ("new_zeros", "new_ones", "new_full", "new_tensor")
    )

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return partial(self._method, method)


_ARITHMETIC = "add", "radd", "sub", "rsub", "mul", "rmul", "truediv", "rtruediv", "mod", "pow", "matmul"
_OPERATORS = *_ARITHMETIC, "eq", "lt", "gt"
for _name in (*_OPERATORS, "getitem"):
    setattr(Value, f"__{_name}__", partialmethod(Value._method, f"__{_name}__"))


def declare(graph: GraphDraft, name: str, example: Tensor, shape: list[int | str | None]) -> Tensor:
    """A graph input. To the type checker, and to a model's code, it is a tensor."""
    graph.input(name, example.numpy().dtype, shape)
    return cast(Tensor, Value(graph, name, example))


def expose(graph: GraphDraft, name: str, tensor: Tensor) -> None:
    graph.output(name, cast(Value, tensor).name)


def example_of(tensor: Any) -> Any:
    return tensor.example if isinstance(tensor, Value) else tensor


def operator(name: str, inputs: Sequence[Any], *examples: Tensor, **attributes: Any) -> list[Tensor]:
    """An ONNX operator that torch has no word for. `examples` stand for its outputs."""
    graph = next(each.graph for each in inputs if isinstance(each, Value))
    names = _Writer(graph, examples[0]).nodes(name, inputs, len(examples), attributes)
    return [cast(Tensor, Value(graph, *each)) for each in zip(names, examples, strict=True)]


def _apply(name: str, function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    graph = next(each.graph for each in tree_leaves((args, kwargs)) if isinstance(each, Value))
    example = function(*tree_map(example_of, args), **tree_map(example_of, kwargs))
    name, writer = name.strip("_"), _Writer(graph, example)
    if name in _DIRECT:
        return Value(graph, writer.node(_DIRECT[name], *args), example)
    if name[0] == "r" and name[1:] in _DIRECT:
        return Value(graph, writer.node(_DIRECT[name[1:]], *args[::-1]), example)
    if not hasattr(writer, name):
        raise NotImplementedError(f"exporter/tracing.py has no ONNX form for torch's {name}")
    names = getattr(writer, name)(*args, **kwargs)
    if isinstance(names, str):
        return Value(graph, names, example)
    return [Value(graph, *each) for each in zip(names, example, strict=True)]


def _if(condition: Value, change: Callable[[], Value], unchanged: Value) -> Tensor:
    graph = condition.graph
    branches = {
        "then_branch": graph.subgraph([], lambda: [change().name]),
        "else_branch": graph.subgraph([], lambda: [unchanged.name]),
    }
    return operator("If", [condition], unchanged.example, **branches)[0]


def _loop(steps: Value, step: Callable[[Value, Value], Value], start: Value) -> Tensor:
    graph = steps.graph
    turn, goes_on, carried = (
        Value(graph, graph.new_name(), example) for example in (torch.tensor(0), torch.tensor(True), start.example)
    )
    body = graph.subgraph([turn.name, goes_on.name, carried.name], lambda: [goes_on.name, step(turn, carried).name])
    return operator("Loop", [steps, "", start], start.example, body=body)[0]


_CONTROL_FLOW: dict[Callable[..., Any], Callable[..., Tensor]] = {only_if: _if, stepping: _loop}
_DIRECT = {
    **{name: name.title() for name in ("add", "sub", "mul", "div", "pow", "exp", "log", "tanh", "sigmoid", "where")},
    **{"truediv": "Div", "eq": "Equal", "lt": "Less", "gt": "Greater", "isnan": "IsNaN"},
    **{"mod": "Mod", "minimum": "Min", "maximum": "Max", "sqrt": "Sqrt", "logical_and": "And"},
}


class _Writer:
    """A method per torch operation, with torch's arguments. Each returns the name of its result."""

    def __init__(self, graph: GraphDraft, result: Tensor) -> None:
        self.graph, self.result = graph, result

    def nodes(self, kind: str, inputs: Sequence[Any], outputs: int, attributes: dict[str, Any]) -> list[str]:
        return self.graph.node(kind, [self._name(each) for each in inputs], outputs, attributes)

    def node(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        return self.nodes(kind, inputs, 1, attributes)[0]

    def _name(self, operand: Any) -> str:
        """A bare number is a float, and a list holds axes or sizes."""
        if isinstance(operand, Value | str):
            return operand if isinstance(operand, str) else operand.name
        if isinstance(operand, Tensor):
            return self.graph.constant(operand.detach().numpy())
        if isinstance(operand, np.ndarray):
            return self.graph.constant(operand)
        return self.graph.constant(np.array(operand, np.int64 if isinstance(operand, list) else np.float32))

    def linear(self, x: Value, weight: Any, bias: Any = None) -> str:
        biases = [] if bias is None else [bias]
        if isinstance(weight, Value):
            return self.node("Gemm", x, weight, *biases, transB=1)
        if x.example.dim() == 2:
            return self.node("Gemm", x, weight.T, *biases)
        product = self.node("MatMul", x, weight.T)
        return self.node("Add", product, bias) if biases else product

    def matmul(self, x: Any, y: Any) -> str:
        if x.dim() > 1 and isinstance(y, Tensor) and y.dim() == 1:  # onnxruntime would make a call for each row
            return self.squeeze(self.node("MatMul", x, y[:, None]), -1)
        return self.node("MatMul", x, y)

    def addmm(self, start: Any, x: Any, y: Any) -> str:
        return self.node("Gemm", x, y, start)

    def embedding(self, rows: Value, weight: Tensor, **training_only: Any) -> str:
        return self.node("Gather", weight, rows)

    def elu(self, x: Value, alpha: float = 1.0, inplace: bool = False) -> str:
        return self.node("Elu", x, alpha=alpha)

    def relu(self, x: Value, inplace: bool = False) -> str:
        return self.node("Relu", x)

    def square(self, x: Value) -> str:
        return self.node("Mul", x, x)

    def clamp(self, x: Value, min: float = -np.inf, max: float = np.inf) -> str:
        return self.node("Clip", x, min, max)

    def sum(self, x: Value, axis: int, keepdim: bool = False) -> str:
        return self.node("ReduceSum", x, [axis % x.example.dim()], keepdims=int(keepdim))

    def amin(self, x: Value, axis: int, keepdim: bool = False) -> str:
        return self.node("ReduceMin", x, [axis % x.example.dim()], keepdims=int(keepdim))

    def amax(self, x: Value, axis: int, keepdim: bool = False) -> str:
        return self.node("ReduceMax", x, [axis % x.example.dim()], keepdims=int(keepdim))

    def softmax(self, x: Value, axis: int) -> str:
        return self.node("Softmax", x, axis=axis)

    def log_softmax(self, x: Value, axis: int) -> str:
        return self.node("LogSoftmax", x, axis=axis)

    def cumsum(self, x: Value, axis: int) -> str:
        return self.node("CumSum", x, np.array(axis))

    def unsqueeze(self, x: Value | str, axis: int) -> str:
        return self.graph.undone("Squeeze", self._name(x), self._name([axis])) or self.node("Unsqueeze", x, [axis])

    def squeeze(self, x: Value | str, axis: int) -> str:
        return self.graph.undone("Unsqueeze", self._name(x), self._name([axis])) or self.node("Squeeze", x, [axis])

    def flatten(self, x: Value, start: int) -> str:
        return self.node("Reshape", x, [0] * start + [-1])

    def unflatten(self, x: Value, axis: int, sizes: Sequence[int]) -> str:
        flat = self.graph.undone("Reshape", x.name, self._name([0] * axis + [-1]))
        return self.node("Reshape", flat or x, [0] * axis + list(sizes))

    def transpose(self, x: Value, first: int, second: int) -> str:
        swapped = {first: second, second: first}
        return self.node("Transpose", x, perm=[swapped.get(axis, axis) for axis in range(x.dim())])

    def reshape_as(self, x: Value, like: Value) -> str:
        return self.node("Reshape", x, self.node("Shape", like))

    def narrow(self, x: Value, axis: int, start: int, length: int) -> str:
        return self.node("Slice", x, [start], [start + length], [axis])

    def between(self, x: Value, start: Any, stop: Any, axis: int) -> str:
        return self.node("Slice", x, start, stop, [axis])

    def select(self, x: Value, axis: int, index: int) -> str:
        return self.node("Gather", x, np.array(index), axis=axis)

    def getitem(self, x: Any, index: Any) -> str:
        """Only `table[rows]` and `x[..., start:stop]`."""
        if isinstance(index, Value):
            return self.node("Gather", x, index)
        assert index == (..., slice(index[1].start, index[1].stop))
        stop = np.iinfo(np.int64).max if index[1].stop is None else index[1].stop
        return self.node("Slice", x, [index[1].start or 0], [stop], [-1])

    def pad(self, x: Value, sizes: Sequence[int], mode: str = "constant", value: float | None = None) -> str:
        both = [*sizes, *[0] * (2 * x.dim() - len(sizes))]
        return self.node("Pad", x, both[-2::-2] + both[::-2], self.result.new_full((), value or 0))

    def sum_of_later(self, x: Value) -> str:
        return self.node("CumSum", x, np.array(-1), exclusive=1, reverse=1)

    def topk(self, x: Value, count: int) -> list[str]:
        return self.nodes("TopK", [x, [count]], 2, {})

    def add_rows(self, start: Any, slots: Value, rows: Value) -> str:
        """For a batch of one, like `pick_rows`."""
        if rows.dim() == 2:
            return self.node("ScatterND", start, slots, rows, reduction="add")
        table = self.squeeze(start, 0) if isinstance(start, Value) else start[0]
        return self.unsqueeze(self.node("ScatterND", table, slots, rows, reduction="add"), 0)

    def pick_rows(self, table: Value, slots: Value) -> str:
        return self.node("Gather", self.squeeze(table, 0), slots)

    def cat(self, parts: Sequence[Any], axis: int) -> str:
        return self.node("Concat", *parts, axis=axis)

    def stack(self, parts: Sequence[Value], axis: int) -> str:
        if parts[0].dim() > 2 or len(parts[0].example) > 1 or axis == 0:
            return self.cat([self.unsqueeze(part, axis) for part in parts], axis)
        # The rows of a batch of one need no node each, and whole rows are copied faster than columns.
        rows = self.cat(parts, 0)
        return self.unsqueeze(rows if axis == 1 else self.node("Transpose", rows), 0)

    def expand_as(self, x: Any, like: Value) -> str:
        return self.node("Expand", x, self.node("Shape", like))

    def zeros_like(self, like: Value, dtype: torch.dtype | None = None) -> str:
        return self.expand_as(self.result.new_zeros(()), like)

    def ones_like(self, like: Value, dtype: torch.dtype | None = None) -> str:
        return self.expand_as(self.result.new_ones(()), like)

    def gather(self, x: Any, axis: int, index: Any) -> str:
        return self.node("GatherElements", x, index, axis=axis)

    def scatter(self, x: Any, axis: int, index: Any, values: Any) -> str:
        return self.node("ScatterElements", x, index, values, axis=axis)

    def scatter_add(self, x: Any, axis: int, index: Any, values: Any) -> str:
        return self.node("ScatterElements", x, index, values, axis=axis, reduction="add")

    def scatter_reduce(self, x: Any, axis: int, index: Any, values: Any, reduce: str) -> str:
        return self.node("ScatterElements", x, index, values, axis=axis, reduction={"amax": "max"}[reduce])

    def long(self, x: Value) -> str:
        return self.node("Cast", x, to=TensorProto.INT64)

    def float(self, x: Value) -> str:
        return self.node("Cast", x, to=TensorProto.FLOAT)
