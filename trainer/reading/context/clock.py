"""Find when each row happened: which column says it, and in which zone."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from runtime.context.clock import DAY_S, Zone
from runtime.errors import InputError
from trainer.phrases import listed, quoted
from trainer.reading.base_table import Mask
from trainer.reading.cells.column import Column
from trainer.reading.cells.dates import is_date_alone, is_time_of_day
from trainer.reading.cells.moments import Moments, completed
from trainer.reading.context.automatic import holds_times
from trainer.reading.context.offsets import UtcOffsets
from trainer.reading.vocabulary import words

# By a word of the column's name, the first that fits. The lowest rank is the likeliest time of the event.
_NEVER = 9
_RANKS = {
    r"releas\w*|publi\w*|birth\w*|dob|born|sign ?up|regist\w*|joined|since|expir\w*|due"
    r"|first|last|previous|next": _NEVER,
    r"log|logged|upload\w*|updat\w*|modif\w*|receiv\w*|ingest\w*|insert\w*|import\w*|export\w*|sync\w*|load\w*|server"
    r"|process\w*|sent|ship\w*|deliver\w*|offline|session": 4,
    r"creat\w*|added|recorded|entered|end|ended|stop\w*|finish\w*": 3,
    r"local": 0,
    r"watch\w*|play\w*|read|listen\w*|view\w*|start\w*|event|occur\w*|happen\w*|order\w*|purchas\w*|visit\w*|rated": 1,
}
_PLAIN_RANK = 2
_ROWS_COMPARED = 1_000
_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Clock:
    """Each row's time."""

    name: str  # of its column; empty where the times came with stored events
    moments: Moments
    unreadable: Mask
    is_utc: bool = False  # it tells instants, and not the local time

    @property
    def has_offsets(self) -> bool:
        return bool(np.nan_to_num(self.moments.local_s - self.moments.unix_s).any())

    def take(self, rows: Mask) -> "Clock":
        return Clock(self.name, self.moments.take(rows), self.unreadable[rows], self.is_utc)


def with_time_of_day(column: Column, others: Iterable[Column]) -> tuple[Column, Column | None]:
    """Spreadsheets often keep the date and the time apart. Return the two as one column, and the date's own."""
    dates = [each for each in (column, *others) if each.mostly(is_date_alone) and _rank(each) < _NEVER]
    times = [each for each in (column, *others) if each.mostly(is_time_of_day)]
    if column in dates:
        dates, times = [column], _likeliest(times)
    if column in (*dates, *times) and len(dates := _likeliest(dates)) == 1 and times:
        return dates[0].joined(column if column in times else times[0]), dates[0]
    return column, None


def choose_time(columns: Iterable[Column], zone: Zone) -> Column | None:
    """Of several columns of times, the one that says when it happened and not when it was logged."""
    times = [column for column in columns if _rank(column) < _NEVER and holds_times(column)]
    if len(times) < 2:
        return next(iter(times), None)
    best, *rivals = _likeliest(times)
    if not all(_agree(best, rival, zone) for rival in rivals):
        names = listed(column.name for column in (best, *rivals))
        raise InputError(f"The time of a row could be in any of {names}. Say when it happened with --time COL.")
    if best.mostly(is_date_alone):
        finer = (each for each in times if not each.mostly(is_date_alone) and _agree(best, each, zone))
        return min(finer, key=_rank, default=best)
    return best


def read_clock(column: Column, zone: Zone, offsets: UtcOffsets | None, unmarked_is_utc: bool | None) -> Clock:
    """`unmarked_is_utc` is what the owner said of times without an offset."""
    unix_s, local_s, has_time = column.stated_moments
    is_unmarked = np.isnan(unix_s) & ~np.isnan(local_s) & has_time
    if unmarked_is_utc is None and (hints := {"utc", "gmt", "local"}.intersection(words(column.name))):
        unmarked_is_utc = "local" not in hints
    if unmarked_is_utc is None and offsets and not offsets.are_zones and is_unmarked.any():
        raise InputError(
            f"The times in {quoted(column.name)} could be UTC, or already shifted by {quoted(offsets.name)}. "
            "Say which with --utc or --local-time."
        )
    if unmarked_is_utc:
        unix_s, local_s = np.where(is_unmarked, local_s, unix_s), np.where(is_unmarked, np.nan, local_s)
    stated = Moments(unix_s, local_s, has_time)
    if offsets:
        moments = completed(offsets.applied(stated.take(column.codes)), zone)
        return Clock(column.name, moments, column.unreadable_rows(np.isnan(unix_s) & np.isnan(local_s)))
    moments = completed(stated, zone)
    is_read = ~np.isnan(moments.unix_s)
    is_instant = ~np.isnan(unix_s) & is_read
    has_offset = is_instant & (np.nan_to_num(local_s - unix_s) != 0)
    is_utc = bool(not has_offset.any() and 2 * np.count_nonzero(is_instant) > np.count_nonzero(is_read))
    return Clock(column.name, moments.take(column.codes), column.unreadable_rows(~is_read), is_utc)


def _rank(column: Column) -> int:
    name = " ".join(words(column.name))
    return next((rank for pattern, rank in _RANKS.items() if re.search(rf"\b({pattern})\b", name)), _PLAIN_RANK)


def _likeliest(columns: list[Column]) -> list[Column]:
    """Those of the best rank, with `time` before `weather_time`."""
    best = min(map(_rank, columns), default=0)
    return sorted((column for column in columns if _rank(column) == best), key=lambda column: len(words(column.name)))


def _agree(one: Column, other: Column, zone: Zone) -> bool:
    """Nearly always to within the hour, or for a date, on that day in some zone."""
    rows = slice(None, None, len(one.codes) // _ROWS_COMPARED + 1)
    first_s, second_s = (column.moments(zone).local_s[column.codes[rows]] for column in (one, other))
    dates = [column.mostly(is_date_alone) for column in (one, other)]
    apart_s = np.abs(first_s - second_s + (dates[0] - dates[1]) * DAY_S / 2)
    allowed_s = DAY_S if dates[0] != dates[1] else 3_599
    return bool(np.count_nonzero(apart_s <= allowed_s) >= _NEARLY_ALL * np.count_nonzero(~np.isnan(apart_s)))
