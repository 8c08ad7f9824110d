"""Reference cases at a spec's thresholds. Every bundle carries them, and every client replays them."""

import math
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from itertools import zip_longest
from typing import Any

from runtime.context.clock import sun_height
from runtime.context.dimension import Dimension
from runtime.context.places import METRES_PER_DEGREE, POSITION, Place
from runtime.context.reader import ContextReader
from runtime.context.rules import BinsRule, ClockRule, MapRule, PlacesRule, Rule

MAX_CASES = 100
NOW_S = 1_750_000_000

Sensed = dict[str, Any]

_MONDAY = datetime(2025, 3, 3, tzinfo=timezone(timedelta(hours=-9, minutes=-30)))  # far from UTC, and not by hours
_NORTH, _SOUTH = [41.4, -140.0], [-33.9, -140.0]
_PERSONAL_RADIUS_M = 100
_MOST_PERSONAL_PLACES = 3


def reference_cases(spec: dict[str, Any]) -> list[dict[str, Any]]:
    """Readings just below, at and above each threshold, with what they must give. None depends on the device's zone.

    Probes of different readings share a case. Where there are too many, an even selection is kept.
    """
    reader = ContextReader(spec)
    places = _personal_places(reader.dimensions)
    requests: list[Sensed] = []
    lanes = [_thinned(list(_probes(dimension, places))) for dimension in reader.dimensions]
    for probe in (probe for probes in zip_longest(*lanes) for probe in probes if probe):
        if not any(probe.items() <= request.items() for request in requests):
            request = next((request for request in requests if request.keys().isdisjoint(probe)), None)
            if request is None:
                requests.append(dict(probe))
            else:
                request |= probe
    cases = []
    for sensed in [{}, *_thinned(requests)]:
        own = places if POSITION in sensed else []
        situation = reader.read(sensed, own, now_s=NOW_S)
        cases.append(
            {
                "sensed": sensed,
                "places": [place._asdict() for place in own],
                "now_s": NOW_S,
                "conditions": situation.conditions,
                "ignored": sorted(situation.ignored),
            }
        )
    return cases


def _thinned(probes: list[Sensed]) -> list[Sensed]:
    kept = min(len(probes), MAX_CASES - 1)
    return [probes[index * len(probes) // kept] for index in range(kept)]


def _personal_places(dimensions: list[Dimension]) -> list[Place]:
    rules = [dimension.rule for dimension in dimensions if isinstance(dimension.rule, PlacesRule)]
    names = list(dict.fromkeys(name for rule in rules for name in rule.personal))[:_MOST_PERSONAL_PLACES]
    return [Place(name, 10 + index, -30, _PERSONAL_RADIUS_M) for index, name in enumerate(names)]


def _probes(dimension: Dimension, places: list[Place]) -> Iterator[Sensed]:
    for label in dimension.labels[:1]:
        yield {dimension.name: f" {label.upper()}" if label.isascii() and len(label) < 100 else label}
    yield {dimension.name: "N/A"}
    rule = dimension.rule
    if isinstance(rule, ClockRule):
        yield from _times(rule)
        return
    source, values = (rule.source, list(_values(rule, places))) if rule else (dimension.name, [])
    yield from ({source: value} for value in values)
    usable = [value for value in values if not isinstance(value, dict)] or dimension.labels[-1:]
    max_age_s, max_accuracy_m, min_confidence = dimension.limits
    limits = {"time": NOW_S - max_age_s, "confidence": min_confidence}
    if isinstance(rule, PlacesRule):
        limits["accuracy_m"] = max_accuracy_m
        yield from ({source: value} for value in ([0, 0], [90.1, 0], {"value": usable[0], "accuracy_m": -1}))
    for field, limit in limits.items():
        if usable and math.isfinite(limit):
            yield from ({source: {"value": usable[len(usable) // 2], field: near}} for near in _around(limit, 0.25))


def _values(rule: Rule, places: list[Place]) -> Iterator[Any]:
    if isinstance(rule, MapRule):
        yield from (
            int(key) if key.isdecimal() and len(key) < 10 and key == str(int(key)) else key for key in rule.values
        )
        if keys := list(rule.values):
            yield [keys[-1], keys[0]]
    elif isinstance(rule, BinsRule):
        yield from (near for edge in rule.edges[""] for near in _around(edge, 0.001))
        scales = {tuple(edges): unit for unit, edges in reversed(rule.edges.items())}
        for edges, unit in scales.items():
            if unit:
                yield from ({"value": near, "unit": unit} for edge in edges for near in _around(edge, 0.001))
    elif isinstance(rule, PlacesRule):
        # Trigonometry differs in its last digits between languages, so nothing lies on a fence itself.
        for place in [*places, *rule.fences]:
            for distance_m in (place.radius_m - 0.5, place.radius_m + 0.5):
                degrees = distance_m / METRES_PER_DEGREE
                yield [round(place.latitude - math.copysign(degrees, place.latitude), 7), place.longitude]
        yield _NORTH


def _around(threshold: float, step: float) -> list[float]:
    return [round(threshold - step, 9), threshold, round(threshold + step, 9)]


def _times(rule: ClockRule) -> Iterator[Sensed]:
    yield {rule.source: "1970-01-01T00:05:00+00:00"}
    if rule.of == "sun":
        yield from _dawn(rule)
        return
    if rule.of == "month":
        starts = [_MONDAY.replace(month=int(edge) % 13 or 1, day=1) for edge in rule.edges]
        for position in (_NORTH, _SOUTH):
            yield {rule.source: _MONDAY.isoformat(), POSITION: position}
    else:
        step = timedelta(minutes=1) if rule.of == "minute" else timedelta(days=1)
        outputs = rule.outputs
        changes = [edge for edge, old, new in zip(rule.edges, outputs, outputs[1:], strict=False) if old != new]
        starts = [_MONDAY + edge * step for edge in (0, *changes)]
    where = {POSITION: _NORTH} if rule.needs_position and not rule.position else {}
    for start in starts:
        yield from ({rule.source: (start + timedelta(seconds=late)).isoformat(), **where} for late in (-1, 0, 1))


def _dawn(rule: ClockRule) -> Iterator[Sensed]:
    """The minutes on either side of each edge, over one day."""
    start_s = _MONDAY.timestamp()
    heights = [sun_height(start_s + 60 * minute, _NORTH[0], _NORTH[1]) for minute in range(24 * 60)]
    for edge in rule.edges:
        for minute in range(1, len(heights)):
            if (heights[minute - 1] < edge) != (heights[minute] < edge):
                for near in (minute - 1, minute):
                    yield {rule.source: (_MONDAY + timedelta(minutes=near)).isoformat(), POSITION: _NORTH}
    yield {rule.source: _MONDAY.isoformat()}
