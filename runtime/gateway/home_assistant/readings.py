"""Entities as readings."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from runtime.context.places import POSITION
from runtime.errors import InputError
from runtime.gateway.home_assistant.home import Home, domain_of
from runtime.gateway.links import log
from runtime.gateway.stream import Message, Stream

EACH_PERSON = "person"
NO_VALUE = (None, "", "unknown", "unavailable")
# The weather attributes whose unit is not in ATTRIBUTE_unit, temperatures apart.
UNIT_ATTRIBUTES = {"wind_gust_speed": "wind_speed_unit"}


class Sensor(NamedTuple):
    reading: str  # the bundle's name for it
    entity: str
    attribute: str = ""  # none: the state
    user: str | None = None  # none: it holds for everyone

    @classmethod
    def parse(cls, option: str) -> "Sensor":
        reading, _, source = option.rpartition("=")
        entity, _, attribute = source.partition(":")
        if not reading or ("." not in entity and entity != EACH_PERSON):
            raise InputError(f"Write {option!r} as READING=ENTITY[:ATTRIBUTE], such as weather=weather.home.")
        return cls(reading, entity, attribute)


class Readings:
    """Keeps the stream's remembered readings equal to what Home Assistant says now."""

    def __init__(self, stream: Stream, sensors: Sequence[Sensor]) -> None:
        self._stream = stream
        self._sensors = [Sensor(POSITION, EACH_PERSON, "latitude"), *sensors]
        self._entities = {sensor.entity for sensor in sensors}
        self._given: set[Sensor] = set()  # those that the stream holds a reading of
        self._latest: dict[Sensor, Message] = {}
        self._restored: dict[Sensor, str | None] = {}  # the time on a value that came back unchanged

    def depend_on(self, entity: str) -> bool:
        return entity in self._entities or domain_of(entity) == EACH_PERSON

    def absent_entities(self, home: Home) -> list[str]:
        return sorted({*self._entities, *home.people().values()} - {EACH_PERSON} - home.states.keys())

    def update(self, home: Home | None) -> None:
        """Without a home, nothing is known any longer."""
        current = {}
        for sensor in self._each(home) if home else ():
            if home and (reading := _reading(sensor, home)):
                current[sensor] = self._latest[sensor] = self._dated(sensor, reading)
        for sensor in self._given - current.keys():
            self._send(sensor, None)
        for sensor, reading in current.items():
            self._send(sensor, reading)
        self._given = set(current)

    def _each(self, home: Home) -> Iterator[Sensor]:
        for sensor in self._sensors:
            if sensor.entity == EACH_PERSON:
                yield from (sensor._replace(entity=person, user=user) for user, person in home.people().items())
            else:
                yield sensor

    def _dated(self, sensor: Sensor, reading: Message) -> Message:
        """Home Assistant dates anew what it restores at a restart, and a position when another attribute changes."""
        earlier = self._latest.get(sensor)
        if earlier and earlier["value"] == reading["value"] and sensor not in self._given:
            self._restored[sensor] = reading["time"]
        same_fix = earlier and earlier["value"] == reading["value"] and sensor.attribute == "latitude"
        if earlier and (same_fix or self._restored.get(sensor) == reading["time"]):
            return reading | {"time": earlier["time"]}
        return reading

    def _send(self, sensor: Sensor, reading: Message | None) -> None:
        message = {"type": "readings", "user": sensor.user}
        if not (answer := self._stream.answer(message | {"readings": {sensor.reading: reading}}))["ok"]:
            self._stream.answer(message | {"readings": {sensor.reading: None}})  # the one before is out of date
            log.warning("%s is not used as a reading: %s", sensor.entity, answer["error"])


def _reading(sensor: Sensor, home: Home) -> Message | None:
    """A measurement has Home Assistant's time. A state such as on or home holds until it changes, so it has none."""
    state = home.states.get(sensor.entity)
    if state is None or state["state"] == "unavailable":
        return None
    attributes, taken = state["attributes"], max(state["last_updated"], state.get("last_reported", ""))
    value = attributes.get(sensor.attribute) if sensor.attribute else state["state"]
    if value in NO_VALUE:
        return None
    if sensor.attribute == "latitude":
        position = [value, attributes.get("longitude")]
        return {"value": position, "accuracy_m": attributes.get("gps_accuracy"), "time": taken}
    unit = _unit(sensor.attribute, attributes, home)
    domain = domain_of(sensor.entity)
    measured = domain == "weather" or (domain == "sensor" and attributes.get("device_class") != "enum")
    return {"value": value, "unit": unit, "time": taken if measured else None}


def _unit(attribute: str, attributes: Message, home: Home) -> object:
    if not attribute:
        return attributes.get("unit_of_measurement")
    if "temp" in attribute or attribute == "dew_point":
        return attributes.get("temperature_unit", home.temperature_unit)
    return attributes.get(UNIT_ATTRIBUTES.get(attribute, f"{attribute}_unit"))
