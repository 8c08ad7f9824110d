"""One instant gets one label in training and on the device, however either spells it."""

import time

import pandas as pd
import pytest

from runtime.context import ContextReader
from tests.reading import rows_of, saved
from trainer.reading import ReadOptions, read_log

# 08:00 in Los Angeles, in every spelling that a device there may use.
BREAKFAST = ["2025-01-06T08:00:00-08:00", "2025-01-06T16:00:00Z", "2025-01-06T16:00:00+00:00", 1_736_179_200]
ON_THE_WALL = "2025-01-06T08:00:00"


@pytest.fixture
def device_in(monkeypatch):
    def move(zone):
        monkeypatch.setenv("TZ", zone)
        time.tzset()

    yield move
    monkeypatch.undo()
    time.tzset()


def log_in(mark, folder, timezone=None):
    times = [f"2025-01-06T{hour:02}:00:00{mark}" for hour in (16, 8, 20, 2)]
    rules = timezone and saved(folder, f'timezone = "{timezone}"', "context.toml")
    return read_log(pd.DataFrame({"user": "u", "item": "i", "time": times}), ReadOptions(context=rules)).log


@pytest.mark.parametrize("mark", ["Z", "+00:00", "+0000"])
@pytest.mark.parametrize(
    ("timezone", "label", "offset_h"), [(None, "afternoon", 0), ("UTC", "afternoon", 0), ("US/Pacific", "morning", -8)]
)
def test_one_instant_gets_one_label(mark, timezone, label, offset_h, tmp_path, device_in):
    log = log_in(mark, tmp_path, timezone)
    assert (rows_of(log)[0][3]["part_of_day"], log.offset_s[0]) == (label, 3600 * offset_h)
    device_in("PST8")
    reader = ContextReader(log.context)
    assert {reader.read({"time": spelt}).labels["part_of_day"] for spelt in [*BREAKFAST, ON_THE_WALL]} == {label}


@pytest.mark.parametrize(
    ("device", "timezone", "label"),
    [("GMT0", "US/Pacific", "afternoon"), ("UTC0", "US/Pacific", "morning"), ("PST8", None, "afternoon")],
)
def test_a_device_that_is_really_at_offset_zero_keeps_its_clock(device, timezone, label, tmp_path, device_in):
    reader = ContextReader(log_in("-08:00", tmp_path, timezone).context)
    device_in(device)
    assert reader.read({"time": "2025-01-06T16:00:00+00:00"}).labels["part_of_day"] == label


def test_a_log_from_london_is_in_local_time():
    times = ["2025-01-06T11:30:00+00:00"] * 9 + ["2025-07-07T12:30:00+01:00"]
    log = read_log(pd.DataFrame({"user": "u", "item": "i", "time": times})).log
    assert (log.context["timezone"], log.offset_s[-1], rows_of(log)[-1][3]["part_of_day"]) == (None, 3600, "afternoon")


def test_an_export_of_a_model_of_utc_hours_goes_by_them_too():
    export = pd.DataFrame({"user": ["u"], "item": "i", "event_id": "e0000000000000001", "part_of_day": "afternoon"})
    reader = ContextReader(read_log(export, ReadOptions(timezone="UTC")).log.context)
    assert reader.read({"time": BREAKFAST[0]}).labels == {"part_of_day": "afternoon"}
