"""onnxruntime, set up for one quiet thread."""

import os
import threading
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from runtime.bundle.manifest import damaged
from runtime.errors import StorageError

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import; official builds otherwise report over the network
import onnxruntime

onnxruntime.disable_telemetry_events()  # for a host program that imported it first

Feed = dict[str, Any]
Ranked = tuple[list[int], list[float]]  # rows and their scores, best first


class Graph:
    def __init__(self, path: Path, content: bytes, tables_file: str, tables: Path | bytes) -> None:
        """`content` was read from `path`. `tables` is a copy of `tables_file` to map, or its bytes."""
        self._path = path
        _require_own_tables(path, content, tables_file)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1  # a second thread would spin while idle
        options.add_session_config_entry("session.disable_prepacking", "1")  # it would copy the mapped tables
        options.enable_mem_pattern = False  # it keeps a plan for every shape of input, without limit
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL  # it only delays loading
        options.log_severity_level = 4
        if isinstance(tables, Path):
            options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(tables.parent))
        else:
            options.add_external_initializers_from_files_in_memory([tables_file], [tables], [len(tables)])
        try:
            self.session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no other base
            raise damaged(path.parent, f"onnxruntime cannot load {path.name} ({error})") from None
        self.inputs = [each.name for each in self.session.get_inputs()]
        self.outputs = [each.name for each in self.session.get_outputs()]

    def feed(self, available: Feed) -> Feed:
        """The entries that this graph takes."""
        return {name: available[name] for name in self.inputs if name in available}

    def run(self, feed: Feed) -> list[NDArray[Any]]:
        try:
            outputs: list[NDArray[Any]] = self.session.run(self.outputs, feed)
        except Exception as error:
            raise self.failure(error) from None
        return outputs

    def failure(self, error: Exception) -> StorageError:
        return damaged(self._path.parent, f"onnxruntime cannot run {self._path.name} ({error})")


class Standing:
    """A ranking request with all its arrays bound once. Passing them anew would cost a fifth of the call."""

    def __init__(self, graph: Graph, feed: Feed, dimensions: int) -> None:
        k = int(feed["k"][0])
        self._graph, self._turn = graph, threading.Lock()
        self._conditions, self._rows, self._scores = (
            np.zeros(*each) for each in ((dimensions, "i4"), (k, "i8"), (k, "f4"))
        )
        self._feed = graph.feed(feed | {"conditions": self._conditions[None]})  # kept, since only addresses are bound
        self._binding = graph.session.io_binding()
        for name, array in self._feed.items():
            self._binding.bind_cpu_input(name, array)
        for name, array in (("rows", self._rows), ("scores", self._scores)):
            self._binding.bind_output(name, "cpu", 0, array.dtype.type, (1, k), array.ctypes.data)

    def run(self, conditions: list[int]) -> Ranked:
        with self._turn:
            self._conditions[:] = conditions
            try:
                self._graph.session.run_with_iobinding(self._binding)
            except Exception as error:
                raise self._graph.failure(error) from None
            return self._rows.tolist(), self._scores.tolist()


def _require_own_tables(path: Path, content: bytes, tables_file: str) -> None:
    """Before 1.24, onnxruntime follows a graph's external data to any path.

    However it is encoded, such a reference contains the key "location". Each must be exactly the exporter's entry.
    """
    name = tables_file.encode()
    entry = b"\x0a\x08location\x12%c%b" % (len(name), name)
    if content.count(b"location") != content.count(b"\x6a%c%b" % (len(entry), entry)):
        raise damaged(path.parent, f"{path.name} refers to a file other than the bundle's tables")
