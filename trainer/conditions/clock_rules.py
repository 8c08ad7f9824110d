"""The clock presets, each compiled to bins over one quantity."""

import math
import re
from collections.abc import Callable
from typing import Any

from runtime.text import label_key
from trainer.conditions.presets import DAYLIGHT, SEASONS, WEEKDAYS
from trainer.conditions.rule_table import RuleTable

_HEMISPHERES = {"north": [45, 0], "south": [-45, 0]}  # only the sign of the latitude counts


def _cycle(of: str, starts: dict[int, str], first: int = 0) -> dict[str, Any]:
    """Each label lasts until the next starts, and the last one wraps around."""
    edges = sorted(start for start in starts if start > first)
    return {"of": of, "edges": edges, "outputs": [starts.get(first, starts[max(starts)]), *map(starts.get, edges)]}


def _minute(start: Any, options: RuleTable) -> int:
    """Take an hour such as 6, or a time such as "06:30", with or without the quotes."""
    match = re.fullmatch(r"([01]?[0-9]|2[0-3])(?::([0-5][0-9])(?::00)?)?", str(start).strip())
    if not match:
        raise options.error(f'needs an hour from 0 to 23 or a time such as "06:30" in starts, not {start!r}')
    return int(match[1]) * 60 + int(match[2] or 0)


def _part_of_day(options: RuleTable) -> dict[str, Any]:
    given = options.table("starts")
    starts = {_minute(start, options): label.strip() for label, start in given.items()}
    if not starts or len(starts) < len(given):
        raise options.error("needs a different start for each part of the day")
    return _cycle("minute", starts)


def _weekday(options: RuleTable) -> dict[str, Any]:
    return _cycle("weekday", dict(enumerate(WEEKDAYS)))


def _weekend(options: RuleTable) -> dict[str, Any]:
    days = {label_key(options.as_text("days", day)) for day in options.array("days", [])}
    if not days <= set(WEEKDAYS):
        raise options.error(f"needs days from: {', '.join(WEEKDAYS)}")
    return _cycle("weekday", {number: "weekend" if day in days else "weekday" for number, day in enumerate(WEEKDAYS)})


def _season(options: RuleTable) -> dict[str, Any]:
    hemisphere = label_key(options.text("hemisphere"))
    if hemisphere and hemisphere not in _HEMISPHERES:
        raise options.error('needs the hemisphere "north" or "south"')
    return {**_cycle("month", SEASONS, first=1), "position": _HEMISPHERES.get(hemisphere)}


def _daylight(options: RuleTable) -> dict[str, Any]:
    position = [options.as_number("position", degrees) for degrees in options.array("position", [])]
    edges = [round(math.sin(math.radians(elevation)), 6) for elevation in DAYLIGHT]
    return {"of": "sun", "edges": edges, "outputs": ["night", *DAYLIGHT.values()], "position": position or None}


CLOCKS: dict[str, Callable[[RuleTable], dict[str, Any]]] = {
    "part_of_day": _part_of_day,
    "weekday": _weekday,
    "weekend": _weekend,
    "season": _season,
    "daylight": _daylight,
}
