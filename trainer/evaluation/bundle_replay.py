"""Replays events through an exported bundle, with the calls that a device makes."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import runtime
from runtime.errors import InputError
from runtime.personal.events_json import event_from_json

Events = Mapping[str, Iterable[Mapping[str, Any]]]  # user -> their events as `history` returns them, oldest first


def replay_bundle(bundle: str | Path, events: Events, *, earlier: Events | None = None, k: int = 10) -> list[float]:
    """The rank of each liked or used event in the list asked for just before it: from 1, and infinite past k.

    The users start with what the bundle's users file holds and with `earlier`, so `events` must be in neither.
    The application's own profiles are not touched. `metrics.next_event_metrics` turns ranks into MRR and Hit@k.
    """
    ranks = []
    with TemporaryDirectory() as folder, runtime.load(bundle, Path(folder) / "profiles.sqlite") as recommender:
        for user, history in (earlier or {}).items():
            recommender.add_history(user, list(history))
        dimensions = {dimension.name for dimension in recommender.bundle.context.dimensions}
        for user, history in events.items():
            for described in history:
                event = event_from_json(described)
                sensed = {} if event.time_s is None else {"time": described["time"]}
                sensed |= {name: label for name, label in event.labels.items() if name in dimensions}
                items = [entry.item for entry in recommender.recommend(user, sensed, k)]
                if not recommender.add_history(user, [described]):
                    raise InputError(f"The event {event.id!r} is in the history already, so it tests nothing.")
                if event.is_liked:
                    ranks.append(items.index(event.item) + 1 if event.item in items else math.inf)
    return ranks
