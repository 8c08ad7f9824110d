"""Finding a log's coordinates. They feed rules, and never become bins or labels: those would ship in the bundle."""

import math
import re
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from runtime.context.places import POSITION, on_earth, read_position
from runtime.context.values import Unusable
from runtime.text import label_key
from trainer.conditions.names import LATITUDE, LONGITUDE
from trainer.reading.cells.column import Column
from trainer.reading.cells.dates import is_date
from trainer.reading.cells.numerals import as_numbers, matching
from trainer.reading.vocabulary import words

_DEGREES = re.compile(r"\s*[+-]?\d{1,3}[.,]\d+\s*")
_PRECISE = re.compile(r"\s*[+-]?\d{1,3}[.,]\d{4,}\s*")
_PAIR = re.compile(r"(?<![\d.])\d{1,3}[.,]\d{2,}(?! to )[^\d.]{1,16}\d{1,3}[.,]\d{2,}")
_MILLIONS = re.compile(r"\s*[+-]?\d{1,3}([.,])\d{3}(\1\d{3})+([.,]\d+)?\s*")  # 1,234,567.89 is one number
_ONE_REGION_DEGREES = 1.0


def is_named_axis(column: Column, axis: tuple[str, ...] = LATITUDE + LONGITUDE) -> bool:
    """A short name may mean something else, as in long_trip, so there the values must look like degrees."""
    name = words(column.name)
    if set(axis).isdisjoint(name):
        return False
    if "latitude" in name or "longitude" in name or (len(name) == 1 and name != ["long"]):
        return True
    return column.mostly(lambda value: bool(_DEGREES.fullmatch(str(value))))


def holds_pairs(column: Column) -> bool:
    """Both coordinates in one cell, in any spelling: "41.38,2.17" or "POINT(2.17 41.38)"."""
    if label_key(column.name) == POSITION and column.mostly(lambda value: not math.isnan(_position(value)[0])):
        return True
    return column.mostly(_is_pair)


def coordinate_columns(columns: Iterable[Column]) -> list[Column]:
    """By name, or as two neighbours with many decimals that stay within one region."""
    columns = list(columns)
    unnamed = {column for pair in pairwise(columns) if all(map(_stays_in_one_region, pair)) for column in pair}
    return [column for column in columns if column in unnamed or is_named_axis(column) or holds_pairs(column)]


def read_positions(columns: Iterable[Column]) -> tuple[list[Column], NDArray[np.float64]] | None:
    """The columns that hold the device's position, and [2, rows] of degrees: NaN where there is no possible one."""
    by_length = sorted(columns, key=lambda column: len(words(column.name)))  # "lat" before "shop_lat"
    latitude = next((column for column in by_length if is_named_axis(column, LATITUDE)), None)
    longitude = next((column for column in by_length if is_named_axis(column, LONGITUDE)), None)
    for column in by_length:
        if label_key(column.name) == POSITION and holds_pairs(column):
            pairs = pc.split_pattern(pc.if_else(matching(column.cells, "^[^,]*,[^,]*$"), column.cells, ","), ",")
            return [column], _possible(as_numbers(pairs.flatten()).reshape(-1, 2).T[:, column.codes])
    if latitude is None or longitude is None:
        return None
    degrees = np.stack([column.numbers[column.codes] for column in (latitude, longitude)])
    return [latitude, longitude], _possible(degrees)


def _is_pair(value: object) -> bool:
    return isinstance(value, str) and bool(_PAIR.search(value)) and not (is_date(value) or _MILLIONS.fullmatch(value))


def _possible(degrees: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.where(on_earth(*degrees), degrees, np.nan)


def _position(value: Any) -> tuple[float, float]:
    try:
        return read_position(value)
    except Unusable:
        return math.nan, math.nan


def _stays_in_one_region(column: Column) -> bool:
    if not column.mostly(lambda value: bool(_PRECISE.fullmatch(str(value)))):
        return False
    low, high = np.nanquantile(column.numbers, [0.1, 0.9])
    return bool(high - low < _ONE_REGION_DEGREES and 1 < max(abs(low), abs(high)) <= 180)
