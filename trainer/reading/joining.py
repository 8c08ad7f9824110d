"""Put the rows of several sources end to end."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from runtime.errors import InputError
from runtime.personal.events import LOG
from runtime.text import label_key
from trainer.data.matching import repeated_rows
from trainer.phrases import counted, quoted
from trainer.reading.cells.column import Column
from trainer.reading.cells.moments import Moments
from trainer.reading.context.clock import Clock
from trainer.reading.part import Ids, LogPart


def joined(parts: Sequence[LogPart], has_timezone: bool) -> LogPart:
    """The parts must be on one scale. A column that one raw log leaves out is left out of all."""
    if len(parts) == 1:
        return parts[0]
    starts = np.cumsum([0, *map(len, parts)]).tolist()
    by_key = [{label_key(column.name): column for column in part.columns} for part in parts]
    barred = {label_key(name) for part in parts if not part.is_stored for name in part.left_out}
    keys = dict.fromkeys(key for columns in by_key for key in columns if key not in barred)
    left_out = {name: why for part in parts for name, why in part.left_out.items() if label_key(name) not in keys}
    sources = list(dict.fromkeys(part.source for part in parts))
    whole = LogPart(
        source=sources[0] + (f" and {counted(len(sources) - 1, 'more source')}" if sources[1:] else ""),
        users=_joined_ids([part.users for part in parts]),
        items=_joined_ids([part.items for part in parts]),
        rating=np.concatenate([part.rating for part in parts]),
        uses=np.concatenate([part.uses for part in parts]),
        scale=parts[0].scale,
        columns=[Column.end_to_end([columns.get(key) for columns in by_key], starts) for key in keys],
        clock=_joined_clock(parts, has_timezone),
        is_stored=all(part.is_stored for part in parts),
        events={
            start + row: event for part, start in zip(parts, starts, strict=False) for row, event in part.events.items()
        },
        roles=next((part.roles for part in parts if part.roles), {}),
        left_out=left_out,
        notes=[f"{part.source}: {note}" if sources[1:] else note for part in parts for note in _notes(part, sources)],
        kept={
            name: np.concatenate([part.kept.get(name, np.full(len(part), "", object)) for part in parts])
            for name in parts[0].kept
        },
    )
    return _without_overlap(whole, starts)


def _notes(part: LogPart, sources: list[str]) -> list[str]:
    roles = "".join(f", {role} = {quoted(column)}" for role, column in part.roles.items())
    return [f"{counted(len(part), 'row')}{roles}.", *part.notes] if sources[1:] else part.notes


def _joined_ids(parts: list[Ids]) -> Ids:
    whole = Ids.of([name for ids in parts for name in ids.names])
    places = np.split(whole.number, np.cumsum([len(ids.names) for ids in parts]))
    return Ids(whole.names, np.concatenate([place[ids.number] for place, ids in zip(places, parts, strict=False)]))


def _joined_clock(parts: Sequence[LogPart], has_timezone: bool) -> Clock | None:
    if not any(part.clock for part in parts):
        return None
    named = [part.clock for part in parts if part.clock and part.clock.name]
    in_utc = [part.source for part in parts if part.clock and part.clock.is_utc]
    if not has_timezone and 0 < len(in_utc) < len(named):
        raise InputError(f"{in_utc[0]} is in UTC, and another log is in local time. Give --timezone Area/City.")
    clocks = [part.clock or _no_clock(len(part)) for part in parts]
    return Clock(
        named[0].name if named else "",
        Moments(*map(np.concatenate, zip(*(clock.moments for clock in clocks), strict=True))),
        np.concatenate([clock.unreadable for clock in clocks]),
        is_utc=bool(in_utc),
    )


def _no_clock(rows: int) -> Clock:
    return Clock("", Moments(np.full(rows, np.nan), np.full(rows, np.nan), np.zeros(rows, bool)), np.zeros(rows, bool))


def _without_overlap(whole: LogPart, starts: list[int]) -> LogPart:
    """Logs overlap, or come twice. Rows without a time count once only where one log holds all of the other's."""
    time_s = whole.clock.moments.unix_s if whole.clock else np.full(len(whole), np.nan)
    rows = pd.DataFrame({"user": whole.users.number, "item": whole.items.number, "time": time_s, "mark": whole.rating})
    is_feedback = np.zeros(len(whole), bool)
    is_feedback[[row for row, event in whole.events.items() if event.kind != LOG]] = True  # they have IDs
    source: NDArray[np.integer] = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    is_repeat = np.zeros(len(whole), bool)
    is_repeat[~is_feedback] = repeated_rows(rows[~is_feedback], source[~is_feedback])
    is_untimed = np.isnan(time_s) & ~is_feedback
    for number in range(1, len(starts) - 1):
        own, earlier = is_untimed & (source == number), is_untimed & (source < number) & ~is_repeat
        if np.count_nonzero(is_repeat & own) < min(np.count_nonzero(own), np.count_nonzero(earlier)):
            is_repeat &= ~own
    if repeats := int(is_repeat.sum()):
        whole = replace(whole, notes=[*whole.notes, f"Skipped {counted(repeats, 'row')} that an earlier source has."])
    return whole.take(~is_repeat)
