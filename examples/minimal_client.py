"""A whole request by the `exact` graph, written from docs/bundle.md without the runtime.

python examples/minimal_client.py demo/aenn-int8

It takes a bundle of the default recipe, labels for its context, and a history of at least one event. A real client also
checks the files, applies the context rules, and handles filters, added and retired items, dislikes and skips.
"""

import json
import os
import sys
import zlib
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import
import onnxruntime

Arrays = dict[str, Any]


class Event(NamedTuple):
    item: str
    time: datetime
    labels: dict[str, str]
    rating: float = np.nan  # NaN means "used"


class Bundle:
    def __init__(self, folder: Path) -> None:
        content = (folder / "manifest.json").read_bytes().replace(b"\r\n", b"\n")
        self.manifest = manifest = json.loads(content)
        if (manifest["format"], manifest["version"]) != ("cars-edge bundle", 2):
            raise ValueError(f"{folder} is not a bundle of version 2.")
        if manifest["crc32"] != zlib.crc32(content.partition(b"\n")[2]):
            raise ValueError(f"The manifest of {folder} is damaged.")
        self.paths = {role: folder / entry["name"] for role, entry in manifest["files"].items()}
        text, starts = self.array("id_text"), self.array("id_starts")
        self.ids = [part.tobytes().decode() for part in np.split(text, starts[1:-1])]

    def array(self, name: str) -> Any:
        at = self.manifest["catalogue"][name]
        return np.fromfile(self.paths["catalogue"], at["type"], at["count"], offset=at["offset"])

    def conditions(self, labels: dict[str, str]) -> list[int]:
        dimensions = self.manifest["context"]["dimensions"]
        pairs = [(each["name"], label) for each in dimensions for label in each["labels"]]
        numbers = {pair: number for number, pair in enumerate(pairs, 1)}
        return [numbers.get((each["name"], labels.get(each["name"])), 0) for each in dimensions]

    def run(self, role: str, available: Arrays) -> Arrays:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        session = onnxruntime.InferenceSession(self.paths[role], options)
        graph = self.manifest["graphs"][role]
        outputs = session.run(graph["outputs"], {name: available[name] for name in graph["inputs"]})
        return dict(zip(graph["outputs"], outputs, strict=True))


def week_slot(time: datetime) -> int:
    return 1 + (1440 * time.weekday() + 60 * time.hour + time.minute) // 10


def history_inputs(bundle: Bundle, events: list[Event], rows: list[int]) -> Arrays:
    own_items, slots = np.unique(np.array(rows, np.int64), return_inverse=True)
    return {
        "own_items": own_items[None],
        "slots": slots[None],
        "event_conditions": np.array([bundle.conditions(event.labels) for event in events], np.int32).T[None],
        "ratings": np.array([[event.rating for event in events]], np.float32),
        "uses": np.ones((1, len(events)), np.float32),
        "told": np.ones((1, len(events)), np.float32),
        "gaps_s": np.array([np.diff([event.time.timestamp() for event in events], prepend=np.nan)], np.float32),
        "week_slots": np.array([[week_slot(event.time) for event in events]], np.int64),
        "user_row": np.array([bundle.manifest["mean_user_row"]], np.float32),
    }


def moment_inputs(bundle: Bundle, last: datetime, now: datetime, labels: dict[str, str]) -> Arrays:
    pause_s, longest_s = (now - last).total_seconds(), bundle.manifest["longest_pause_s"]
    follows_on = longest_s != 0 and -3_600 <= pause_s <= longest_s
    return {
        "conditions": np.array([bundle.conditions(labels)], np.int32),
        "week_slot": np.array([[week_slot(now) if follows_on else 0]], np.int64),
        "pause_s": np.array([[max(pause_s, 0) if follows_on else longest_s]], np.float32),
        "position": np.full((1, 3), np.nan, np.float32),
    }


def recommend(bundle: Bundle, events: list[Event], now: datetime, labels: dict[str, str]) -> dict[str, float]:
    """The ten best items and their scores, best first."""
    events = events[-bundle.manifest["state_events"] :]
    strangers = sorted({event.item for event in events} - set(bundle.ids))
    by_row = [*bundle.ids, "", *strangers]  # the unknown row lies between them
    stranger_inputs = {
        "stranger_tags": np.zeros((len(strangers) + 1, 6), np.int32),
        "stranger_positions": np.zeros((len(strangers) + 1, 3), np.float32),
    }
    history = history_inputs(bundle, events, [by_row.index(event.item) for event in events])
    state = bundle.run("fold", history | stranger_inputs)

    listed = state["state.listed"]
    candidates = np.setdiff1d(np.arange(len(bundle.ids), dtype=np.int64), listed)
    rankable = len(candidates) + np.count_nonzero(listed != len(bundle.ids))
    request = {
        "own_offsets": np.zeros(listed.shape, np.float32),
        "candidates": candidates,
        "k": np.array([min(10, rankable)], np.int64),
    }
    moment = moment_inputs(bundle, events[-1].time, now, labels)
    answer = bundle.run("exact", state | stranger_inputs | moment | request)
    return {by_row[row]: float(score) for row, score in zip(answer["rows"][0], answer["scores"][0], strict=True)}


if __name__ == "__main__":
    saturday_morning = {"part_of_day": "morning", "day": "weekend"}
    visits = [
        Event("olive-park", datetime.fromisoformat("2025-06-07T09:00+02:00"), saturday_morning, rating=5),
        Event("my-balcony", datetime.fromisoformat("2025-06-07T09:40+02:00"), saturday_morning),  # a stranger
    ]
    asked_at = datetime.fromisoformat("2025-06-07T10:15+02:00")
    print(json.dumps(recommend(Bundle(Path(sys.argv[1])), visits, asked_at, saturday_morning), indent=2))
