"""What a bundle costs a device besides its calls: start-up, memory, disk and idle processor time. Linux only."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from itertools import cycle, islice
from pathlib import Path

from benchmarks.report import Row
from benchmarks.workload import Request, compile_byte_code
from runtime.bundle.manifest import read_manifest
from runtime.bundle.paths import users_path
from runtime.diagnostics import bench

IDLE_S = 2.0
_FIRST_RESULT = """
import json, sys, runtime
bundle, profiles, user, sensed = json.loads(sys.argv[1])
recommender = runtime.load(bundle, profiles)
list(recommender.recommend(user, sensed))
"""
_THEN_REPORT = "\nprint(open('/proc/self/status').read())"


def private_mb(status: str) -> float:
    """Resident memory that no file backs. The system can drop and share the pages of a mapped table."""
    return int(status.split("RssAnon:")[1].split()[0]) * 1024 / 1e6


def start_up(folder: Path, profiles: Path, request: Request, starts: int) -> list[Row]:
    compile_byte_code()
    figures = bench.measure(folder, calls=1, starts=starts)

    def private_after(code: str) -> float:
        command = [sys.executable, "-P", "-c", code + _THEN_REPORT, json.dumps([str(folder), str(profiles), *request])]
        return private_mb(subprocess.check_output(command, text=True, env={**os.environ, "ORT_DISABLE_TELEMETRY": "1"}))

    pairs = {
        f"Median of {starts} starts, ms": (figures["start_up_ms"], figures["bare_onnxruntime_start_up_ms"]),
        "Peak resident memory, MB": (figures["memory_bytes"] / 1e6, figures["bare_onnxruntime_memory_bytes"] / 1e6),
        "Private memory, MB": (private_after(_FIRST_RESULT), private_after("import onnxruntime")),
    }
    return [
        {"Figure": name, "First result": ours, "import onnxruntime": bare, "More": ours - bare, "Ratio": ours / bare}
        for name, (ours, bare) in pairs.items()
    ]


def sizes(int8: Path, fp32: Path) -> list[Row]:
    """The fp32 bundle is left out unless it came from the same training."""
    manifest = read_manifest(int8)
    folders = {"int8 bundle": int8}
    if fp32.exists() and read_manifest(fp32)["stamp"] == manifest["stamp"]:
        folders["fp32 bundle"] = fp32
    rows: list[Row] = []
    for name, folder in folders.items():
        size = sum(file.stat().st_size for file in folder.iterdir())
        rows.append({"File": name, "Bytes": size, "Bytes per item": size / manifest["items"]})
    if len(rows) == 2:
        rows[0]["Against fp32"] = rows[0]["Bytes"] / rows[1]["Bytes"]
    return [*rows, {"File": "users file", "Bytes": users_path(int8).stat().st_size}]


def idle() -> list[Row]:
    """Processor time of all of this process's threads while it sleeps with a recommender open."""
    before_s = time.process_time()
    time.sleep(IDLE_S)
    return [{"Asleep, s": IDLE_S, "Processor time, ms": (time.process_time() - before_s) * 1000}]


def memory_over_calls(call: Callable[..., object], requests: Sequence[Request], calls: int) -> list[Row]:
    waiting, done, rows = cycle(requests), 0, []
    for mark in sorted({calls * tenths // 10 for tenths in (0, 1, 2, 5, 10)}):
        for request in islice(waiting, mark - done):
            call(*request)
        done = mark
        rows.append({"Calls": done, "Private memory, MB": private_mb(Path("/proc/self/status").read_text())})
    return rows
