"""The MQTT example, against a real broker on loopback."""

import json
import queue
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pandas as pd
import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

import exporter
import runtime
import trainer
from runtime.personal.profiles import Profiles
from tests.programs import require_tool
from trainer.reading import ReadOptions

EXAMPLE = Path(__file__).parents[2] / "examples" / "mqtt"
PATIENCE_S = 60


@contextmanager
def running(*command):
    with subprocess.Popen(list(map(str, command))) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def broker_port(tmp_path):
    mosquitto = require_tool("mosquitto")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    config = tmp_path / "mosquitto.conf"
    config.write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\n")
    with running(mosquitto, "-c", config) as broker:
        while True:
            assert broker.poll() is None
            try:
                socket.create_connection(("127.0.0.1", port)).close()
                break
            except ConnectionRefusedError:
                time.sleep(0.02)
        yield port


@pytest.fixture
def bundle(tmp_path):
    situations = [("tea", "rainy", 4, "morning", "home"), ("lemonade", "sunny", 28, "evening", "elsewhere")]
    columns = ["user", "item", "weather", "temperature", "part_of_day", "place"]
    log = pd.DataFrame([(user, *situation) for user in range(30) for situation in situations * 2], columns=columns)
    trainer.train(log, "aenn", options=ReadOptions(context=EXAMPLE / "context.toml"), dir=tmp_path / "models")
    return exporter.export(tmp_path / "models")


def test_home_assistant_states_become_the_context_of_requests(broker_port, bundle, tmp_path):
    inbox = queue.Queue()
    client = Client(CallbackAPIVersion.VERSION2)
    client.on_message = lambda client, _, message: inbox.put((message.topic, message.payload))
    client.connect("127.0.0.1", broker_port)
    client.subscribe([("cars/status", 1), ("cars/answer/test", 1)])
    client.loop_start()

    def publish(topic, **parts):
        for part, payload in parts.items():
            client.publish(f"{topic}/{part}", payload, qos=1, retain=True).wait_for_publish(PATIENCE_S)

    def ask(message):
        client.publish("cars/request/test", message if isinstance(message, bytes) else json.dumps(message), qos=1)
        topic, payload = inbox.get(timeout=PATIENCE_S)
        assert topic == "cars/answer/test"
        return json.loads(payload)

    def recommend(user):
        return ask({"type": "recommend", "user": user, "context": {"part_of_day": "morning"}})

    now, last_week = (str(datetime.now(UTC) - timedelta(days=days)) for days in (0, 7))
    publish("homeassistant/weather/home", state="pouring", last_updated=now, temperature=41, temperature_unit='"°F"')
    publish("homeassistant/person/ana", state="home", last_updated=last_week, latitude=48.1, longitude=11.5)
    publish("cars/request", test=json.dumps({"type": "feedback", "user": "ana", "item": "retained"}))
    with running(
        *(sys.executable, EXAMPLE / "bridge.py", bundle, "--host", "127.0.0.1", "--port", broker_port),
        *("--sensor", "weather=weather.home", "--sensor", "temperature=weather.home:temperature"),
        *("--person", "ana=person.ana", "--profiles", tmp_path / "profiles"),
    ):
        assert inbox.get(timeout=PATIENCE_S) == ("cars/status", b"online")
        assert ask({"type": "set_place", "user": "ana", "name": "home", "latitude": 48.1, "longitude": 11.5})["ok"]
        answer = recommend("ana")
        assert answer["context"] == {"part_of_day": "morning", "weather": "rain", "temperature": "below 10 C"}
        assert "stale" in answer["ignored"]["position"]
        direct = runtime.load(bundle).recommend("ana", answer["context"])
        assert [(entry["item"], entry["score"]) for entry in answer["items"]] == [entry[:2] for entry in direct]

        publish("homeassistant/person/ana", latitude=48.1001, gps_accuracy=20, battery="not json")
        publish("homeassistant/weather/home", state="unavailable")
        answer = recommend("ana")
        answer["ignored"].pop("time", None)  # the real clock may be in a part of the day that this log lacks
        assert (answer["context"]["place"], answer["ignored"]) == ("home", {"weather": "no value"})
        assert "place" not in recommend("bo")["context"]

        assert not ask(b"\xff{")["ok"]
        assert ask({"id": 7, "type": "feedback", "user": "ana", "item": "tea"}).items() >= {"id": 7, "ok": True}.items()
    assert inbox.get(timeout=PATIENCE_S) == ("cars/status", b"offline")
    client.disconnect()
    (event,) = Profiles(tmp_path / "profiles").read("ana").events
    assert (event.item, event.labels["place"]) == ("tea", "home")
