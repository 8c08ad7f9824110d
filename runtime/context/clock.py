"""Reading a time, and the quantities that clock rules bin.

The formulas take floats or arrays, so that the trainer runs them on a whole column.
"""

import math
import re
import time
from datetime import UTC, date, datetime, tzinfo
from functools import cache
from typing import Any, NamedTuple

from runtime.context.values import Unusable, as_number, unusable
from runtime.errors import InputError
from runtime.limits import MAX_TEXT_CHARS

TIME = "time"  # the name of the reading that every bundle takes as the call's clock
DAY_S = 86_400
EARLIEST_S = 631_152_000  # 1990: a device that has lost its clock starts in 1970 or 1980
LATEST_S = 4_102_444_800  # 2100
MILLISECONDS_FROM = 1e11

Moment = tuple[float, float, bool]  # Unix time; the same on the local wall clock; whether it has a time of day

# Which written offsets tell the local time. The other times get it from the zone.
OFFSETS = ("all", "nonzero", "none")

_GREENWICH_ZONES = ("GMT", "WET", "Greenwich")  # where people live, unlike UTC
_RADIANS = math.pi / 180
_EPOCH = datetime(1970, 1, 1)
_EPOCH_UTC = _EPOCH.replace(tzinfo=UTC)


class Zone(NamedTuple):
    info: tzinfo
    offsets: str = "all"


@cache
def iso_pattern() -> re.Pattern[str]:
    """The part of ISO 8601 that every client reads; Python's own parser takes more."""
    clock = r"(?:[01]\d|2[0-3]):\d\d(?::\d\d(?:\.\d+)?)?"
    return re.compile(rf"\d\d\d\d-\d\d-\d\d(?:[T ]{clock}(?:Z|[+-]\d\d(?::?[0-5]\d)?)?)?", re.ASCII)


def find_zone(name: str, offsets: str = "all") -> Zone:
    if name == "UTC":  # needs no time zone database
        return Zone(UTC, offsets)
    from zoneinfo import ZoneInfo

    try:
        return Zone(ZoneInfo(name), offsets)
    except (KeyError, ValueError, OSError):
        raise InputError(
            f"The time zone {name!r} is not known here. Give an IANA name such as 'Europe/Madrid'; "
            "a machine without a time zone database needs `pip install tzdata`."
        ) from None


def read_time(value: object, zone: Zone | None) -> Moment:
    """Read ISO 8601 text, a datetime or Unix time. `zone` (None: the device's) serves a time that has no offset."""
    if isinstance(value, str):
        text = value.strip()
        if len(value) <= MAX_TEXT_CHARS and iso_pattern().fullmatch(text):
            try:
                parsed = datetime.fromisoformat(text)
            except ValueError:
                raise unusable(value, "a real date") from None
            offset = parsed.utcoffset()
            if offset is None:
                return _on_the_wall(parsed, zone, has_time=len(text) > len("2025-01-31"))
            unix_s = _plausible((parsed - _EPOCH_UTC).total_seconds())
            offset_s = offset.total_seconds()
            # "Z" gives the instant and says nothing of the local time (RFC 9557).
            if text[-1] == "Z" or (zone and not _is_local(offset_s, unix_s, zone)):
                offset_s = zone_offset_s(unix_s, zone)
            return unix_s, unix_s + offset_s, True
    elif isinstance(value, date):
        return read_time(value.isoformat(), zone)
    number = as_number(value)
    if math.isnan(number):
        raise unusable(value, "a time: give ISO 8601, a datetime or Unix time")
    unix_s = _plausible(number / 1000 if number >= MILLISECONDS_FROM else number)
    return unix_s, unix_s + zone_offset_s(unix_s, zone), True


def _is_local(offset_s: float, unix_s: float, zone: Zone) -> bool:
    """Most programs write +00:00 to mean UTC, but a device in London in winter means its own clock."""
    if zone.offsets == "nonzero" and not offset_s:
        own = time.localtime(unix_s)
        return not own.tm_gmtoff and own.tm_zone.startswith(_GREENWICH_ZONES)
    return zone.offsets != "none"


def _on_the_wall(parsed: datetime, zone: Zone | None, has_time: bool) -> Moment:
    local_s = _plausible((parsed - _EPOCH).total_seconds())
    if zone and zone.offsets == "none" and has_time:  # the device's own clock, which the log's was not
        unix_s = _on_the_wall(parsed, None, has_time)[0]
        return unix_s, unix_s + zone_offset_s(unix_s, zone), True
    return local_s - zone_offset_s(local_s - zone_offset_s(local_s, zone), zone), local_s, has_time


def zone_offset_s(unix_s: float, zone: Zone | None) -> float:
    if zone is None:
        return time.localtime(unix_s).tm_gmtoff
    if zone.info is UTC:
        return 0.0
    offset = datetime.fromtimestamp(unix_s, zone.info).utcoffset()
    return offset.total_seconds() if offset else 0.0


def _plausible(seconds: float) -> float:
    if not EARLIEST_S <= seconds < LATEST_S:
        raise Unusable("the clock is not set: the time is before 1990 or after 2099")
    return seconds


def minute(local_s: Any) -> Any:
    return local_s % DAY_S // 60


def weekday(local_s: Any) -> Any:
    """Monday is 0."""
    return (local_s // DAY_S + 3) % 7


def month(local_s: Any) -> Any:
    """January is 1. Years are counted from March, which puts the leap day last; right until 2100."""
    days_since_march_2000 = local_s // DAY_S - 11_017
    day_of_year = (4 * days_since_march_2000 + 3) % 1461 // 4
    return ((5 * day_of_year + 2) // 153 + 2) % 12 + 1


def sun_height(unix_s: Any, latitude: Any, longitude: Any, maths: Any = math) -> Any:
    """The sine of the sun's elevation, from its mean orbit and the first two terms of the equation of the centre."""
    sin, cos = maths.sin, maths.cos
    days = unix_s / DAY_S - 10_957.5
    anomaly = (357.529 + 0.98560028 * days) * _RADIANS
    ecliptic = (280.459 + 0.98564736 * days + 1.915 * sin(anomaly) + 0.02 * sin(2 * anomaly)) * _RADIANS
    sidereal = (280.46062 + 360.98564737 * days + longitude) * _RADIANS
    along = sin(ecliptic)
    # 0.39777 and 0.91748 are the sine and cosine of the tilt of the Earth's axis.
    overhead = cos(sidereal) * cos(ecliptic) + 0.91748 * sin(sidereal) * along
    return 0.39777 * sin(latitude * _RADIANS) * along + cos(latitude * _RADIANS) * overhead


CALENDAR = {"minute": minute, "weekday": weekday, "month": month}
