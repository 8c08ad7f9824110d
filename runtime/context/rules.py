"""The four kinds of compiled rule. Each turns a value into a label, or raises Unusable with the reason."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from typing import Any

from runtime.context.clock import CALENDAR, Moment, Zone, read_time, sun_height
from runtime.context.places import METRES_PER_DEGREE, Place, Position, inside, read_position
from runtime.context.quality import Limits, Quality
from runtime.context.values import Unusable, as_key, as_number, check_size, unusable

_POSITION_LIMITS = Limits()
_UNREAD = object()


class Scene:
    """What the rules of one request share."""

    __slots__ = ("moment", "places", "position", "time", "zone")

    def __init__(self, zone: Zone | None = None, places: Sequence[Place] = ()) -> None:
        self.zone = zone
        self.places = places
        self.position: Position | None = None
        self.time: object = _UNREAD
        self.moment: Moment = (0, 0, False)

    def when(self, value: object) -> Moment:
        """Read a time and keep it, since several rules read the same one."""
        self.moment = read_time(value, self.zone)
        self.time = value
        return self.moment

    def locate(self, value: object, quality: Quality | None) -> Position:
        """A fix that is kilometres wide is no good for distances, but it still tells where the sun stands."""
        position = read_position(value)
        if quality and any(_POSITION_LIMITS.faults(*quality)):
            age_s, accuracy_m, confidence = quality
            _POSITION_LIMITS.check((age_s, accuracy_m if accuracy_m < 0 else 0, confidence))
            self.position = position
            _POSITION_LIMITS.check(quality)
        self.position = position
        return position


class Rule:
    outputs: list[str | None]  # every label that it can give; None is a value that means nothing

    def __init__(self, spec: dict[str, Any]) -> None:
        self.source: str = spec["source"]
        self.limits = Limits(
            math.inf if spec["max_age_s"] is None else spec["max_age_s"],
            math.inf if spec["max_accuracy_m"] is None else spec["max_accuracy_m"],
            spec["min_confidence"],
        )

    def label(self, value: object, unit: str, scene: Scene) -> str:
        raise NotImplementedError


class MapRule(Rule):
    """Looks a value up. Of several states that hold at once, the one listed first in the rule wins."""

    def __init__(self, spec: dict[str, Any]) -> None:
        super().__init__(spec)
        self.values: dict[str, str] = dict(spec["values"])
        self.outputs = list(self.values.values())

    def label(self, value: object, unit: str, scene: Scene) -> str:
        if label := self.values.get(as_key(value)):
            return label
        check_size(value)
        states = value.split("|") if isinstance(value, str) else value
        if isinstance(states, (list, tuple)):
            keys = {as_key(state) for state in states}
            for key, label in self.values.items():
                if key in keys:
                    return label
        raise unusable(value, "a value that has a label")


class BinsRule(Rule):
    """Finds a number's bin, which holds its lower edge. Each unit has edges of its own, so nothing is converted."""

    def __init__(self, spec: dict[str, Any]) -> None:
        super().__init__(spec)
        self.edges: dict[str, list[float]] = {**spec["units"], "": spec["edges"]}
        self.outputs = spec["outputs"]

    def edges_in(self, unit: str) -> list[float]:
        if unit not in self.edges and len(self.edges) > 1:
            raise unusable(unit, f"one of the units {', '.join(filter(None, self.edges))}")
        return self.edges.get(unit) or self.edges[""]

    def label(self, value: object, unit: str, scene: Scene) -> str:
        number = as_number(value)
        if math.isnan(number):
            raise unusable(value, "a number")
        label = self.outputs[bisect_right(self.edges_in(unit), number)]
        if label is None:
            raise Unusable(f"{number:g} is outside the ranges that have a label")
        return label


class ClockRule(Rule):
    """Bins the local minute, weekday or month, or the height of the sun."""

    def __init__(self, spec: dict[str, Any]) -> None:
        super().__init__(spec)
        self.of: str = spec["of"]
        self.edges: list[float] = spec["edges"]
        self.outputs = spec["outputs"]
        self.position: Position | None = spec["position"]  # where the device is taken to be when it senses none
        self.needs_position = self.of in ("month", "sun")
        self.needs_time_of_day = self.of in ("minute", "sun")
        self._calendar = CALENDAR.get(self.of)

    def quantity(self, unix_s: Any, local_s: Any, latitude: Any, longitude: Any, maths: Any = math) -> Any:
        """For floats or arrays. South of the equator the months are shifted by six, as the seasons are."""
        if self._calendar is None:
            return sun_height(unix_s, latitude, longitude, maths)
        if self.needs_position:
            return (self._calendar(local_s) - 1 + 6 * (latitude < 0)) % 12 + 1
        return self._calendar(local_s)

    def label(self, value: object, unit: str, scene: Scene) -> str:
        unix_s, local_s, has_time = scene.moment if value is scene.time else scene.when(value)
        if self.needs_time_of_day and not has_time:
            raise Unusable("a date without a time of day")
        if self._calendar and not self.needs_position:
            quantity = self._calendar(local_s)
        elif position := scene.position or self.position:
            quantity = self.quantity(unix_s, local_s, *position)
        else:
            raise Unusable(f"{'daylight' if self.of == 'sun' else 'the season'} needs a position too")
        label = self.outputs[bisect_right(self.edges, quantity)]
        if label is None:
            raise Unusable("a time that has no label")
        return label


class PlacesRule(Rule):
    """Finds the smallest geofence around the position. Between equals, a personal place wins, then the first."""

    def __init__(self, spec: dict[str, Any]) -> None:
        super().__init__(spec)
        self.fences = sorted((Place(*fence) for fence in spec["fences"]), key=lambda fence: fence.radius_m)
        self.personal: dict[str, str] = dict(spec["personal"])
        self.otherwise: str | None = spec["otherwise"]
        self.outputs = [*self.personal.values(), *(fence.name for fence in self.fences), self.otherwise]
        self._bands = [
            (name, north, east, radius_m, north - reach, north + reach)
            for name, north, east, radius_m in self.fences
            for reach in [(radius_m + 1) / METRES_PER_DEGREE]
        ]

    def label(self, value: object, unit: str, scene: Scene) -> str:
        latitude, longitude = scene.position or read_position(value)
        label, smallest_m = self.otherwise, math.inf
        for name, north, east, radius_m in scene.places:
            # Latitude alone rules most places out, without trigonometry.
            is_near = abs(latitude - north) * METRES_PER_DEGREE <= radius_m + 1
            if is_near and radius_m < smallest_m and inside(north, east, radius_m, latitude, longitude):
                own = self.personal.get(as_key(name))
                label, smallest_m = (own, radius_m) if own else (label, smallest_m)
        for name, north, east, radius_m, lowest, highest in self._bands:
            if (
                lowest <= latitude <= highest
                and radius_m < smallest_m
                and inside(north, east, radius_m, latitude, longitude)
            ):
                return name
        if label is None:
            raise Unusable("outside every known place")
        return label


KINDS: dict[str, type[Rule]] = {"map": MapRule, "bins": BinsRule, "clock": ClockRule, "places": PlacesRule}
