"""Every bundle takes `time` as the call's clock."""

import time

import pytest

from runtime.context import ContextReader

MORNING, UNIX_S = "2025-06-07T09:00:00.25+02:00", 1_749_279_600.25


def part_of_day(source):
    limits = {"max_age_s": None, "max_accuracy_m": None, "min_confidence": 0}
    rule = {"kind": "clock", "source": source, "of": "minute", "edges": [720], "outputs": ["am", "pm"], **limits}
    return {"name": "half", "labels": ["am", "pm"], "rule": rule | {"position": None}}


WEEKEND = {"name": "Time", "labels": ["Weekday", "Weekend"]}


@pytest.mark.parametrize(
    ("spec", "labels"),
    [
        ({"dimensions": []}, {}),
        ({"dimensions": [], "left_out": ["time"]}, {}),
        ({"dimensions": [WEEKEND]}, {}),
        ({"dimensions": [part_of_day("time")]}, {"half": "am"}),
        ({"dimensions": [part_of_day("created")]}, {"half": "am"}),
        ({"dimensions": [WEEKEND, part_of_day("created")]}, {"half": "am"}),
    ],
)
@pytest.mark.parametrize("reading", [MORNING, {"value": MORNING}])
def test_time_is_the_clock_whatever_the_log_called_it(spec, labels, reading):
    reader = ContextReader(spec)
    situation = reader.read({"time": reading})
    assert (reader.clock(situation), situation.labels, situation.ignored) == ((UNIX_S, 7200), labels, {})
    unset = reader.read({"time": 300})
    assert (unset.time_s, unset.labels, [name.lower() for name in unset.ignored]) == (None, {}, ["time"])


def test_a_label_named_time_stays_a_label():
    situation = ContextReader({"dimensions": [WEEKEND, part_of_day("created")]}).read(
        {"time": "weekend", "created": MORNING}
    )
    assert (situation.labels, situation.time_s) == ({"Time": "Weekend", "half": "am"}, UNIX_S)


def test_a_rule_prefers_its_own_reading():
    reader = ContextReader({"dimensions": [part_of_day("created")]})
    situation = reader.read({"time": MORNING, "created": "2025-06-07T19:00:00+02:00"})
    assert (situation.labels, situation.time_s) == ({"half": "pm"}, UNIX_S)


def test_the_devices_clock_dates_a_call_and_gives_no_label():
    reader = ContextReader({"dimensions": [part_of_day("time")], "timezone": "Asia/Kolkata"})
    situation = reader.read(None)
    assert (situation.time_s, situation.labels) == (None, {})
    assert reader.clock(situation) == (pytest.approx(time.time(), abs=60), 19_800)
