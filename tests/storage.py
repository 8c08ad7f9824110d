"""Small stored files with known contents, for the storage tests."""

import subprocess
import sys

import numpy as np

from runtime.personal.old_events import Event
from runtime.personal.users_file import write_users_file

CONTEXT = {
    "dimensions": [
        {"name": "weather", "labels": ["sunny", "rainy"]},
        {"name": "company", "labels": ["alone", "family"]},
    ]
}
ANA_EVENTS = [
    Event("tea", {}, None, 3.0, None, 0),
    Event("café", {"weather": "rainy", "company": "family"}, 4.5, 1.0, 100.0, 2**63 - 1),
    Event("tea", {"weather": "sunny"}, 2.0, 1.0, 200.0, 0),
]
BO_EVENTS = [Event('a "walk"', {"company": "alone"}, 1.0, 1.0, None, 0)]


def write_small_users_file(path, stamp="stamp-1"):
    """Holds ANA_EVENTS and BO_EVENTS, out of order, and a user without events."""
    write_users_file(
        path,
        stamp=stamp,
        users=["bo", "idle", "ana"],
        items=['a "walk"', "tea", "café", "unmet"],
        context=CONTEXT,
        user=np.int32([2, 0, 2, 2]),
        item=np.int32([1, 0, 2, 1]),
        conditions=np.int32([[1, 0], [0, 3], [2, 4], [0, 0]]),
        rating=np.float32([2, 1, 4.5, np.nan]),
        uses=np.float32([1, 1, 1, 3]),
        time_s=np.float64([200, np.nan, 100, np.nan]),
        event_id=np.int64([0, 0, 2**63 - 1, 0]),
        rows=np.float32([[1, 2], [3, 4], [5, 6]]),
    )
    return path


def numbered_events(count, first=0):
    return [Event(f"item {n % 50}", {"weather": "sunny"}, None, 1.0, 1000.0 + n, n + 1) for n in range(first, count)]


def start_python(code, *arguments):
    return subprocess.Popen([sys.executable, "-c", code, *map(str, arguments)], stdout=subprocess.PIPE, text=True)


def run_python(code, *arguments):
    process = start_python(code, *arguments)
    output = process.communicate()[0]
    assert process.returncode == 0
    return output
