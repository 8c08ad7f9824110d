"""Read a column that gives each row's offset from UTC, or its time zone."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from runtime.context.clock import Zone, find_zone
from runtime.context.values import as_key, as_number
from runtime.errors import InputError
from trainer.reading.cells.column import Column
from trainer.reading.cells.moments import Moments, completed
from trainer.reading.names import name_key

_NAME = re.compile(r".*(timezone|tz|(utc|gmt|time|zone)offset)(offset|id|name)?(in)?[a-z]{0,7}|offset[a-z]{0,7}|zone")
_WRITTEN = re.compile(r"(?:(?:utc|gmt) ?)?([+-]?)(\d\d?):(\d\d)|(?:utc|gmt)?([+-])(0\d|1[0-4])([034][05])")
_WIDEST_S = 14 * 3600
_UNITS_S = (3600, 60, 1, 1e-3)
_STEP_S = 900


@dataclass(frozen=True)
class UtcOffsets:
    column: Column
    by_code: dict[int, float | Zone]  # seconds ahead of UTC, or a zone

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def are_zones(self) -> bool:
        return any(isinstance(offset, Zone) for offset in self.by_code.values())

    def applied(self, stated: Moments) -> Moments:
        """Each row states the instant or the local time, and its offset gives the other."""
        unix_s, local_s, has_time = stated
        local_s = np.where(local_s == unix_s, np.nan, local_s)  # +00:00
        by_code = np.full(len(self.column.cells), np.nan)
        for code, offset in self.by_code.items():
            if isinstance(offset, Zone):
                rows = self.column.codes == code
                unix_s[rows], local_s[rows], _ = completed(Moments(unix_s[rows], local_s[rows], has_time[rows]), offset)
            else:
                by_code[code] = offset
        offset_s = by_code[self.column.codes]
        return Moments(
            np.where(np.isnan(unix_s), local_s - offset_s, unix_s),
            np.where(np.isnan(local_s), unix_s + offset_s, local_s),
            has_time,
        )


def find_offsets(columns: Iterable[Column]) -> UtcOffsets | None:
    for column in columns:
        if _NAME.fullmatch(name_key(column.name)) and (by_code := _offsets_in(column)):
            return UtcOffsets(column, by_code)
    return None


def _offsets_in(column: Column) -> dict[int, float | Zone]:
    """Empty unless every value is an offset. Bare numbers are in the largest unit that keeps them all on Earth."""
    values = {int(code): column.plain[code] for code in np.flatnonzero(column.counts * column.is_filled)}
    offsets = {code: offset for code, value in values.items() if (offset := _spelt_out(value)) is not None}
    numbers = {code: as_number(re.sub("^(utc|gmt)", "", as_key(values[code]))) for code in values.keys() - offsets}
    for unit_s in _UNITS_S:
        if all(abs(number * unit_s) <= _WIDEST_S and number * unit_s % _STEP_S == 0 for number in numbers.values()):
            return offsets | {code: number * unit_s for code, number in numbers.items()}
    return {}


def _spelt_out(value: object) -> float | Zone | None:
    key = as_key(value)
    if key in ("z", "utc", "gmt"):
        return 0.0
    if match := _WRITTEN.fullmatch(key):
        sign, hours, minutes = match.groups()[:3] if match[2] else match.groups()[3:]
        return math.copysign(int(hours) * 3600 + int(minutes) * 60, -1 if sign == "-" else 1)
    if "/" in key:
        with suppress(InputError):
            return find_zone(str(value).strip())
    return None
