"""A graph under construction, and the one file of tables that all the graphs of a bundle share."""

from hashlib import sha256
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

IR_VERSION, OPSET = 8, 18  # onnxruntime 1.17 loads these
INLINE_BYTES = 256  # shape inference must be able to read the small constants
ALIGNMENT = 64


class Tables:
    """Arrays laid end to end, each distinct one once."""

    def __init__(self) -> None:
        self.content = bytearray()
        self._offsets: dict[bytes, int] = {}

    def add(self, array: NDArray[Any]) -> int:
        data = np.ascontiguousarray(array, array.dtype.newbyteorder("<")).reshape(-1).view(np.uint8).data
        key = sha256(data).digest()
        if key not in self._offsets:
            self.content += bytes(-len(self.content) % ALIGNMENT)
            self._offsets[key] = len(self.content)
            self.content += data
        return self._offsets[key]


class GraphDraft:
    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []
        self._constants: dict[str, NDArray[Any]] = {}
        self._known: dict[object, Any] = {}
        self._tensors: dict[str, onnx.TensorProto] = {}

    def input(self, name: str, dtype: np.dtype[Any], shape: list[int | str | None]) -> None:
        self._inputs.append(helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape))

    def output(self, name: str, source: str, dtype: np.dtype[Any], rank: int) -> None:
        self._nodes.append(helper.make_node("Identity", [source], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), [None] * rank))

    def constant(self, array: NDArray[Any]) -> str:
        """A large one is known by where it lies, which nothing else can take while it is kept here."""
        content = array.tobytes() if array.nbytes <= INLINE_BYTES else (array.ctypes.data, array.strides)
        key = (array.dtype.str, array.shape, content)
        name: str = self._known.setdefault(key, f"c{len(self._constants)}")
        self._constants[name] = array
        return name

    def node(self, operator: str, inputs: list[str], outputs: int, attributes: dict[str, Any]) -> list[str]:
        key = (operator, *inputs, repr(attributes))
        if key not in self._known:
            self._known[key] = [f"v{len(self._nodes)}{'abc'[output]}" for output in range(outputs)]
            self._nodes.append(helper.make_node(operator, inputs, self._known[key], **attributes))
        names: list[str] = self._known[key]
        return names

    def undone(self, operator: str, value: str, argument: str) -> str | None:
        """What `value` was made from, if this operator made it with this argument."""
        made = (node for node in self._nodes if node.output[0] == value and node.op_type == operator)
        return next((node.input[0] for node in made if node.input[1] == argument), None)

    def needed(self) -> set[str]:
        """The names of the values that the outputs depend on."""
        needed = {output.name for output in self._outputs}
        for node in reversed(self._nodes):
            if needed.intersection(node.output):
                needed.update(node.input)
        return needed

    def finish(self, tables: Tables) -> None:
        """Drop what no output needs, inputs included, and move the large constants into `tables`."""
        needed = self.needed()
        self._nodes = [node for node in self._nodes if needed.intersection(node.output)]
        self._name_outputs_directly()
        self._inputs = [each for each in self._inputs if each.name in needed]
        for name, array in self._constants.items():
            if name not in needed:
                continue
            if array.nbytes <= INLINE_BYTES:
                self._tensors[name] = numpy_helper.from_array(array, name)
                continue
            tensor = self._tensors[name] = onnx.TensorProto(name=name, dims=array.shape)
            tensor.data_type = helper.np_dtype_to_tensor_dtype(array.dtype)
            tensor.data_location = onnx.TensorProto.EXTERNAL
            for key, value in (("offset", tables.add(array)), ("length", array.nbytes)):
                tensor.external_data.add(key=key, value=str(value))

    def _name_outputs_directly(self) -> None:
        """An Identity is needed only to give out an input, or one value under two names."""
        computed = {name for node in self._nodes for name in node.output}
        names = {node.input[0]: node.output[0] for node in self._nodes if node.op_type == "Identity"}
        names = {value: name for value, name in names.items() if value in computed}
        self._nodes = [node for node in self._nodes if node.output[0] not in names.values()]
        for node in self._nodes:
            for values in (node.input, node.output):
                values[:] = [names.get(value, value) for value in values]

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
