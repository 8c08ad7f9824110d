"""The runtime in a process of its own: no network, no stray threads, and bounded work for oversized input."""

import shutil
import sys

import pytest

from runtime import limits
from runtime.bundle.manifest import MANIFEST
from tests.programs import run_python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

EVERY_CALL = """
import glob, os, sys

events = set()
sys.addaudithook(lambda event, _: event.startswith(("socket.", "subprocess.")) and events.add(event))
import runtime

rec = runtime.load(*sys.argv[1:])
sensed = {"time": "2025-06-07T09:00:00+02:00", "position": (41.387, 2.170), "weather": 61}
rec.feedback("1", rec.recommend("1", sensed, within_m=5000)[0].item, sensed, rating=5)
rec.predict("1", ["amber-cafe"], sensed)
rec.explain("1", "amber-cafe", sensed)
rec.forget("1")
sockets = [path for path in glob.glob("/proc/self/fd/*") if "socket:" in os.path.realpath(path)]
print(sorted(events), sockets, os.environ["ORT_DISABLE_TELEMETRY"])
"""


def test_the_runtime_opens_no_socket_and_turns_telemetry_off(sample_bundle, tmp_path, monkeypatch):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "true")  # also off, but not what the runtime writes
    assert run_python(EVERY_CALL, sample_bundle, tmp_path / "profiles.sqlite") == "[] [] 1\n"


UNDER_A_CAP = """
import itertools, os, resource, sys
import runtime

rec = runtime.load(sys.argv[1], "profiles.sqlite")
endless = itertools.repeat("amber-cafe")
with open("/proc/self/statm") as figures:
    in_use = int(figures.read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 128 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for call in sys.argv[2:]:
    try:
        print("Accepted:", eval(call))
    except runtime.CarsError as error:
        print(error)
"""
OVERSIZED = {
    "rec.recommend('1', exclude=endless)": limits.MAX_ITEMS_PER_REQUEST,
    "rec.recommend('1', only=range(10**12))": limits.MAX_ITEMS_PER_REQUEST,
    "rec.predict('1', endless)": limits.MAX_ITEMS_PER_REQUEST,
    "rec.recommend('1', tags=endless)": limits.MAX_TAGS_PER_REQUEST,
    "rec.recommend('x' * 10**7)": limits.MAX_TEXT_CHARS,
    "rec.feedback('1', 'x' * 10**7)": limits.MAX_TEXT_CHARS,
    "rec.recommend('1', {'x' * 10**7: 1})": limits.MAX_TEXT_CHARS,
    "rec.recommend('1', {'weather': 'x' * 10**7})": limits.MAX_TEXT_CHARS,
    "rec.recommend('1', {'time': '2' * 10**7})": limits.MAX_TEXT_CHARS,
    "rec.recommend('1', {'activity': [7] * 10**6})": limits.MAX_READINGS,
    "rec.recommend('1', dict.fromkeys(range(10**5)))": limits.MAX_READINGS,
    "runtime.load('huge')": limits.MAX_MANIFEST_BYTES,
}


def test_oversized_input_is_refused_under_a_cap_on_memory_and_time(sample_bundle, tmp_path):
    with (shutil.copytree(sample_bundle, tmp_path / "huge") / MANIFEST).open("wb") as manifest:
        manifest.truncate(2**30)  # sparse, so it takes no room
    messages = run_python(UNDER_A_CAP, sample_bundle, *OVERSIZED, cwd=tmp_path).splitlines()
    for (call, limit), message in zip(OVERSIZED.items(), messages, strict=True):
        assert f"{limit:,}" in message, call
        assert "limit" in message, call
        assert len(message) < 500, call
    assert not (tmp_path / "profiles.sqlite").exists()
