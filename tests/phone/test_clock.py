"""The JavaScript client reads a time as Python does, in every zone that a device may be set to."""

import json
import sys

import pytest

from tests.programs import run

TIMES = ["2025-01-06T08:00:00-08:00", "2025-01-06T16:00Z", "2025-01-06T16:00+00:00", "2025-01-06T08:00", "2025-01-06"]
ZONES = [["America/Los_Angeles", "all"], ["America/Los_Angeles", "nonzero"], ["UTC", "none"]]
IN_PYTHON = """
import json, sys
from runtime.context.clock import find_zone, read_time
times, zones = json.loads(sys.argv[1])
print(json.dumps([read_time(time, find_zone(*zone))[:2] for time in times for zone in zones]))
"""
IN_JAVASCRIPT = """
const { findZone, readTime } = await import(process.argv[2]);
const [times, zones] = JSON.parse(process.argv[1]);
const read = (time, [name, offsets]) => readTime(time, Object.assign(findZone(name), { offsets })).slice(0, 2);
console.log(JSON.stringify(times.flatMap((time) => zones.map((zone) => read(time, zone)))));
"""


@pytest.mark.parametrize("device", ["UTC", "Europe/London", "Asia/Tokyo"])
def test_the_clients_agree(client, device, monkeypatch):
    monkeypatch.setenv("TZ", device)
    cases = json.dumps([TIMES, ZONES])
    module = (client / "dist/context/clock.js").as_uri()
    answers = run("node", "--input-type=module", "-e", IN_JAVASCRIPT, cases, module)
    assert json.loads(answers) == json.loads(run(sys.executable, "-c", IN_PYTHON, cases))
