"""A graph under construction."""

from collections.abc import Callable, Collection
from itertools import count
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from exporter.onnx_nodes import needed_nodes, read_by, rename, without_identities
from exporter.tables import Tables

IR_VERSION, OPSET = 8, 18  # onnxruntime 1.17 loads these
INLINE_BYTES = 256  # shape inference must be able to read the small constants


class GraphDraft:
    def __init__(self) -> None:
        self.types: dict[str, tuple[np.dtype[Any], int]] = {}  # each traced value's type and rank
        self._nodes: list[onnx.NodeProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []
        self._constants: dict[str, NDArray[Any]] = {}
        self._constant_names: dict[object, str] = {}
        self._computed: dict[object, list[str]] = {}
        self._tensors: dict[str, onnx.TensorProto] = {}
        self._numbers = count()

    def input(self, name: str, dtype: np.dtype[Any], shape: list[int | str | None]) -> None:
        self._inputs.append(helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape))

    def output(self, name: str, source: str) -> None:
        self._nodes.append(helper.make_node("Identity", [source], [name]))
        self._outputs.append(self._described(name, source))

    def constant(self, array: NDArray[Any]) -> str:
        """A large one is known by where it lies, which nothing else can take while it is kept here."""
        content = array.tobytes() if array.nbytes <= INLINE_BYTES else (array.ctypes.data, array.strides)
        name = self._constant_names.setdefault((array.dtype.str, array.shape, content), f"c{len(self._constants)}")
        self._constants[name] = array
        return name

    def new_name(self) -> str:
        return f"v{next(self._numbers)}"

    def node(self, operator: str, inputs: list[str], outputs: int, attributes: dict[str, Any]) -> list[str]:
        key = (operator, *inputs, repr(attributes))
        if key not in self._computed:
            self._computed[key] = [self.new_name() for _ in range(outputs)]
            self._nodes.append(helper.make_node(operator, inputs, self._computed[key], **attributes))
        return self._computed[key]

    def subgraph(self, inputs: list[str], trace: Callable[[], list[str]]) -> onnx.GraphProto:
        """A branch or a loop's body, of the nodes that `trace` writes. It returns the names of the results."""
        outer = self._nodes, self._computed
        self._nodes, self._computed = [], dict(self._computed)
        results = {self.new_name(): source for source in trace()}
        nodes = self._nodes + [helper.make_node("Identity", [source], [name]) for name, source in results.items()]
        self._nodes, self._computed = outer
        return helper.make_graph(
            without_identities(needed_nodes(nodes, results)),
            self.new_name(),
            [self._described(name, name) for name in inputs],
            [self._described(*result) for result in results.items()],
        )

    def split_off(self, inputs: Collection[str], prefix: str) -> "GraphDraft":
        """Move all that depends on these inputs to a graph of its own. What that needs of the rest is given out."""
        later, moved = GraphDraft(), set(inputs)
        for node in needed_nodes(self._nodes, self.output_names):
            if moved.intersection(read_by(node)):
                later._nodes.append(node)
                moved.update(node.output)
        self._nodes = [node for node in self._nodes if node.output[0] not in moved]
        later._constants = self._constants
        later._inputs, self._inputs = _partition(self._inputs, moved)
        later._outputs, self._outputs = _partition(self._outputs, moved)

        given_out = {node.input[0]: node.output[0] for node in self._nodes if node.op_type == "Identity"}
        read = dict.fromkeys(name for node in later._nodes for name in read_by(node))
        for value in (name for name in read if name not in moved and name not in self._constants):
            if value not in given_out:
                given_out[value] = f"{prefix}{len(later._inputs)}"
                self.output(given_out[value], value)
            later._inputs.append(self._described(given_out[value], value))
        rename(later._nodes, given_out)
        return later

    def undone(self, operator: str, value: str, argument: str) -> str | None:
        """What `value` was made from, if this operator made it with this argument."""
        made = (node for node in self._nodes if node.output[0] == value and node.op_type == operator)
        return next((node.input[0] for node in made if node.input[1] == argument), None)

    def needed(self) -> set[str]:
        """The names of the values that the outputs depend on."""
        return {name for node in needed_nodes(self._nodes, self.output_names) for name in read_by(node)}

    def finish(self, tables: Tables | None) -> None:
        """Drop what no output needs, inputs included. The large constants move into `tables`, if there are any."""
        needed = self.needed()
        self._nodes = without_identities(needed_nodes(self._nodes, self.output_names))
        self._inputs = [each for each in self._inputs if each.name in needed]
        for name, array in self._constants.items():
            if name not in needed:
                continue
            if tables is None or array.nbytes <= INLINE_BYTES:
                self._tensors[name] = numpy_helper.from_array(array, name)
                continue
            tensor = self._tensors[name] = onnx.TensorProto(name=name, dims=array.shape)
            tensor.data_type = helper.np_dtype_to_tensor_dtype(array.dtype)
            tensor.data_location = onnx.TensorProto.EXTERNAL
            for key, value in (("offset", tables.add(array)), ("length", array.nbytes)):
                tensor.external_data.add(key=key, value=str(value))

    def finish_open(self, prefix: str) -> list[str]:
        """Finish with every constant inside. The inputs with this prefix are returned, to be defined as constants."""
        self.finish(None)
        left_open = [name for name in self.input_names if name.startswith(prefix)]
        _, self._inputs = _partition(self._inputs, set(left_open))
        return left_open

    def describe(self) -> dict[str, list[str]]:
        return {"inputs": self.input_names, "outputs": self.output_names}

    def _described(self, name: str, source: str) -> onnx.ValueInfoProto:
        dtype, rank = self.types[source]
        return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), [None] * rank)

    @property
    def input_names(self) -> list[str]:
        return [each.name for each in self._inputs]

    @property
    def output_names(self) -> list[str]:
        return [each.name for each in self._outputs]

    def serialise(self, tables_file: str) -> bytes:
        graph = helper.make_graph(self._nodes, "cars-edge", self._inputs, self._outputs, list(self._tensors.values()))
        for tensor in graph.initializer:
            if tensor.external_data:
                tensor.external_data.add(key="location", value=tables_file)
        model = helper.make_model(graph, ir_version=IR_VERSION, opset_imports=[helper.make_opsetid("", OPSET)])
        return bytes(model.SerializeToString())


def _partition(
    values: list[onnx.ValueInfoProto], names: set[str]
) -> tuple[list[onnx.ValueInfoProto], list[onnx.ValueInfoProto]]:
    return [each for each in values if each.name in names], [each for each in values if each.name not in names]
