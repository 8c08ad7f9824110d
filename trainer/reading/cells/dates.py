"""Dates as ISO 8601, people and spreadsheets write them.

A million times have few different days, clock times and zones. Each text is cut into those parts, and pandas parses
every different part once.
"""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from runtime.errors import InputError
from trainer.reading.cells.moments import Moments

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_DAY = (
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?P<first>\d{{1,4}}|{_MONTH})(?:st|nd|rd|th)?(?P<mark>[-/. ]) ?"
    rf"(?P<second>\d\d?|{_MONTH})(?:st|nd|rd|th)?(?:,? |(?P=mark)) ?(?P<third>\d{{4}}|\d\d?)"
)
_BEFORE_CLOCK = r"(?:t|,? +| at )"
_CLOCK = r"(?P<clock>\d\d?[:.]\d\d(?:[:.]\d\d)?)(?P<fraction>(?<=\d\d[:.]\d\d)[.,]\d+)?"
_ZONE = (
    r"[\s\xa0\u202f]?(?:(?P<half>[ap])(?:m|\. ?m\.))? ?"
    r"(?:(?P<utc>z|utc|gmt)|(?:utc|gmt)?(?P<sign>[+-])(?P<hours>\d\d|(?<=[ct].)\d)(?::?(?P<minutes>\d\d))?)?"
    # A zone's name, such as CEST, does not settle the offset, but the local time before it stands.
    r"(?:(?<= )(?-i:[A-Z]{2,3}T)|(?<=\d) (?:(?-i:[A-Z]{3,4})|\([a-z ]+\)))?"
)
_FLAGS = re.IGNORECASE | re.ASCII
_DATE = re.compile(rf"{_DAY}(?:{_BEFORE_CLOCK}{_CLOCK}{_ZONE})?", _FLAGS)
_DAY_PART, _ZONE_PART = re.compile(rf"{_DAY}{_BEFORE_CLOCK}?", _FLAGS), re.compile(_ZONE, _FLAGS)
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?\s?(?:[ap]m)?", re.IGNORECASE)
_TO_SHAPE = bytes.maketrans(b"123456789", b"0" * 9)
_HALF_DAY_US = 12 * 3600e6


def _match(value: object) -> re.Match[str] | None:
    match = _DATE.fullmatch(value.strip()) if isinstance(value, str) else None
    if match is None or match["mark"] != "." or match["clock"]:
        return match
    lengths = [len(part) for part in match.group("first", "second", "third")]
    return match if 4 in (lengths[0], lengths[2]) or lengths == [2, 2, 2] else None  # 1.2.13 is a version


def is_date(value: object) -> bool:
    return _match(value) is not None


def is_date_alone(value: object) -> bool:
    match = _match(value)
    return match is not None and not match["clock"]


def is_time_of_day(value: object) -> bool:
    return isinstance(value, str) and bool(_TIME_OF_DAY.fullmatch(value.strip()))


def read_dates(name: str, texts: pa.Array, day_first: bool | None) -> Moments:
    """What each text states: the instant, the local time, both, or neither where it is no real date."""
    days, clocks, fractions, zones = (part.dictionary_encode() for part in _parts(texts))
    day_us = _days_us(name, days.dictionary.to_pylist(), day_first)[np.asarray(days.indices)]
    clock_us = _clocks_us(clocks.dictionary)[np.asarray(clocks.indices)]
    digits = pc.utf8_rpad(pc.utf8_slice_codeunits(fractions.dictionary, 1, 7), 6, "0")
    fraction_us = np.asarray(digits.cast(pa.int64()))[np.asarray(fractions.indices)]
    by_zone = np.array([_zone_us(text) for text in zones.dictionary.to_pylist()]).reshape(-1, 3)
    half_us, offset_us, is_utc = (column[np.asarray(zones.indices)] for column in by_zone.T)

    has_half = ~np.isnan(half_us)
    clock_us[has_half] = clock_us[has_half] % _HALF_DAY_US + half_us[has_half]
    wall_us = np.where(np.isinf(offset_us), np.nan, day_us + clock_us + fraction_us)
    has_time = np.asarray(pc.not_equal(clocks.dictionary, ""))[np.asarray(clocks.indices)]
    return Moments((wall_us - offset_us) / 1e6, np.where(is_utc, np.nan, wall_us / 1e6), has_time)


def _parts(texts: pa.Array) -> list[pa.Array]:
    """Each text's day, clock time, fraction and zone. Texts that differ in their digits alone are cut alike."""
    texts = pc.utf8_trim_whitespace(texts).fill_null("")
    _, bounds, content = texts.buffers()
    starts = np.frombuffer(bounds, np.int64)[texts.offset :][: len(texts) + 1]
    blanked = pa.py_buffer(content.to_pybytes().translate(_TO_SHAPE))
    shapes = pa.LargeStringArray.from_buffers(len(texts), bounds, blanked, offset=texts.offset).dictionary_encode()
    cuts = np.array([_cuts(shape) for shape in shapes.dictionary.to_pylist()], np.int64).reshape(-1, 5)
    places = np.append((starts[:-1, None] + cuts[np.asarray(shapes.indices)]).ravel(), starts[-1])
    pieces = pa.LargeStringArray.from_buffers(len(places) - 1, pa.py_buffer(places), content)
    return [pieces.take(np.arange(part, len(pieces), 5)) for part in range(4)]


def _cuts(shape: str) -> list[int]:
    """The bytes at which the four parts start, and where they end. A text that is no date has four empty ones."""
    if (match := _match(shape)) is None:
        return [0] * 5
    clock = match.span("clock") if match["clock"] else (len(shape), len(shape))
    places = (0, *clock, max(clock[1], match.end("fraction")), len(shape))
    return [len(shape[:place].encode()) for place in places]


def _days_us(name: str, texts: list[str], day_first: bool | None) -> NDArray[np.float64]:
    """Since 1970; NaN for a day that no calendar has."""
    days = {at: match for at, text in enumerate(texts) if (match := _DAY_PART.fullmatch(text))}
    if day_first is None:
        day_first = _find_order(name, list(days.values()))
    by_format: dict[str, dict[int, str]] = {}
    for at, day in days.items():
        fields = [field if field.isdecimal() else field[:3] for field in day.group("first", "second", "third")]
        by_format.setdefault(_format(*fields, day_first=day_first), {})[at] = " ".join(fields)
    days_us = np.full(len(texts), np.nan)
    for spelling, spelt in by_format.items():
        days_us[list(spelt)] = _parsed_us(list(spelt.values()), spelling)
    return days_us


def _format(first: str, second: str, third: str, *, day_first: bool) -> str:
    month = "%m" if (first + second).isdecimal() else "%b"
    if first.isdecimal() and len(first) > 2:
        return f"%Y {month} %d"
    year = "%y" if len(third) == 2 else "%Y"
    return f"%d {month} {year}" if first.isdecimal() and (day_first or month == "%b") else f"{month} %d {year}"


def _find_order(name: str, days: list[re.Match[str]]) -> bool:
    """A number above 12 must be the day. Dates with dots have the day first wherever they are written."""
    pairs = {
        day.string[: day.end("third")]: (int(day["first"]), int(day["second"]))
        for day in days
        if len(day["first"]) <= 2 and (day["first"] + day["second"]).isdecimal()
    }
    day_first = next((text for text, (first, second) in pairs.items() if first > 12 >= second), None)
    month_first = next((text for text, (first, second) in pairs.items() if second > 12 >= first), None)
    either = next((text for text, (first, second) in pairs.items() if first != second and "." not in text), None)
    advice = "Say which comes first with --day-first or --month-first."
    if day_first and month_first:
        raise InputError(f"The column {name!r} has both {day_first!r} and {month_first!r}. {advice}")
    if either and not (day_first or month_first):
        raise InputError(f"In the column {name!r}, {either!r} could start with the day or the month. {advice}")
    return not month_first


def _clocks_us(clocks: pa.Array) -> NDArray[np.float64]:
    """Since midnight, which is also what no clock time gives."""
    on_first_day = pc.binary_replace_slice(pc.replace_substring(clocks, ".", ":"), 0, 0, "1970-01-01 ")
    return _parsed_us(pc.utf8_rtrim_whitespace(on_first_day).to_pylist(), "ISO8601")


def _parsed_us(texts: list[str], spelling: str) -> NDArray[np.float64]:
    parsed = pd.to_datetime(texts, format=spelling, errors="coerce", cache=False).to_numpy("datetime64[us]")
    return np.asarray((parsed - np.datetime64(0, "us")) / np.timedelta64(1, "us"))


def _zone_us(text: str) -> tuple[float, float, bool]:
    """What AM or PM adds, and the offset: NaN where unstated, infinite where impossible. Last, whether it is Z."""
    zone = _ZONE_PART.fullmatch(f"0{text}", 1)  # the digit stands for the clock time, which the pattern looks back at
    assert zone
    half_us = _HALF_DAY_US * (zone["half"].lower() == "p") if zone["half"] else np.nan
    if not zone["sign"]:
        return half_us, 0 if zone["utc"] else np.nan, bool(zone["utc"])
    hours, minutes = int(zone["hours"]), int(zone["minutes"] or 0)
    offset_us = int(f"{zone['sign']}1") * (hours * 60 + minutes) * 60e6
    return half_us, offset_us if hours < 24 and minutes < 60 else np.inf, False
