"""The trainer reads a column's numbers and times all at once. It must get exactly what the device gets from each."""

import math
from datetime import datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from runtime.context.clock import find_zone, read_time
from runtime.context.places import read_position
from runtime.context.values import Unusable, as_number
from tests.reading import conditions_of
from trainer.conditions.rules_file import compile_rules
from trainer.reading.cells import column
from trainer.reading.cells.column import Column
from trainer.reading.context.coordinates import read_positions

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=40, phases=[Phase.generate])
ZONES = ["UTC", "Europe/Madrid", "America/St_Johns", "Australia/Lord_Howe", "Pacific/Apia"]


def assert_same_times(cells, on_device, zone="Europe/Madrid", day_first=None):
    zone = find_zone(zone)
    read = Column("time", pd.Series(cells), ".", day_first)
    moments = zip(*(part[read.codes].tolist() for part in read.moments(zone)), strict=True)
    for value, moment in zip(on_device, moments, strict=True):
        try:
            assert moment == read_time(value, zone), value
        except Unusable:
            assert np.isnan(moment[:2]).all(), value


def digits(highest):
    return st.integers(0, highest).map("{:02}".format)


def joined(*parts):
    return st.tuples(*(st.just(part) if isinstance(part, str) else part for part in parts)).map("".join)


def optional(*parts):
    return st.just("") | joined(*parts)


fraction = optional(".", st.text("0123456789", min_size=1, max_size=10))
offset = st.just("Z") | joined(st.sampled_from("+-"), digits(25), optional(optional(":"), digits(61)))
clock = joined(digits(24), ":", digits(60), optional(":", digits(60), fraction), optional(offset))
year = st.sampled_from(["0000", "1989", "1990", "2000", "2024", "2025", "2099", "2100", "9999"])
iso = joined(optional(" "), year, "-", digits(13), "-", digits(32), optional(st.sampled_from("T "), clock))
unix = st.integers(-1, 5 * 10**9) | st.integers(6 * 10**11, 5 * 10**12) | st.floats(6e8, 5e9)


@seeded
@given(st.lists(iso | unix.map(str) | st.sampled_from(["", "NA", "é", None]), max_size=30), st.sampled_from(ZONES))
def test_iso_and_unix_text(texts, zone):
    assert_same_times(pd.Series(texts, dtype="string"), texts, zone)


@pytest.mark.parametrize("mark", ["", "Z", "+01:00", "-01:00"])
def test_the_ends_of_the_plausible_range_and_of_february(mark):
    texts = ["1989-12-31T23:59:59", "1990-01-01T00:00", "2099-12-31T23:59:59", "2100-01-01T00:00"]
    texts = [text + mark for text in [*texts, "2024-02-29T12:00", "2025-02-29T12:00", "2000-02-29T12:00"]]
    assert_same_times(texts, texts)


@pytest.mark.parametrize(
    ("zone", "day"),
    [
        ("Europe/Madrid", "2025-03-30"),
        ("Europe/Madrid", "2025-10-26"),
        ("America/St_Johns", "2006-10-29"),  # changed at a minute past midnight
        ("Australia/Lord_Howe", "2025-04-06"),  # by half an hour
        ("Pacific/Apia", "2011-12-30"),  # skipped this day
    ],
)
def test_every_minute_around_a_change_of_the_clocks(zone, day):
    minutes = np.datetime64(day, "s") + np.arange(-1440, 2880) * 60
    for values in (minutes.astype(str).tolist(), minutes.astype(np.int64).tolist()):
        assert_same_times(values, values, zone)


TIMES = [
    datetime(1990, 1, 2) + timedelta(seconds=second) for second in range(0, 2_400_000_000, 7_654_321)
]  # until 2066, which a two-digit year can still spell


@pytest.mark.parametrize("zone", [None, "America/St_Johns", timezone(timedelta(minutes=-30)), "UTC"])
@pytest.mark.parametrize("microseconds", [0, 123_456])
def test_typed_datetimes(zone, microseconds):
    times = pd.Series([*TIMES, None]) + timedelta(microseconds=microseconds)
    times = times.dt.tz_localize("UTC").dt.tz_convert(zone)
    assert_same_times(times, [time.isoformat().replace("+00:00", "Z") for time in times])


@pytest.mark.parametrize(
    "spelling",
    [
        "%d/%m/%Y %H:%M:%S",
        "%m/%d/%y %I:%M:%S %p",
        "%m/%d/%Y, %I:%M:%S\u202f%p",
        "%d.%m.%Y %H.%M.%S",
        "%a, %d %b %Y %H:%M:%S",
        "%B %d, %Y %I:%M:%S%p",
    ],
)
def test_other_spellings_mean_what_iso_does(spelling):
    texts = [time.strftime(spelling) for time in TIMES]
    assert_same_times(texts, TIMES)
    assert_same_times([text.replace(" 0", " ").replace("/0", "/", text[3] == "0") for text in texts], TIMES)


@seeded
@given(st.lists(st.text("0123456789.+-eE _\t٣", max_size=6) | st.floats().map(repr), max_size=40))
def test_numbers(texts):
    texts += ["+1", "1.", ".5", "1e999", "1e-999", "0x10", "Infinity", "9" * 400, "\xa01"]
    read = Column("noise", pd.Series(texts), ".", None)
    np.testing.assert_array_equal(read.numbers[read.codes], [as_number(text) for text in texts])


def test_positions_in_one_cell():
    good = [f"{north / 7}, {-north / 3}" for north in range(1, 50)]
    bad = ["0,0", "91,2", "1,2,3", "41.38", "a,b", ",", None]
    _, degrees = read_positions([Column("position", pd.Series(good + bad), ".", None)])
    np.testing.assert_array_equal(degrees.T, [*map(read_position, good), *[(math.nan, math.nan)] * len(bad)])


def test_columns_too_varied_to_number_give_the_same_conditions(monkeypatch):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"time": TIMES, "noise": rng.normal(size=len(TIMES)).astype(str), "heat": rng.random(len(TIMES))}
    )
    frame.iloc[::50] = None
    frame.loc[[1, 2, 3], "noise"] = ["below 0", "Below 0", "loud"]
    rules = compile_rules({"noise": {"edges": [0]}})

    def built():
        return conditions_of(frame, rules)

    numbered = built()
    monkeypatch.setattr(column, "_SAMPLE_ROWS", 200)
    assert len(Column("time", frame["time"], ".", None).cells) == len(frame) + 1
    np.testing.assert_equal(built(), numbered)
    assert numbered[1][:4, 0].tolist() == [0, 1, 1, 0]
