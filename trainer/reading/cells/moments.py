"""The runtime's `read_time`, for a whole column."""

from datetime import UTC
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from runtime.context.clock import DAY_S, EARLIEST_S, LATEST_S, MILLISECONDS_FROM, Zone, zone_offset_s

Seconds = NDArray[np.float64]


class Moments(NamedTuple):
    """The parts of each value's Moment. Times are NaN where they are unknown."""

    unix_s: Seconds
    local_s: Seconds
    has_time: NDArray[np.bool_]

    def take(self, rows: NDArray[Any]) -> "Moments":
        return Moments(self.unix_s[rows], self.local_s[rows], self.has_time[rows])


def unix_seconds(numbers: NDArray[np.float64]) -> Seconds:
    return _plausible(np.where(numbers >= MILLISECONDS_FROM, numbers / 1000, numbers))


def completed(stated: Moments, zone: Zone) -> Moments:
    """A time states the instant, the local time or both, and the zone gives the other."""
    is_on_the_wall = np.isnan(stated.unix_s)
    unix_s = _plausible(stated.unix_s)
    wall_s = _plausible(stated.local_s[is_on_the_wall])
    unix_s[is_on_the_wall] = wall_s - _offsets_s(wall_s - _offsets_s(wall_s, zone), zone)
    is_instant = np.isnan(stated.local_s + unix_s)
    if zone.offsets != "all":
        is_instant |= ~is_on_the_wall if zone.offsets == "none" else stated.local_s == stated.unix_s
    local_s = np.where(is_instant, unix_s + _offsets_s(unix_s, zone), stated.local_s)
    return Moments(unix_s, local_s, stated.has_time)


def _plausible(seconds: Seconds) -> Seconds:
    return np.where((seconds >= EARLIEST_S) & (seconds < LATEST_S), seconds, np.nan)


def _offsets_s(unix_s: Seconds, zone: Zone) -> Seconds | float:
    """Ask the zone once a day, and once a value only on the days when its clocks change."""
    if zone.info is UTC or np.isnan(unix_s).all():
        return 0.0
    day = np.floor(unix_s / DAY_S)
    first, last = int(np.nanmin(day)), int(np.nanmax(day))
    at_midnight = np.array([zone_offset_s(number * DAY_S, zone) for number in range(first, last + 2)])
    place = np.nan_to_num(day - first).astype(np.intp)
    offsets_s: Seconds = at_midnight[place]
    changing = (np.diff(at_midnight) != 0)[place] & ~np.isnan(day)
    offsets_s[changing] = [zone_offset_s(seconds, zone) for seconds in unix_s[changing].tolist()]
    return offsets_s
