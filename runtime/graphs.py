"""onnxruntime, set up for one quiet thread."""

import os
import threading
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from runtime.bundle.manifest import damaged
from runtime.errors import StorageError

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import; official builds otherwise report over the network
import onnxruntime

onnxruntime.disable_telemetry_events()  # for a host program that imported it first

Feed = dict[str, Any]
Ranked = tuple[list[int], list[float]]  # rows and their scores, best first

_NOWHERE = np.full((1, 3), np.nan, np.float32)


class Graph:
    """Opening one takes milliseconds, so that waits for its first use unless `open` is called."""

    def __init__(self, path: Path, content: bytes, tables_file: str, tables: Path | bytes) -> None:
        """`content` was read from `path`. `tables` is a copy of `tables_file` to map, or its bytes."""
        _require_own_tables(path, content, tables_file)
        self._path, self._content, self._tables_file, self._tables = path, content, tables_file, tables
        self._session: onnxruntime.InferenceSession | None = None

    def open(self) -> onnxruntime.InferenceSession:
        if self._session is None:
            try:
                session = onnxruntime.InferenceSession(self._content, self._options(), ["CPUExecutionProvider"])
            except Exception as error:  # onnxruntime's errors share no other base
                raise damaged(self._path.parent, f"onnxruntime cannot load {self._path.name} ({error})") from None
            self.inputs = [each.name for each in session.get_inputs()]
            self.outputs = [each.name for each in session.get_outputs()]
            self._session = session  # last, since another thread may be using the graph by now
        return self._session

    def run(self, available: Feed) -> list[NDArray[Any]]:
        """On the entries that this graph takes."""
        session = self._session or self.open()
        try:
            feed = {name: available[name] for name in self.inputs}
            # The session's own method looks through the inputs again, for a tenth of the time.
            outputs: list[NDArray[Any]] = session._sess.run(self.outputs, feed, None)
        except Exception as error:
            raise self.failure(error) from None
        return outputs

    def failure(self, error: Exception) -> StorageError:
        return damaged(self._path.parent, f"onnxruntime cannot run {self._path.name} ({error})")

    def _options(self) -> onnxruntime.SessionOptions:
        options, tables = onnxruntime.SessionOptions(), self._tables
        options.intra_op_num_threads = options.inter_op_num_threads = 1  # a second thread would spin while idle
        options.add_session_config_entry("session.disable_prepacking", "1")  # it would copy the mapped tables
        options.enable_mem_pattern = False  # it keeps a plan for every shape of input, without limit
        options.enable_cpu_mem_arena = False  # it never gives memory back, and is no quicker
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL  # it only delays loading
        options.log_severity_level = 4
        if isinstance(tables, Path):
            options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(tables.parent))
        else:
            options.add_session_config_entry("session.use_external_initializer_file_buffers_directly", "1")
            options.add_external_initializers_from_files_in_memory([self._tables_file], [tables], [len(tables)])
        return options


class Moment(NamedTuple):
    """What is sensed for one request, as the graphs take it."""

    conditions: list[int]
    week_slot: int
    pause_s: float
    position: tuple[float, float, float] | None


def moment_feed(moment: Moment) -> Feed:
    return {
        "conditions": np.array([moment.conditions], np.int32),
        "week_slot": np.array([[moment.week_slot]], np.int64),
        "pause_s": np.array([[moment.pause_s]], np.float32),
        "position": np.array([moment.position], np.float32) if moment.position else _NOWHERE,
    }


class BoundRequest:
    """A ranking request with all its arrays bound once. Passing them anew would cost a fifth of the call.

    Its moments all have a position, or none has.
    """

    def __init__(self, graph: Graph, feed: Feed, moment: Moment, k: int) -> None:
        sensed, self._session = moment_feed(moment), graph.open()
        self._graph, self._turn = graph, threading.Lock()
        self._sensed = [
            (part, sensed[name])
            for part, name in enumerate(sensed)
            if name in graph.inputs and moment[part] is not None
        ]
        self._rows, self._scores = np.zeros(k, np.int64), np.zeros(k, np.float32)
        self._feed = feed | sensed  # kept, since only addresses are bound
        self._binding = self._session.io_binding()
        for name in graph.inputs:
            self._binding.bind_cpu_input(name, self._feed[name])
        for name, array in (("rows", self._rows), ("scores", self._scores)):
            self._binding.bind_output(name, "cpu", 0, array.dtype.type, (1, k), array.ctypes.data)

    def run(self, moment: Moment) -> Ranked:
        with self._turn:
            for part, array in self._sensed:
                array[0] = moment[part]
            try:
                self._session.run_with_iobinding(self._binding)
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
