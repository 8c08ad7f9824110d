"""The built-in sample: a synthetic sensor log from a city guide, with context, habits, sequences and drift."""

from bisect import bisect
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from itertools import accumulate, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

SAMPLE_RULES = Path(__file__).with_name("sample.toml")

_USERS = 150
_TASTE_CLUSTERS = 5
_EVENTS_PER_USER = (20, 60)
_DAYS_APART = 2.5  # between one person's days out, on average
_HABIT_SHARE = 0.3  # of the days out, which begin at the person's usual place and hour
_MOVES_ON = 0.55  # how often a visit leads to a second, where its kind of place has a sequel
_YEAR_START = datetime(2025, 1, 1, tzinfo=timezone(timedelta(hours=1)))
_CENTRE = np.array([41.387, 2.170])
_SEAFRONT = np.array([41.385, 2.196])
_SUBURBS = np.array([41.415, 2.150])
_NAMES = ["Amber", "Cedar", "Copper", "Harbour", "Juniper", "Lantern", "Linden", "Olive", "Saffron", "Willow"]
_HOURS = {"morning": (6, 12), "afternoon": (12, 18), "evening": (18, 22), "night": (22, 24)}
_WMO_CODES = {"clear": [0, 1], "cloudy": [2, 3], "rain": [61, 63, 80]}
_ANDROID_CODES = {"still": 3, "walking": 7, "cycling": 1, "driving": 0}


class _Kind(NamedTuple):
    name: str
    tags: str
    suits: dict[str, float]  # condition -> how much it adds to the appeal


_KINDS = [
    _Kind("Café", "food|indoor", {"morning": 2.5, "work": 1, "cold": 0.5, "night": -2}),
    _Kind("Bakery", "food|takeaway", {"morning": 2, "walking": 1, "home": 1, "evening": -1, "night": -2}),
    _Kind("Bistro", "food|indoor", {"evening": 2.5, "centre": 1, "morning": -2}),
    _Kind("Drive-In", "food|takeaway", {"driving": 3, "night": 1, "walking": -1, "cycling": -1}),
    _Kind("Jazz Bar", "nightlife|indoor", {"night": 3.5, "evening": 1, "weekend": 0.5, "morning": -3}),
    _Kind("Cinema", "culture|indoor", {"rain": 2, "evening": 1.5, "night": 1, "morning": -2, "clear": -0.5}),
    _Kind("Museum", "culture|indoor", {"rain": 2.5, "afternoon": 1, "centre": 1, "night": -3}),
    _Kind("Bookshop", "shopping|indoor", {"cloudy": 1, "cold": 1.5, "afternoon": 1, "night": -3}),
    _Kind("Market", "shopping|outdoor", {"weekend": 2, "morning": 1, "rain": -2, "evening": -1, "night": -3}),
    _Kind("Park", "nature|outdoor", {"clear": 1.5, "walking": 1.5, "rain": -3, "night": -3}),
    _Kind("Beach", "nature|outdoor", {"hot": 2.5, "seafront": 1.5, "clear": 1, "rain": -4, "cold": -3, "night": -2}),
    _Kind("Trail", "sport|outdoor", {"cycling": 3, "weekend": 0.5, "rain": -3, "night": -3}),
]
_ITEMS = [(f"{name} {kind.name}", kind) for kind in _KINDS for name in _NAMES]
_SEQUELS = {"Bistro": "Jazz Bar", "Cinema": "Drive-In", "Museum": "Bookshop", "Market": "Bakery", "Trail": "Park"}
_ROW_OF = {title: row for row, (title, _) in enumerate(_ITEMS)}
_SEQUEL_OF = {_ROW_OF[f"{name} {a}"]: _ROW_OF[f"{name} {b}"] for a, b in _SEQUELS.items() for name in _NAMES}
_SUITS = {name: np.array([kind.suits.get(name, 0.0) for _, kind in _ITEMS]) for each in _KINDS for name in each.suits}


def sample_items() -> pd.DataFrame:
    rng = np.random.default_rng(0)
    rows = []
    for title, kind in _ITEMS:
        position = rng.normal(_SEAFRONT, 0.003) if kind.name == "Beach" else rng.normal(_CENTRE, 0.012)
        rows.append((_item_id(title), title, f"{_item_id(kind.name)}|{kind.tags}", *position.round(5)))
    return pd.DataFrame(rows, columns=["item", "title", "tags", "latitude", "longitude"])


def sample_events(seed: int = 0) -> pd.DataFrame:
    """People choose, and rate, by how well a kind of place suits the moment and by their cluster's taste.

    Each has a usual place for one hour of the day, and changes it halfway through. Some visits lead to a second.
    """
    rng = np.random.default_rng(seed)
    quality = rng.normal(0, 0.4, len(_ITEMS))
    tastes = rng.normal(0, 0.9, (_TASTE_CLUSTERS, len(_ITEMS)))
    rows = []
    for user in range(_USERS):
        taste = quality + tastes[user % _TASTE_CLUSTERS] + rng.normal(0, 0.3, len(_ITEMS))
        events = int(rng.integers(*_EVENTS_PER_USER))
        rows += [{"user": str(user + 1), **visit} for visit in islice(_visits(taste, events // 2, rng), events)]
    return pd.DataFrame(rows)


def _visits(taste: NDArray[np.float64], drifts_after: int, rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    """One person's visits, in order and without end."""
    own_places = {"home": rng.normal(_SUBURBS, 0.005), "work": rng.normal(_SUBURBS, 0.005)}
    usual_part = _draw(rng, morning=0.6, evening=0.4)
    usual_hour = rng.uniform(_HOURS[usual_part][0] + 0.5, _HOURS[usual_part][1] - 0.5)
    usual_places = np.argsort(-(2 * _SUITS[usual_part] + taste + rng.gumbel(size=len(_ITEMS))))[:2].tolist()
    fondness = np.zeros(len(_ITEMS))
    day, visits = int(rng.integers(270)), 0
    while True:
        day += int(rng.geometric(1 / _DAYS_APART))
        if rng.random() < _HABIT_SHARE:
            hour, planned = usual_hour + rng.uniform(-0.4, 0.4), usual_places[visits >= drifts_after]
        else:
            part = _draw(rng, morning=0.2, afternoon=0.37, evening=0.28, night=0.15)
            hour, planned = rng.uniform(*_HOURS[part]), None
        while hour < 24:
            conditions, readings = _situation(day, hour, own_places, rng)
            fit = np.sum([_SUITS[name] for name in conditions if name in _SUITS], axis=0)
            is_whim = rng.random() < 0.2  # without these there would be few low ratings to learn from
            appeal = (0 if is_whim else 1.4 * fit + taste + fondness) + rng.gumbel(size=len(_ITEMS))
            item = int(np.argmax(appeal)) if planned is None else planned
            merit = 2.3 + 0.4 * fit[item] + 0.5 * taste[item] + 1.2 * (planned is not None)
            rating = min(max(round(merit + rng.normal(0, 0.4)), 1), 5)
            fondness[item] = 0 if item in usual_places else {5: 2.0, 4: 1.5, 3: 0.0}.get(rating, -2.0)
            yield {"item": _item_id(_ITEMS[item][0]), "rating": rating, **readings}
            visits += 1
            if item not in _SEQUEL_OF or rng.random() > _MOVES_ON:
                break
            hour, planned = hour + rng.uniform(0.7, 2), _SEQUEL_OF[item]


def _situation(
    day: int, hour: float, own_places: dict[str, Any], rng: np.random.Generator
) -> tuple[list[str], dict[str, Any]]:
    """Draw what is true of one moment, and what a phone would have logged for it."""
    part = next(name for name, (_, end) in _HOURS.items() if hour < end)
    weather = _draw(rng, clear=0.45, cloudy=0.3, rain=0.25)
    activity = _draw(rng, still=0.45, walking=0.3, cycling=0.12, driving=0.13)
    place = _draw(rng, home=0.25, work=0.15, centre=0.25, seafront=0.15, elsewhere=0.2)
    moment = _YEAR_START + timedelta(days=day, minutes=int(60 * hour))
    celsius = round(16 - 9 * np.cos((day - 20) / 365 * 2 * np.pi) + rng.normal(0, 3), 1)
    middle = {**own_places, "centre": _CENTRE, "seafront": _SEAFRONT, "elsewhere": _SUBURBS}[place]
    latitude, longitude = rng.normal(middle, 0.0002 if place in own_places else 0.002).round(5)
    warmth = "cold" if celsius < 10 else "hot" if celsius >= 22 else "mild"
    return [part, weather, activity, place, warmth, "weekend" if moment.weekday() >= 5 else "weekday"], {
        "time": moment.isoformat(),
        "weather": _WMO_CODES[weather][rng.integers(len(_WMO_CODES[weather]))],
        "temperature": celsius,
        "activity": _ANDROID_CODES[activity],
        "activity_confidence": int(rng.integers(48, 101)),
        "latitude": latitude,
        "longitude": longitude,
        "place": place if place in own_places else "",  # only the phone knows where its owner's home is
    }


def _draw(rng: np.random.Generator, **chances: float) -> str:
    return list(chances)[bisect(list(accumulate(chances.values()))[:-1], rng.random())]


def _item_id(title: str) -> str:
    return title.lower().replace(" ", "-").replace("é", "e")
