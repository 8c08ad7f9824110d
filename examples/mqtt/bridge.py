"""Serve recommendations over MQTT, in the context that Home Assistant's MQTT Statestream reports.

A message on cars/request/NAME is a line of the cars-recommend --stream protocol. Its answer goes to cars/answer/NAME.
"""

import json
import os
import time
from pathlib import Path
from typing import Any, NamedTuple

import click
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

import runtime
from runtime.commands import clear_errors
from runtime.errors import InputError
from runtime.gateway.stream import Stream


class Sensor(NamedTuple):
    reading: str  # the model's name for it
    entity: str  # such as weather.home
    part: str = "state"  # or an attribute's name
    user: str | None = None  # None: it holds for everyone


class Entity:
    """Statestream sends an entity's state, times and attributes one topic at a time."""

    def __init__(self) -> None:
        self._parts: dict[str, Any] = {}
        self._arrived_s: dict[str, float | None] = {}

    def update(self, part: str, message: MQTTMessage) -> None:
        text = message.payload.decode()
        self._parts[part] = text if part in ("state", "last_updated", "last_changed") else json.loads(text or "null")
        self._arrived_s[part] = None if message.retain else time.time()

    def reading(self, part: str) -> dict[str, Any] | None:
        get = self._parts.get
        # The broker may have held a retained value for weeks, so only Home Assistant's own time can date it.
        taken = self._arrived_s.get(part) or get("last_updated")
        if get(part) is None or taken is None:
            return None
        if part == "latitude":
            return {"value": [get(part), get("longitude")], "accuracy_m": get("gps_accuracy"), "time": taken}
        unit = get("unit_of_measurement" if part == "state" else f"{part}_unit")
        return {"value": get(part), "unit": unit, "time": taken}


class Bridge:
    def __init__(self, stream: Stream, sensors: list[Sensor], states_topic: str, topic: str) -> None:
        self._stream, self._sensors = stream, sensors
        self._states, self._topic = states_topic, topic
        self._entities = {self._entity_topic(sensor): Entity() for sensor in sensors}

    def on_connect(self, client: Client, _: Any, flags: Any, reason: Any, properties: Any) -> None:
        if reason.is_failure:
            raise InputError(f"The broker refused the connection: {reason}.")
        # Entities first, so that their retained states arrive before any request.
        client.subscribe([(f"{topic}/+", 1) for topic in (*self._entities, f"{self._topic}/request")])
        client.publish(f"{self._topic}/status", "online", qos=1, retain=True)

    def on_message(self, client: Client, _: Any, message: MQTTMessage) -> None:
        topic, _, last = message.topic.rpartition("/")
        if topic in self._entities:
            self._take_state(topic, last, message)
        elif not message.retain:  # a retained feedback would count again at every reconnection
            answer = self._stream.answer_line(bytes(message.payload))
            client.publish(f"{self._topic}/answer/{last}", json.dumps(answer), qos=1)

    def _take_state(self, topic: str, part: str, message: MQTTMessage) -> None:
        entity = self._entities[topic]
        try:
            entity.update(part, message)
        except (ValueError, RecursionError) as error:
            click.echo(f"Skipped {message.topic!r}: {error}", err=True)
            return
        for sensor in self._sensors:
            if self._entity_topic(sensor) == topic:
                readings = {sensor.reading: entity.reading(sensor.part)}
                answer = self._stream.answer({"type": "readings", "user": sensor.user, "readings": readings})
                if not answer["ok"]:
                    click.echo(f"Skipped {message.topic!r}: {answer['error']}", err=True)

    def _entity_topic(self, sensor: Sensor) -> str:
        return f"{self._states}/{sensor.entity.replace('.', '/')}"


def _split(option: str) -> tuple[str, str]:
    name, _, entity = option.rpartition("=")
    if not name or "." not in entity or set(entity) & set("+#/"):
        raise InputError(f"Write {option!r} as NAME=ENTITY, with an entity such as weather.home.")
    return name, entity


@click.command(help=__doc__)
@click.argument("bundle", type=click.Path(path_type=Path))
@click.option("--sensor", "shared", multiple=True, metavar="READING=ENTITY[:ATTRIBUTE]", help="Feed a reading.")
@click.option("--person", "people", multiple=True, metavar="USER=ENTITY", help="Feed a user's position.")
@click.option("--host", default="localhost", show_default=True)
@click.option("--port", type=click.IntRange(1, 65535), help="[default: 1883, or 8883 with --tls]")
@click.option("--tls", is_flag=True, help="Encrypt, and check the broker's certificate.")
@click.option("--username", help="The password is taken from $MQTT_PASSWORD.")
@click.option("--states-topic", default="homeassistant", show_default=True, help="Statestream's base_topic.")
@click.option("--topic", default="cars", show_default=True, help="The start of the bridge's own topics.")
@click.option("--profiles", type=click.Path(path_type=Path))
def main(
    bundle: Path,
    shared: tuple[str, ...],
    people: tuple[str, ...],
    host: str,
    port: int | None,
    tls: bool,
    username: str | None,
    states_topic: str,
    topic: str,
    profiles: Path | None,
) -> None:
    with clear_errors(), runtime.load(bundle, profiles) as recommender:
        sensors = [Sensor(name, *entity.split(":", 1)) for name, entity in map(_split, shared)]
        sensors += [Sensor("position", entity, "latitude", user) for user, entity in map(_split, people)]
        recommender.bundle.context.read({sensor.reading: None for sensor in sensors})  # refuses a wrong name now
        bridge = Bridge(Stream(recommender), sensors, states_topic.rstrip("/"), topic)
        client = Client(CallbackAPIVersion.VERSION2)
        client.on_connect, client.on_message = bridge.on_connect, bridge.on_message
        client.will_set(f"{topic}/status", "offline", qos=1, retain=True)
        if username:
            client.username_pw_set(username, os.environ.get("MQTT_PASSWORD"))
        if tls:
            client.tls_set()
        try:
            client.connect(host, port or (8883 if tls else 1883))
        except OSError as error:
            raise InputError(f"Cannot reach the broker at {host}: {error}.") from None
        client.loop_forever()  # reconnects by itself


if __name__ == "__main__":
    main()
