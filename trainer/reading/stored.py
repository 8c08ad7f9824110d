"""Take up what was stored before: a device's events, and a checkpoint's Log."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from runtime.context.clock import EARLIEST_S, LATEST_S
from runtime.context.spec import check_dimension_count
from runtime.personal.events import LOG_ROW_ID, SKIP, Event, history_order
from runtime.personal.profiles_csv import ID_PATTERN
from runtime.text import label_key
from trainer.data.log import Log
from trainer.phrases import counted
from trainer.reading.cells.column import Column
from trainer.reading.cells.moments import Moments
from trainer.reading.context.clock import Clock
from trainer.reading.part import Ids, LogPart

EventsByUser = Mapping[str, Sequence[Event]]


def part_of_histories(source: str, histories: EventsByUser) -> LogPart:
    """Each user's events in their history's order, which then settles equal times."""
    rows = [(user, event) for user, events in histories.items() for event in sorted(events, key=history_order)]
    skips = sum(event.kind == SKIP for _, event in rows)
    users = [user for user, event in rows if event.kind != SKIP]
    events = [event for _, event in rows if event.kind != SKIP]
    spelling: dict[str, str] = {}
    for name in dict.fromkeys(name for event in events for name in event.labels):
        spelling.setdefault(label_key(name), name)
    check_dimension_count(len(spelling))
    labels = [{label_key(name): label for name, label in event.labels.items()} for event in events]
    return LogPart(
        source,
        Ids.of(users),
        Ids.of([event.item for event in events]),
        rating=np.array([event.rating for event in events], np.float32),
        uses=np.array([event.uses for event in events], np.float32),
        scale=None,
        columns=[
            Column(name, pd.Series([own.get(key) for own in labels], dtype="string")) for key, name in spelling.items()
        ],
        clock=_clock(np.array([e.time_s for e in events], float), np.array([e.offset_s for e in events], float)),
        is_stored=True,
        events=dict(enumerate(events)),
        notes=[f"Left out {counted(skips, 'skip')}."] if skips else [],
    )


def part_of_log(log: Log) -> LogPart:
    columns = [
        Column(each["name"], pd.Series(pd.Categorical.from_codes(log.label_numbers(at), each["labels"])))
        for at, each in enumerate(log.context["dimensions"])
    ]
    every = np.ones(len(log), bool)
    return LogPart(
        log.source,
        Ids(log.users, log.user).take(every),
        Ids(log.items, log.item).take(every),
        log.rating,
        log.uses,
        log.scale,
        columns,
        _clock(log.time_s, log.offset_s),
        is_stored=True,
        events={row: log.feedback[log.event_id[row] - 1] for row in np.flatnonzero(log.event_id).tolist()},
    )


def without_repeated_events(parts: list[LogPart]) -> list[LogPart]:
    """Events with one ID count once. A generated ID is one event under any user's name; a caller's own is per user."""
    seen: set[tuple[str, str]] = set()
    unique = []
    for part in parts:
        is_new = np.ones(len(part), bool)
        for row, event in part.events.items():
            key = ("" if ID_PATTERN.fullmatch(event.id) else part.users.names[part.users.number[row]], event.id)
            is_new[row] = event.id == LOG_ROW_ID or key not in seen
            seen.add(key)
        if repeats := len(part) - int(is_new.sum()):
            part = replace(part, notes=[*part.notes, f"Skipped {counted(repeats, 'event')} with an ID seen before."])
        unique.append(part.take(is_new))
    return unique


def _clock(time_s: NDArray[np.float64], offset_s: NDArray[np.floating]) -> Clock | None:
    if np.isnan(time_s).all():
        return None
    local_s = np.where((time_s >= EARLIEST_S) & (time_s < LATEST_S), time_s + offset_s, np.nan)
    return Clock("", Moments(time_s, local_s, np.ones(len(time_s), bool)), np.zeros(len(time_s), bool))
