"""Small stored files with known contents, for the storage tests."""

import subprocess
import sys
import time

import numpy as np

from runtime.personal.events import LOG, Event, Scale, new_id
from runtime.personal.users_writer import write_users_file

CONTEXT = {
    "dimensions": [
        {"name": "weather", "labels": ["sunny", "rainy"]},
        {"name": "company", "labels": ["alone", "family"]},
    ]
}
STARS = Scale(1, 5, 4)
ANA_EVENTS = [
    Event("tea", {}, kind=LOG, uses=3.0, order=1),
    Event("café", {"weather": "rainy", "company": "family"}, 4.5, STARS, 100.0, order=10**8, id="e7fffffffffffffff"),
    Event("tea", {"weather": "sunny"}, 2.0, STARS, 200.0, kind=LOG, order=2 * 10**8),
]
BO_EVENTS = [Event('a "walk"', {"company": "alone"}, 1.0, STARS, kind=LOG, order=1)]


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
        offset_s=np.full(4, np.nan, np.float32),
        event_id=np.int64([0, 0, 1, 0]),
        feedback=ANA_EVENTS[1:2],
        scale=STARS,
        rows=np.float32([[1, 2], [3, 4], [5, 6]]),
    )
    return path


def numbered_events(count):
    return [
        Event(f"item {n % 50}", {"weather": "sunny"}, time_s=1000.0 + n, order=(1000 + n) * 10**6, id=f"id-{n}")
        for n in range(count)
    ]


def tell(profiles, user, item, labels=None, rating=None):
    """Store one event that happens now."""
    event = Event(item, labels or {}, rating, None if rating is None else STARS, round(time.time(), 6), 0, id=new_id())
    return profiles.add(user, [event]).events[0]


def items_of(profiles, user):
    with profiles.records(user) as records:
        return records.items()


def start_python(code, *arguments):
    return subprocess.Popen([sys.executable, "-c", code, *map(str, arguments)], stdout=subprocess.PIPE, text=True)


def run_python(code, *arguments):
    process = start_python(code, *arguments)
    output = process.communicate()[0]
    assert process.returncode == 0
    return output
