"""Runs a model's torch code on symbolic values, writing one ONNX node per operation.

torch.onnx takes seconds a graph and adds shape arithmetic, and a request pays about a microsecond for every node.
Each value carries an example tensor, so torch itself works out types and ranks. Work on weights alone is simply done.
"""

from collections.abc import Callable, Sequence
from functools import partial, partialmethod
from typing import Any, cast

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map

from exporter.onnx_graph import GraphDraft
from exporter.operations import DIRECT, OperationWriter, Symbol
from trainer.rows import only_if, stepping


class Value(Symbol):
    """Stands in for a tensor."""

    @classmethod
    def __torch_function__(
        cls, function: Callable[..., Any], types: object, args: Sequence[Any], kwargs: dict[str, Any] | None = None
    ) -> Any:
        if function in _CONTROL_FLOW:
            return _CONTROL_FLOW[function](*args)
        return _apply(function.__name__, function, args, kwargs or {})

    def _method(self, method: str, *args: Any, **kwargs: Any) -> Any:
        return _apply(method, getattr(Tensor, method), (self, *args), kwargs)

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
    names = OperationWriter(graph, examples[0]).nodes(name, inputs, len(examples), attributes)
    return [cast(Tensor, Value(graph, *each)) for each in zip(names, examples, strict=True)]


def _apply(name: str, function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    graph = next(each.graph for each in tree_leaves((args, kwargs)) if isinstance(each, Value))
    example = function(*tree_map(example_of, args), **tree_map(example_of, kwargs))
    name, writer = name.strip("_"), OperationWriter(graph, example)
    if name in DIRECT:
        return Value(graph, writer.node(DIRECT[name], *args), example)
    if name[0] == "r" and name[1:] in DIRECT:
        return Value(graph, writer.node(DIRECT[name[1:]], *args[::-1]), example)
    if not hasattr(writer, name):
        raise NotImplementedError(f"exporter/operations.py has no ONNX form for torch's {name}")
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
