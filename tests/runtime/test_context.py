import copy
import json
import math
import random
import time
from dataclasses import astuple, replace
from datetime import date, datetime, timedelta, timezone
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runtime.context import ContextReader, Place, clock
from runtime.context.reference import MAX_CASES, reference_cases
from runtime.errors import InputError
from runtime.limits import MAX_DIMENSIONS, MAX_READINGS, MAX_TEXT_CHARS

REFERENCE = json.loads((Path(__file__).parents[1] / "reference" / "context.json").read_text())
SPEC = REFERENCE["spec"]
READER = ContextReader(SPEC, earlier_names=["mood", "heat"])
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)


def replay(reader, case):
    situation = reader.read(case["sensed"], [Place(**place) for place in case["places"]], now_s=case["now_s"])
    return situation.conditions, sorted(situation.ignored)


@pytest.mark.parametrize("case", REFERENCE["cases"], ids=lambda case: case["why"])
def test_reference_cases(case):
    assert replay(READER, case) == (case["conditions"], case["ignored"])


def test_generated_cases_reach_every_condition_and_survive_json():
    cases = json.loads(json.dumps(reference_cases(SPEC), allow_nan=False))
    assert {condition for case in cases for condition in case["conditions"]} == set(range(21))
    assert all(replay(READER, case) == (case["conditions"], case["ignored"]) for case in cases)


@pytest.mark.parametrize(
    ("dimension", "field", "moved"),
    [
        (0, "edges", [361, 1320]),
        (0, "edges", [360, 1319]),
        (1, "edges", [4]),
        (2, "edges", [3, 10]),
        (3, "edges", [0.01]),
        (4, "max_age_s", 599.9),
        (4, "max_age_s", 601),
        (5, "min_confidence", 1.1),
        (6, "edges", [-90, 10.0001]),
        (6, "units", {"c": [-90, 10], "f": [-130, 49.99]}),
        (7, "max_accuracy_m", 201),
        (7, "fences", [["town", 10, 20, 1113], ["port", 0, 180, 1112]]),
    ],
)
def test_generated_cases_catch_a_moved_threshold(dimension, field, moved):
    spec = copy.deepcopy(SPEC)
    spec["dimensions"][dimension]["rule"][field] = moved
    wrong = ContextReader(spec)
    assert any(replay(wrong, case)[0] != case["conditions"] for case in reference_cases(SPEC))


def test_generated_cases_are_bounded():
    rule = {**SPEC["dimensions"][4]["rule"], "values": [[str(code), "rain"] for code in range(5000)]}
    cases = reference_cases({"dimensions": [{"name": "w", "labels": ["rain"], "rule": rule}]})
    assert MAX_CASES - 5 < len(cases) <= MAX_CASES


@pytest.mark.parametrize(
    ("name", "reading", "reason"),
    [
        ("heat", math.nan, "nan is not a number"),
        ("heat", math.inf, "inf is not a number"),
        ("heat", "unavailable", "no value"),
        ("time", 42, "clock is not set"),
        ("code", {"value": 61, "time": time.time() - 86_400}, "stale"),
        ("motion", {"value": "stationary", "confidence": 0}, "low confidence: 0; the minimum is 1"),
        ("position", {"value": [10, 20], "accuracy_m": 3000}, "inaccurate"),
        ("position", {"value": [10, 20], "accuracy_m": -1}, "negative"),
        ("position", [math.nan, 20.0], "impossible"),
        ("note", "x", "left out"),
        ("mood", "glad", "earlier model"),
    ],
)
def test_an_ignored_reading_has_its_reason(name, reading, reason):
    situation = READER.read({name: reading})
    assert reason in situation.ignored[name]
    assert (situation.labels, situation.position) == ({}, None)


def test_an_unknown_name_raises_and_names_the_accepted_ones():
    with pytest.raises(InputError, match=r"'wether'.*Company, code, heat, motion, note, part, place, position"):
        READER.read({"wether": "rain"})


def test_python_types():
    friday_night = datetime(2025, 6, 6, 23, tzinfo=timezone(timedelta(hours=-5)))
    sensed = {"time": friday_night, "code": np.int64(61), "heat": np.float32(12.5), "position": (np.float64(10), 20)}
    situation = READER.read(sensed)
    assert situation.conditions == [2, 3, 6, 7, 10, 0, 14, 16, 0]
    assert situation.position == (10, 20)


def test_unix_time_is_local_to_the_device_without_a_timezone(monkeypatch):
    reader = ContextReader({**SPEC, "timezone": None})
    with monkeypatch.context() as patch:
        labels = []
        for zone in ("UTC0", "JST-9"):
            patch.setenv("TZ", zone)
            time.tzset()
            labels.append(reader.read({"time": 1_750_000_000}).labels["part"])
    time.tzset()
    assert labels == ["day", "night"]


def test_a_label_also_feeds_rules_that_read_its_dimension():
    rule = {**SPEC["dimensions"][4]["rule"], "source": "sky", "values": [["rain", "wet"]]}
    dimensions = [{"name": "sky", "labels": ["rain", "sun"]}, {"name": "road", "labels": ["wet"], "rule": rule}]
    reader = ContextReader({"dimensions": dimensions})
    assert astuple(reader.read({"sky": "rain"}))[:3] == ([1, 3], {"sky": "rain", "road": "wet"}, {})
    assert astuple(reader.read({"sky": "sun"}))[:3] == ([2, 0], {"sky": "sun"}, {})


def test_feedback_records_labels_only():
    sensed = {"code": 71, "Company": " Friends", "heat": 3, "position": [10, 20], "note": "secret"}
    assert READER.read(sensed).recordable == {
        "weather": "snow",
        "Company": "Friends",
        "heat": "below 10 C",
        "place": "town",
    }
    for raw in ("41.38,2.17", "N41.3851 E2.1734", "2025-06-02T12:00:00Z", 21.5, "N/A", [1, 2]):
        assert READER.read({"Company": raw}).recordable == {}


def test_encode_forgives_another_models_labels():
    assert READER.encode({"COMPANY": "café", "weather": "snow", "gone": "x", "part": "day"}) == [1, *[0] * 7, 19]


@pytest.mark.parametrize("raw", [False, True])
def test_examples_are_valid(raw):
    for seed in range(30):
        sensed = READER.example(random.Random(seed), raw)
        situation = READER.read(sensed)
        assert (all(situation.conditions), situation.ignored, "time" in sensed) == (True, {}, raw)


@pytest.mark.parametrize(
    "sensed",
    [
        dict.fromkeys(map(str, range(MAX_READINGS + 1))),
        *({name: "x" * (MAX_TEXT_CHARS + 1)} for name in ("Company", "time", "code", "heat", "position")),
        {"motion": {"value": ["still"] * (MAX_READINGS + 1)}},
        {"x" * (MAX_TEXT_CHARS + 1): 1},
    ],
)
def test_oversized_readings_are_refused(sensed):
    with pytest.raises(InputError, match="limit"):
        READER.read(sensed)


def test_too_many_dimensions_are_refused():
    with pytest.raises(InputError, match="limit"):
        ContextReader({"dimensions": [{"name": str(n), "labels": []} for n in range(MAX_DIMENSIONS + 1)]})


def test_a_rule_without_any_one_field_is_refused():
    for index, dimension in enumerate(SPEC["dimensions"][:-1]):
        for field in dimension["rule"]:
            spec = copy.deepcopy(SPEC)
            del spec["dimensions"][index]["rule"][field]
            with pytest.raises(InputError, match=dimension["name"]):
                ContextReader(spec)


def test_the_calendar_agrees_with_pythons_on_every_day():
    days = np.arange(clock.EARLIEST_S, clock.LATEST_S, clock.DAY_S)
    dates = [date(1990, 1, 1) + timedelta(days=n) for n in range(len(days))]
    assert clock.month(days).tolist() == [day.month for day in dates]
    assert clock.weekday(days).tolist() == [day.weekday() for day in dates]


@pytest.mark.parametrize(
    ("moment", "latitude", "longitude", "degrees"),
    [
        ("2025-06-21T12:02Z", 51.48, 0, 90 - 51.48 + 23.44),
        ("2025-12-21T11:58Z", 51.48, 0, 90 - 51.48 - 23.44),
        ("2025-12-21T05:58Z", -23.44, 90, 90),
        ("2025-03-20T06:07:30Z", 0, 0, 0),  # at the equinox a sundial is 7.5 minutes slow
    ],
)
def test_the_sun_stands_where_geometry_puts_it(moment, latitude, longitude, degrees):
    height = clock.sun_height(datetime.fromisoformat(moment).timestamp(), latitude, longitude)
    assert math.degrees(math.asin(min(height, 1))) == pytest.approx(degrees, abs=0.3)


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=12) | st.datetimes()
likely = st.sampled_from([61, 0, "rain", "day", "stationary", 12.5, [10, 20], "2025-06-02T12:00:00+02:00", "Café"])
values = likely | scalars | st.lists(scalars, max_size=3)
fields = st.sampled_from(["value", "time", "accuracy_m", "confidence", "unit", "latitude", "longitude"])


@seeded
@given(st.dictionaries(st.sampled_from(sorted(READER.names)), values | st.dictionaries(fields, values)))
def test_any_readings_give_consistent_conditions_in_any_order(sensed):
    situation = READER.read(sensed)
    assert READER.encode(situation.labels) == situation.conditions
    assert READER.read(situation.labels).conditions == situation.conditions
    assert replace(READER.read(dict(reversed(sensed.items()))), unseen=situation.unseen) == situation
    assert situation.ignored.keys() <= sensed.keys()
    assert not sensed or situation.labels or situation.ignored
