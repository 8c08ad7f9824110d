import numpy as np
import pandas as pd
import pytest

from runtime.errors import InputError
from trainer.reading import read_log

UNIX_S = 1_717_180_200 + 60 * 977 * np.arange(40)
TIMES = pd.to_datetime(UNIX_S, unit="s")


def read_column(name, cells):
    return read_log(pd.DataFrame({"user": "u", "item": "i", name: cells}))


@pytest.mark.parametrize(
    ("spelling", "offset_h"),
    [
        ("%Y%m%d%H%M%S", 0),
        ("%Y%m%d%H%M", 0),
        ("%Y%m%dT%H%M%S+0200", 2),
        ("%B %d, %Y at %I:%M %p", 0),
        ("%Y/%m/%d %I:%M:%S %p GMT-5", -5),
        ("%Y-%m-%d %H:%M:%S CEST", 0),
        ("%Y-%m-%d %H:%M:%S +0200 CEST", 2),
        ("%a %b %d %Y %H:%M:%S GMT+0200 (Central European Summer Time)", 2),
    ],
)
def test_other_programs_spellings_of_a_time(spelling, offset_h):
    log = read_column("created", TIMES.strftime(spelling)).log
    assert log.time_s.tolist() == (UNIX_S - 3600 * offset_h).tolist()
    assert set(log.offset_s.tolist()) == {3600 * offset_h}
    assert np.array_equal(log.conditions, read_column("created", TIMES).log.conditions)


@pytest.mark.parametrize(
    "cells",
    [UNIX_S * 10**6, UNIX_S * 10**9, UNIX_S * 1e9, [f"{seconds:,}" for seconds in UNIX_S]],
    ids=["microseconds", "nanoseconds", "floats", "thousands marks"],
)
def test_unix_time_in_any_unit(cells):
    assert read_column("timestamp", cells).log.time_s.tolist() == pytest.approx(UNIX_S, rel=0, abs=1e-3)


def test_a_rounded_unix_time_is_refused():
    with pytest.raises(InputError, match=r"row 1: '1.71718E\+12' .* the time has lost digits"):
        read_column("timestamp", [f"{1000 * seconds:.5E}" for seconds in UNIX_S])


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        (TIMES.strftime("%H:%M %d/%m/%Y"), "its times are not in a known spelling"),
        ([f"{number}.5 °C" for number in range(40)], "its numbers carry a unit"),
    ],
)
def test_a_column_that_is_nearly_readable_is_left_out_with_its_cause(cells, reason):
    assert f"Left out 'x': {reason}." in read_column("x", cells).summary


def test_millions_are_not_a_pair_of_coordinates():
    assert read_column("area", [f"{1_234_567.25 * number:,.2f}" for number in range(1, 41)]).log.dimensions == ["area"]


def test_an_exports_time_may_lie_centuries_away():
    times = ["2300-01-01T00:00:00Z", "1970-01-01T00:00:01.5Z", ""]
    ids = [f"e{number:016x}" for number in (1, 2, 3)]
    log = read_log(pd.DataFrame({"user": "u", "item": "i", "event_id": ids, "event_time": times})).log
    np.testing.assert_array_equal(log.time_s, [10_413_792_000, 1.5, np.nan])
