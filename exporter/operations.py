"""The ONNX form of each torch operation that a model may use."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from onnx import TensorProto
from torch import Tensor

from exporter.onnx_graph import GraphDraft

DIRECT = {  # operations that are one ONNX operator, with the same operands
    **{name: name.title() for name in ("add", "sub", "mul", "div", "pow", "exp", "log", "tanh", "sigmoid", "where")},
    **{"truediv": "Div", "eq": "Equal", "lt": "Less", "gt": "Greater", "isnan": "IsNaN"},
    **{"mod": "Mod", "minimum": "Min", "maximum": "Max", "sqrt": "Sqrt", "logical_and": "And"},
}


class Symbol:
    """A value in a graph. Its example has the same type and rank."""

    def __init__(self, graph: GraphDraft, name: str, example: Tensor) -> None:
        self.graph, self.name, self.example = graph, name, example
        graph.types[name] = example.detach().numpy().dtype, example.dim()

    def dim(self) -> int:
        return self.example.dim()


class OperationWriter:
    """A method per torch operation, with torch's arguments. Each returns the name of its result."""

    def __init__(self, graph: GraphDraft, result: Tensor) -> None:
        self.graph, self.result = graph, result

    def nodes(self, kind: str, inputs: Sequence[Any], outputs: int, attributes: dict[str, Any]) -> list[str]:
        return self.graph.node(kind, [self._name(each) for each in inputs], outputs, attributes)

    def node(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        return self.nodes(kind, inputs, 1, attributes)[0]

    def _name(self, operand: Any) -> str:
        """A bare number is a float, and a list holds axes or sizes."""
        if isinstance(operand, Symbol | str):
            return operand if isinstance(operand, str) else operand.name
        if isinstance(operand, Tensor):
            return self.graph.constant(operand.detach().numpy())
        if isinstance(operand, np.ndarray):
            return self.graph.constant(operand)
        return self.graph.constant(np.array(operand, np.int64 if isinstance(operand, list) else np.float32))

    def linear(self, x: Symbol, weight: Any, bias: Any = None) -> str:
        biases = [] if bias is None else [bias]
        if isinstance(weight, Symbol):
            return self.node("Gemm", x, weight, *biases, transB=1)
        if x.dim() == 2:
            return self.node("Gemm", x, weight.T, *biases)
        product = self.node("MatMul", x, weight.T)
        return self.node("Add", product, bias) if biases else product

    def matmul(self, x: Any, y: Any) -> str:
        if x.dim() > 1 and isinstance(y, Tensor) and y.dim() == 1:  # onnxruntime would make a call for each row
            return self.squeeze(self.node("MatMul", x, y[:, None]), -1)
        return self.node("MatMul", x, y)

    def addmm(self, start: Any, x: Any, y: Any) -> str:
        return self.node("Gemm", x, y, start)

    def embedding(self, rows: Symbol, weight: Tensor, **training_only: Any) -> str:
        return self.node("Gather", weight, rows)

    def elu(self, x: Symbol, alpha: float = 1.0, inplace: bool = False) -> str:
        return self.node("Elu", x, alpha=alpha)

    def relu(self, x: Symbol, inplace: bool = False) -> str:
        return self.node("Relu", x)

    def square(self, x: Symbol) -> str:
        return self.node("Mul", x, x)

    def clamp(self, x: Symbol, min: float = -np.inf, max: float = np.inf) -> str:
        return self.node("Clip", x, min, max)

    def sum(self, x: Symbol, axis: int, keepdim: bool = False) -> str:
        return self.node("ReduceSum", x, [axis % x.dim()], keepdims=int(keepdim))

    def amin(self, x: Symbol, axis: int, keepdim: bool = False) -> str:
        return self.node("ReduceMin", x, [axis % x.dim()], keepdims=int(keepdim))

    def amax(self, x: Symbol, axis: int, keepdim: bool = False) -> str:
        return self.node("ReduceMax", x, [axis % x.dim()], keepdims=int(keepdim))

    def softmax(self, x: Symbol, axis: int) -> str:
        return self.node("Softmax", x, axis=axis)

    def log_softmax(self, x: Symbol, axis: int) -> str:
        return self.node("LogSoftmax", x, axis=axis)

    def cumsum(self, x: Symbol, axis: int) -> str:
        return self.node("CumSum", x, np.array(axis))

    def unsqueeze(self, x: Symbol | str, axis: int) -> str:
        return self.graph.undone("Squeeze", self._name(x), self._name([axis])) or self.node("Unsqueeze", x, [axis])

    def squeeze(self, x: Symbol | str, axis: int) -> str:
        return self.graph.undone("Unsqueeze", self._name(x), self._name([axis])) or self.node("Squeeze", x, [axis])

    def flatten(self, x: Symbol, start: int) -> str:
        return self.node("Reshape", x, [0] * start + [-1])

    def unflatten(self, x: Symbol, axis: int, sizes: Sequence[int]) -> str:
        flat = self.graph.undone("Reshape", x.name, self._name([0] * axis + [-1]))
        return self.node("Reshape", flat or x, [0] * axis + list(sizes))

    def transpose(self, x: Symbol, first: int, second: int) -> str:
        swapped = {first: second, second: first}
        return self.node("Transpose", x, perm=[swapped.get(axis, axis) for axis in range(x.dim())])

    def reshape_as(self, x: Symbol, like: Symbol) -> str:
        return self.node("Reshape", x, self.node("Shape", like))

    def narrow(self, x: Symbol, axis: int, start: int, length: int) -> str:
        return self.node("Slice", x, [start], [start + length], [axis])

    def between(self, x: Symbol, start: Any, stop: Any, axis: int) -> str:
        return self.node("Slice", x, start, stop, [axis])

    def select(self, x: Symbol, axis: int, index: int) -> str:
        return self.node("Gather", x, np.array(index), axis=axis)

    def getitem(self, x: Any, index: Any) -> str:
        """Only `table[rows]` and `x[..., start:stop]`."""
        if isinstance(index, Symbol):
            return self.node("Gather", x, index)
        assert index == (..., slice(index[1].start, index[1].stop))
        stop = np.iinfo(np.int64).max if index[1].stop is None else index[1].stop
        return self.node("Slice", x, [index[1].start or 0], [stop], [-1])

    def pad(self, x: Symbol, sizes: Sequence[int], mode: str = "constant", value: float | None = None) -> str:
        both = [*sizes, *[0] * (2 * x.dim() - len(sizes))]
        return self.node("Pad", x, both[-2::-2] + both[::-2], self.result.new_full((), value or 0))

    def sum_of_later(self, x: Symbol) -> str:
        return self.node("CumSum", x, np.array(-1), exclusive=1, reverse=1)

    def topk(self, x: Symbol, count: int) -> list[str]:
        return self.nodes("TopK", [x, [count]], 2, {})

    def add_rows(self, start: Any, slots: Symbol, rows: Symbol) -> str:
        """For a batch of one, like `pick_rows`."""
        if rows.dim() == 2:
            return self.node("ScatterND", start, slots, rows, reduction="add")
        table = self.squeeze(start, 0) if isinstance(start, Symbol) else start[0]
        return self.unsqueeze(self.node("ScatterND", table, slots, rows, reduction="add"), 0)

    def pick_rows(self, table: Symbol, slots: Symbol) -> str:
        return self.node("Gather", self.squeeze(table, 0), slots)

    def cat(self, parts: Sequence[Any], axis: int) -> str:
        return self.node("Concat", *parts, axis=axis)

    def stack(self, parts: Sequence[Symbol], axis: int) -> str:
        if parts[0].dim() > 2 or len(parts[0].example) > 1 or axis == 0:
            return self.cat([self.unsqueeze(part, axis) for part in parts], axis)
        # The rows of a batch of one need no node each, and whole rows are copied faster than columns.
        rows = self.cat(parts, 0)
        return self.unsqueeze(rows if axis == 1 else self.node("Transpose", rows), 0)

    def expand_as(self, x: Any, like: Symbol) -> str:
        return self.node("Expand", x, self.node("Shape", like))

    def zeros_like(self, like: Symbol, dtype: torch.dtype | None = None) -> str:
        return self.expand_as(self.result.new_zeros(()), like)

    def ones_like(self, like: Symbol, dtype: torch.dtype | None = None) -> str:
        return self.expand_as(self.result.new_ones(()), like)

    def gather(self, x: Any, axis: int, index: Any) -> str:
        return self.node("GatherElements", x, index, axis=axis)

    def scatter(self, x: Any, axis: int, index: Any, values: Any) -> str:
        return self.node("ScatterElements", x, index, values, axis=axis)

    def scatter_add(self, x: Any, axis: int, index: Any, values: Any) -> str:
        return self.node("ScatterElements", x, index, values, axis=axis, reduction="add")

    def scatter_reduce(self, x: Any, axis: int, index: Any, values: Any, reduce: str) -> str:
        return self.node("ScatterElements", x, index, values, axis=axis, reduction={"amax": "max"}[reduce])

    def long(self, x: Symbol) -> str:
        return self.node("Cast", x, to=TensorProto.INT64)

    def float(self, x: Symbol) -> str:
        return self.node("Cast", x, to=TensorProto.FLOAT)
