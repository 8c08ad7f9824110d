import json
import tomllib

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from runtime.context import ContextReader
from runtime.errors import InputError
from runtime.limits import MAX_DIMENSIONS
from tests.reading import conditions_of, rows_of
from trainer import privacy
from trainer.conditions.rules_file import compile_rules
from trainer.reading import read_log


class Built:
    def __init__(self, columns, toml=None, user=None, **options):
        rules = toml and compile_rules(tomllib.loads(toml))
        spec, self.conditions, self.time_s, _, notes = conditions_of(pd.DataFrame(columns), rules, user, **options)
        self.spec = json.loads(json.dumps(spec, allow_nan=False))
        self.notes = "\n".join(notes)
        self.reader = ContextReader(self.spec)
        self.names = [dimension["name"] for dimension in spec["dimensions"]]

    def __getitem__(self, name):
        every = [None, *(label for dimension in self.spec["dimensions"] for label in dimension["labels"])]
        return [every[condition] for condition in self.conditions[:, self.names.index(name)]]


@pytest.mark.parametrize("dtype", [object, "str", "category"])
def test_spellings_merge_and_missing_is_missing(dtype):
    cells = ["Home", " home ", "Home", "WORK", "", None, "NA", "n/a", "NULL", "Unknown", "?"]
    built = Built({"where": pd.Series(cells, dtype=dtype)})
    assert built["where"] == ["Home"] * 3 + ["WORK"] + [None] * 7
    assert "missing in 5 rows" in built.notes


def test_typed_labels_match_the_devices():
    built = Built({"floor": [1.0, 2.0, np.nan], "alone": [True, False, True], "room": ["1.0", "1", "007"]})
    assert (built["floor"], built["alone"]) == (["1", "2", None], ["true", "false", "true"])
    assert built.reader.read({"floor": 1, "alone": True, "room": 1}).conditions == built.conditions[0].tolist()
    assert built.reader.read({"room": 7}).labels == {}


def test_a_dimension_that_is_always_missing_is_left_out():
    built = Built({"mood": ["", "NA"]})
    assert (built.conditions.shape, built.spec["left_out"]) == ((2, 0), ["mood"])
    assert "mood: left out" in built.notes


@pytest.mark.parametrize("sampled_rows", [7, 1000])
@pytest.mark.parametrize(("users", "kept"), [(19, True), (20, False)])
def test_a_label_of_two_users_stays_only_in_a_personal_log(users, kept, sampled_rows, monkeypatch):
    monkeypatch.setattr(privacy, "_SAMPLE_ROWS", sampled_rows)
    user = [*range(users), 0, 0, 1, 1, 0, 1, 2]
    built = Built({"at": ["town"] * users + ["clinic"] * 4 + ["gym", "Gym ", "gym"]}, user=user)
    assert built["at"][users:] == ["clinic" if kept else None] * 4 + ["gym"] * 3
    assert ("clinic" in json.dumps(built.spec)) == kept
    assert ("privacy" in built.notes) != kept


@pytest.mark.parametrize(
    "cells",
    [
        ["2025-06-13T08:30:00+02:00", "2025-06-01T19:05:00-07:00"],
        ["2025-06-13 08:30", "2025-06-01 19:05"],
        ["13/06/2025 8:30", "01/06/2025 19:05"],
        ["6/13/25 8:30 AM", "6/1/25 7:05 PM"],
        ["13.06.2025 08:30:00", "1.6.2025, 19:05"],
        ["2025/06/13 08:30", "2025/6/1 19:05"],
        ["13-Jun-2025 08:30", "June 1st, 2025 7:05 pm"],
        ["Fri, 13 Jun 2025 08:30:00 +0200", "Sun, 01 Jun 2025 19:05:00 -0700"],
        [1_749_803_400, 1_748_804_700],
        ["1749803400000", "1748804700000"],
        pd.to_datetime(["2025-06-13 08:30", "2025-06-01 19:05"]),
        pd.to_datetime(["2025-06-13 08:30", "2025-06-01 19:05"]).tz_localize("Asia/Tokyo"),
        pd.to_datetime(["2025-06-13 08:30", "2025-06-01 19:05"], utc=True),
    ],
)
def test_a_timestamp_becomes_part_of_day_and_weekday(cells):
    built = Built({"when": cells})
    assert (built["part_of_day"], built["weekday"]) == (["morning", "evening"], ["friday", "sunday"])
    assert built.reader.read({"when": "2026-01-02T07:00:00+00:00"}).conditions == built.conditions[0].tolist()


def test_a_date_and_a_time_in_two_columns_are_one_timestamp():
    frame = pd.DataFrame({"Date": ["13/06/2025", "01/06/2025", "01/06/2025"], "Time": ["8:30", "19:05", ""]})
    log = read_log(frame.assign(user="u", item="i")).log
    assert [list(row[3].values()) for row in rows_of(log)] == [["morning", "friday"], ["evening", "sunday"], ["sunday"]]
    assert log.context["left_out"] == ["Date"]


def test_ambiguous_dates_name_the_options_that_settle_them():
    dates = {"date": ["01/06/2025", "02/06/2025"]}
    for columns in (dates, {"date": ["13/06/2025", "06/13/2025"]}):
        with pytest.raises(InputError, match="--day-first or --month-first"):
            Built(columns)
    assert Built(dates, day_first=True)["weekday"] == ["sunday", "monday"]
    assert Built(dates, day_first=False)["weekday"] == ["monday", "thursday"]


def test_unix_time_takes_the_files_timezone_or_says_that_it_is_utc():
    columns = {"timestamp": [1_749_803_400, 0]}
    utc, tokyo = Built(columns), Built(columns, 'timezone = "Asia/Tokyo"')
    assert (utc["part_of_day"], utc.spec["timezone"]) == (["morning", None], "UTC")
    assert tokyo["part_of_day"] == ["afternoon", None]
    assert "UTC is assumed" in utc.notes
    assert "unset clock" in utc.notes
    assert utc.time_s[0] == tokyo.time_s[0] == 1_749_803_400


def test_a_namesake_column_with_other_labels_keeps_its_name():
    built = Built({"time": ["2025-06-13 08:30"], "weekday": ["yes"]})
    assert (built["weekday"], built["time_weekday"]) == (["yes"], ["friday"])


def test_a_continuous_column_becomes_bins_whatever_its_decimal_mark():
    numbers = [tenths / 10 for tenths in range(500)]
    built = Built({"noise": numbers})
    assert built.spec["dimensions"][0]["labels"] == ["below 10", "10 to 20", "20 to 30", "30 to 40", "40 or more"]
    assert built.reader.read({"noise": 20}).labels == {"noise": "20 to 30"}
    commas = Built({"noise": [str(number).replace(".", ",") for number in numbers]}, decimal=",")
    assert (commas.spec, commas["noise"]) == (built.spec, built["noise"])


def test_a_column_that_is_mostly_zero_gives_zero_its_own_bin():
    rain = Built({"rain": [0.0] * 900 + [tenths / 10 for tenths in range(1, 101)]})["rain"]
    assert rain[0] == "below 0.1" != rain[900] != rain[-1]


def test_exported_bin_labels_give_the_same_bins_again():
    built = Built({"noise": ["below 10", "10 to 20.5", "20.5 or more", "15"]})
    assert built["noise"][3] == built.reader.read({"noise": 20.4}).labels["noise"] == "10 to 20.5"


def test_integers_are_bins_when_they_measure_and_labels_when_they_name():
    rng = np.random.default_rng(0)
    town = rng.permutation(60)[np.minimum(rng.zipf(1.3, 3000), 60) - 1]
    built = Built({"battery": rng.integers(101, size=3000), "town": town, "zip": rng.integers(8000, 8040, 3000)})
    assert ["rule" in dimension for dimension in built.spec["dimensions"]] == [True, False, False]


@pytest.mark.parametrize("names", [("latitude", "longitude"), ("gpsLat", "gpsLng"), ("y", "x"), ("where",)])
@pytest.mark.parametrize("distinct", [2, 200])
def test_coordinates_never_ship(names, distinct):
    degrees = np.random.default_rng(0).normal([41.38, 2.17], 0.02, (distinct, 2)).round(5)
    cells = degrees.T if len(names) == 2 else [[f"({north}, {east})" for north, east in degrees]]
    built = Built(dict(zip(names, cells, strict=True)))
    assert (built.names, built.spec["left_out"]) == ([], list(names))
    assert "places rule" in built.notes


def test_ages_count_from_the_rows_own_time():
    taken = ["2020-03-01T09:00:00+01:00", "2020-03-01T08:59:59+01:00", ""]
    built = Built({"time": ["2020-03-01T12:00:00+01:00"] * 3, "sky": [61] * 3, "sky_time": taken}, 'sky.preset = "wmo"')
    assert built["sky"] == ["rain", None, "rain"]
    assert "stale count as missing in 1 row." in built.notes


def test_labels_stand_in_for_a_missing_source_and_outrank_it():
    toml = 'sky = { preset = "wmo", source = "code" }\nheat.edges = [10]'
    only_labels = Built({"sky": ["Rain", "clear"]}, toml)
    assert only_labels.reader.read({"code": 61, "heat": 3}).labels == {"sky": "rain"}
    assert "heat: left out, because the log has no column" in only_labels.notes
    assert Built({"sky": ["clear", ""], "code": [61, 61]}, toml)["sky"] == ["clear", "rain"]


def test_too_many_dimensions_are_refused():
    with pytest.raises(InputError, match="limit"):
        Built({f"c{number}": ["a"] for number in range(MAX_DIMENSIONS + 1)})


EVERY_KIND = """
timezone = "America/New_York"
part.preset = "part_of_day"
day.preset = "weekend"
season = { preset = "season", hemisphere = "north" }
light.preset = "daylight"
sky.preset = "openweathermap"
heat.preset = "temperature"
motion.preset = "android_activity"
place.places.near = { latitude = 10, longitude = 20, radius_m = 6e4 }
place.places.far = { latitude = 10, longitude = 20, radius_m = 9e6 }
"""
unix_s = st.integers(1_600_000_000, 1_700_000_000)
offsets = st.sampled_from(["", "Z", "+05:30", "-08:00"])
iso = st.builds(lambda seconds, offset: f"{np.datetime64(seconds, 's')}{offset}", unix_s, offsets)
rows = st.fixed_dictionaries(
    {
        "time": unix_s | iso | st.sampled_from([None, 5, "soon", "2024-02-29"]),
        "latitude": st.none() | st.floats(9, 11) | st.floats(-95, 95),
        "longitude": st.floats(19, 21) | st.floats(-185, 185),
        "accuracy_m": st.sampled_from([None, -1, 200, 201, 5000]),
        "sky": st.integers(100, 900) | st.sampled_from([None, "Rain", "NA"]),
        "heat": st.floats(-100, 130) | st.sampled_from([None, 10, 50, 70, "hot", "0 to 10 c"]),
        "heat_unit": st.sampled_from([None, "°C", "F", "mph"]),
        "motion": st.integers(0, 9) | st.sampled_from(["ON_FOOT|RUNNING", "still", "driving"]),
        "motion_confidence": st.sampled_from([None, 49, 50, "sure"]),
    }
)


@settings(derandomize=True, deadline=None, database=None, max_examples=40, phases=[Phase.generate])
@given(st.lists(rows, min_size=1, max_size=15))
def test_the_trainer_and_the_device_agree(log):
    built = Built(pd.DataFrame(log, dtype=object), EVERY_KIND)
    for row, conditions in zip(log, built.conditions.tolist(), strict=True):
        sensed = {
            "time": row["time"],
            "position": {field: row[field] for field in ("latitude", "longitude", "accuracy_m")},
            "sky": row["sky"],
            "heat": {"value": row["heat"], "unit": row["heat_unit"]},
            "motion": {"value": row["motion"], "confidence": row["motion_confidence"]},
        }
        assert built.reader.read(sensed).conditions == conditions
