"""Measuring a bundle on the machine that will run it. The real profiles are never opened."""

import json
import os
import platform
import random
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Any

import numpy as np

import runtime
from runtime.bundle.paths import users_path
from runtime.errors import CarsError
from runtime.personal.events import Event
from runtime.personal.profiles import Profile, Profiles
from runtime.personal.users_file import UsersFile

if TYPE_CHECKING:
    from runtime.recommender import Recommender

USERS = 100
CONTEXTS = 997  # shares no factor with USERS, so every user meets every context
SYNTHETIC_EVENTS = 100
SYNTHETIC_ITEMS = 30  # for a bundle that has none
_USERS_TO_CHOOSE_FROM = 10_000

_BARE = "import onnxruntime"
_FIRST_RESULT = """
import json, sys, runtime
bundle, profiles, user, context = json.loads(sys.argv[1])
list(runtime.load(bundle, profiles).recommend(user, context))
"""
# getrusage would report the parent's peak on Linux, where a child inherits it.
_THEN_REPORT = """
print(flush=True)
import os
if os.path.exists("/proc/self/status"):
    print(int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024)
"""


def measure(folder: Path, *, calls: int, starts: int) -> dict[str, Any]:
    rng = random.Random(0)
    with tempfile.TemporaryDirectory() as scratch:
        profiles = Path(scratch, "profiles.sqlite")
        with runtime.load(folder, profiles) as recommender:
            bundle = recommender.bundle
            users_file = users_path(bundle.folder)
            users = _trained_users(users_file, rng)
            from_users_file = bool(users)
            # A device in use has profiles, and every call looks at them, so there is always one synthetic user.
            synthetic = _add_synthetic_users(recommender, profiles, 1 if users else USERS, rng)
            users = users or synthetic
            labels, raw = ([bundle.context.example(rng, raw) for _ in range(CONTEXTS)] for raw in (False, True))
            has_rules = any(dimension.rule for dimension in bundle.context.dimensions)
            recommender.recommend("", labels[0])  # what a process does only once belongs to start-up
            first_calls = _time_calls(recommender, users, labels, len(users))
            start_up = _start_up([str(bundle.folder), str(profiles), users[0], labels[0]], starts)
            return {
                "hardware": hardware_name(),
                "python": platform.python_version(),
                "onnxruntime": sys.modules["onnxruntime"].__version__,
                "items": len(bundle.items),
                "users": len(users),
                "histories": "users file" if from_users_file else "synthetic",
                "calls": calls,
                "latency_us": _time_calls(recommender, users, labels, calls),
                "raw_readings_latency_us": _time_calls(recommender, users, raw, calls) if has_rules else None,
                "first_call_latency_us": first_calls,
                **start_up,
                "bundle_bytes": sum(file.stat().st_size for file in bundle.folder.rglob("*") if file.is_file()),
                "users_file_bytes": users_file.stat().st_size if users_file.exists() else None,
            }


def hardware_name() -> str:
    """A board's own name where it has one, else the processor's."""
    fields = {}
    if (cpuinfo := Path("/proc/cpuinfo")).exists():
        lines = (line.partition(":") for line in cpuinfo.read_text().splitlines())
        fields = {name.strip(): value.strip() for name, _, value in lines}
    name = fields.get("Model") or fields.get("model name") or platform.processor() or "unnamed processor"
    return f"{name}, {platform.system()} {platform.machine()}"


def _trained_users(path: Path, rng: random.Random) -> list[str]:
    if not path.exists():
        return []
    with closing(UsersFile(path)) as users:
        names = users.names(_USERS_TO_CHOOSE_FROM)
    return rng.sample(names, min(USERS, len(names)))


def _add_synthetic_users(recommender: "Recommender", path: Path, count: int, rng: random.Random) -> list[str]:
    items, context = recommender.bundle.items or list(map(str, range(SYNTHETIC_ITEMS))), recommender.bundle.context

    def history() -> list[Event]:
        return [
            Event(rng.choice(items), context.read(context.example(rng, False)).labels, order=number, id=str(number))
            for number in range(SYNTHETIC_EVENTS)
        ]

    users = {f"synthetic user {number}": Profile(history()) for number in range(count)}
    with closing(Profiles(path)) as profiles:
        profiles.merge(users)
    return list(users)


def _time_calls(
    recommender: "Recommender", users: list[str], contexts: list[dict[str, Any]], calls: int
) -> dict[str, float]:
    times_ns = []
    for call in range(calls):
        user, context = users[call % len(users)], contexts[call % len(contexts)]
        start_ns = time.perf_counter_ns()
        list(recommender.recommend(user, context))
        times_ns.append(time.perf_counter_ns() - start_ns)
    return {f"p{share}": round(float(np.percentile(times_ns, share)) / 1000, 1) for share in (50, 95, 99)}


def _start_up(request: list[Any], starts: int) -> dict[str, Any]:
    """The two kinds of process take turns, so that a busy spell slows both."""
    pairs = [(_run_new_process(_FIRST_RESULT, request), _run_new_process(_BARE, request)) for _ in range(starts)]
    report: dict[str, Any] = {}
    for prefix, runs in zip(("", "bare_onnxruntime_"), zip(*pairs, strict=True), strict=True):
        report[f"{prefix}start_up_ms"] = round(median(seconds for seconds, _ in runs) * 1000, 1)
        report[f"{prefix}memory_bytes"] = max(peak_bytes for _, peak_bytes in runs) or None
    return report


def _run_new_process(code: str, request: list[Any]) -> tuple[float, int]:
    """Seconds until `code` has run, and peak resident bytes (0 where the system does not tell)."""
    command = [sys.executable, "-P", "-c", code + _THEN_REPORT, json.dumps(request)]
    environment = {**os.environ, "ORT_DISABLE_TELEMETRY": "1"}
    start_s = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
        assert process.stdout is not None
        process.stdout.readline()
        seconds = time.perf_counter() - start_s
        peak_bytes = process.stdout.read()
    if process.returncode:
        raise CarsError(f"The process that measures start-up ended with status {process.returncode}.")
    return seconds, int(peak_bytes or 0)
