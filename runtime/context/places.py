"""Positions and geofences. The formulas take floats or arrays, so that the trainer runs them on a whole column."""

import math
from typing import Any, NamedTuple

from runtime.context.values import Unusable, as_number, check_size

POSITION = "position"  # the name of the reading
EARTH_RADIUS_M = 6_371_000
METRES_PER_DEGREE = EARTH_RADIUS_M * math.pi / 180  # of latitude

Position = tuple[float, float]  # latitude, longitude

_RADIANS = math.pi / 180
_HALF_RADIANS = _RADIANS / 2
_DIAMETER_M = 2 * EARTH_RADIUS_M
_ANTIPODES_M = math.pi * EARTH_RADIUS_M


class Place(NamedTuple):
    name: str
    latitude: float
    longitude: float
    radius_m: float


def on_earth(latitude: Any, longitude: Any) -> Any:
    """A receiver without a fix reports 0, 0."""
    return (abs(latitude) <= 90) & (abs(longitude) <= 180) & ((latitude != 0) | (longitude != 0))


def read_position(value: object) -> Position:
    """Read a pair of numbers, or the text "latitude,longitude"."""
    parts = value.split(",") if isinstance(value, str) else value
    if not isinstance(parts, (list, tuple)) or len(parts) != 2:
        check_size(value)
        raise Unusable("not a position: give a latitude and a longitude")
    latitude, longitude = parts
    if type(latitude) is not float or type(longitude) is not float:
        latitude, longitude = as_number(latitude), as_number(longitude)
    if not on_earth(latitude, longitude):
        raise Unusable("impossible coordinates")
    return latitude, longitude


def inside(
    centre_latitude: float, centre_longitude: float, radius_m: float, latitude: Any, longitude: Any, maths: Any = math
) -> Any:
    """Compare great-circle distance with the radius, both as haversines."""
    reach = math.sin(radius_m / _DIAMETER_M) if radius_m < _ANTIPODES_M else 2.0
    return _haversine(centre_latitude, centre_longitude, latitude, longitude, maths) <= reach * reach


def distance_m(one: Position, other: Position) -> float:
    return _DIAMETER_M * math.asin(min(math.sqrt(_haversine(*one, *other, math)), 1))


def _haversine(from_latitude: float, from_longitude: float, latitude: Any, longitude: Any, maths: Any) -> Any:
    north = maths.sin((latitude - from_latitude) * _HALF_RADIANS)
    east = maths.sin((longitude - from_longitude) * _HALF_RADIANS)
    return north * north + maths.cos(latitude * _RADIANS) * math.cos(from_latitude * _RADIANS) * east * east
