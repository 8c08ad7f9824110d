"""How Home Assistant's states become readings. These need states of a chosen age, so they are written out here."""

from datetime import UTC, datetime, timedelta

import pytest

from runtime.gateway.home_assistant.home import Home
from runtime.gateway.home_assistant.readings import Readings, Sensor
from runtime.gateway.stream import Stream

CENTRE = {"latitude": 41.387, "longitude": 2.170}


def state(entity, value, days_ago=0, **attributes):
    updated = (datetime.now(UTC) - timedelta(days=days_ago)).isoformat()
    return {"entity_id": entity, "state": value, "attributes": attributes, "last_updated": updated}


def home_of(*states):
    return Home(states, {"unit_system": {"temperature": "°F"}}, {})


@pytest.fixture
def stream(sample_bundle, load):
    return Stream(load(sample_bundle))


def label(stream, name):
    return stream.answer({"type": "recommend", "user": "ana"})["context"].get(name)


@pytest.mark.parametrize(
    ("source", "entity"),
    [
        ("sensor.out", state("sensor.out", "57", unit_of_measurement="°F")),
        (
            "weather.home:apparent_temperature",
            state("weather.home", "sunny", apparent_temperature=57, temperature_unit="°F"),
        ),
        ("weather.home:dew_point", state("weather.home", "sunny", dew_point=14, temperature_unit="°C")),
        ("climate.hall:current_temperature", state("climate.hall", "heat", current_temperature=57)),
    ],
)
def test_a_temperature_keeps_its_unit(stream, source, entity):
    Readings(stream, [Sensor.parse(f"temperature={source}")]).update(home_of(entity))
    assert label(stream, "temperature") == "10 to 22 C"


@pytest.mark.parametrize(
    ("name", "sensors", "old", "restored", "changed"),
    [
        (
            "temperature",
            [Sensor("temperature", "sensor.out")],
            state("sensor.out", "14", days_ago=7),
            state("sensor.out", "14"),
            state("sensor.out", "15"),
        ),
        (
            "place",
            [],
            state("person.ana", "home", days_ago=7, **CENTRE),
            state("person.ana", "home", **CENTRE),
            state("person.ana", "home", **CENTRE | {"latitude": 41.3871}),
        ),
    ],
)
def test_an_old_measurement_stays_old_through_a_restart_of_either_side(stream, name, sensors, old, restored, changed):
    readings = Readings(stream, sensors)
    for home in (home_of(old), None, home_of(), home_of(restored), home_of(restored)):
        readings.update(home)
        assert label(stream, name) is None
    readings.update(home_of(changed))
    assert label(stream, name)


def test_a_state_that_is_no_measurement_holds_however_old(stream):
    readings = Readings(stream, [Sensor.parse("activity=input_select.mode"), Sensor.parse("place=person")])
    readings.update(
        home_of(state("input_select.mode", "walking", days_ago=7), state("person.ana", "centre", days_ago=7))
    )
    assert (label(stream, "activity"), label(stream, "place")) == ("walking", "centre")


def test_locks_garage_doors_and_unavailable_entities_are_never_suggested():
    home = home_of(
        state("lock.front", "locked"),
        state("cover.garage", "closed", device_class="garage"),
        state("light.gone", "unavailable"),
        state("cover.blind", "open", device_class="blind"),
    )
    assert list(filter(home.can_run, home.states)) == ["cover.blind"]
