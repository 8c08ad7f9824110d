"""cars-serve against the real Home Assistant on loopback. `make test-home-assistant` installs and names it."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

import exporter
import trainer
from benchmarks.serving import Client
from tests.gateway.waiting import eventually, free_port, wait_for_port
from tests.programs import ROOT, run
from trainer.reading import ReadOptions

FILES, EXAMPLE = Path(__file__).with_name("home_assistant"), ROOT / "examples" / "gateway"
KETTLE, LAMP, RADIO = (f"input_boolean.{name}" for name in ("kettle", "desk_lamp", "radio"))
SENSORS = ["--sensor", "weather=weather.home", "--sensor", "temperature=weather.home:apparent_temperature"]


class HomeAssistant:
    def __init__(self, python, folder):
        self.python, self.folder, self.port = python, folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        for file in (FILES / "configuration.yaml", EXAMPLE / "scripts.yaml"):
            shutil.copy(file, folder)

    def start(self):
        self.process = subprocess.Popen([self.python, "-I", FILES / "launch.py", self.folder, str(self.port)])
        wait_for_port(self.process, self.port)
        self.tokens = json.loads((self.folder / "tokens.json").read_text())
        eventually(lambda: self.api("GET", "config")["state"] == "RUNNING")

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def api(self, method, path, body=None, account="gateway"):
        headers = {"Authorization": f"Bearer {self.tokens[account]}"}
        status, answer = Client(self.port).request(method, f"/api/{path}", body and json.dumps(body), headers)
        assert status in (200, 201, 404), answer
        return answer

    def call(self, account, service, **data):
        self.api("POST", f"services/{service.replace('.', '/')}", data, account)

    def set(self, entity, state, **attributes):
        self.api("POST", f"states/{entity}", {"state": state, "attributes": attributes})

    def state(self, entity):
        return self.api("GET", f"states/{entity}").get("state")

    def attributes(self, entity):
        return self.api("GET", f"states/{entity}").get("attributes", {})


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    if not (python := os.environ.get("CARS_HOME_ASSISTANT")):
        pytest.skip("needs Home Assistant: make test-home-assistant")
    home = HomeAssistant(python, tmp_path_factory.mktemp("home"))
    try:
        home.start()
        yield home
    finally:
        home.process.kill()


@pytest.fixture(scope="module")
def bundle(home, built_once):
    def build(folder):
        habits = [(KETTLE, "rainy", 4, "morning", "home"), (LAMP, "sunny", 28, "evening", "elsewhere")]
        columns = ["user", "item", "weather", "temperature", "part_of_day", "place"]
        log = pd.DataFrame([(user, *habit) for user in range(30) for habit in habits * 2], columns=columns)
        trainer.train(log, options=ReadOptions(context=EXAMPLE / "context.toml"), dir=folder)
        exporter.export(folder)

    return built_once("household", build)


@pytest.fixture
def connect(serve, home, bundle):
    def start(*options, bundle=bundle):
        server = serve("--home-assistant", home.url, *options, bundle=bundle, HASS_TOKEN=home.tokens["gateway"])
        eventually(lambda: server.status()["home_assistant"]["connected"])
        return server

    return start


def used(server, user="ana"):
    return [event["item"] for event in server.ask("history", user=user)["events"]]


def settled(home, server):
    """Events arrive in order, so once this use by another person is stored, all before it have been seen."""
    before = len(used(server, "bo"))
    home.call("bo", "input_boolean.turn_off", entity_id=LAMP)
    eventually(lambda: len(used(server, "bo")) > before)


def sensed(server, user="ana"):
    context = server.ask("recommend", user=user, context={"time": None})["context"]
    return {name: label for name, label in context.items() if name != "part_of_day"}


def test_it_learns_what_people_do_and_not_what_follows_from_it(home, connect):
    server = connect()
    followed = [home.state(f"input_boolean.by_{cause}") for cause in ("automation", "script")]
    home.call("ana", "input_boolean.toggle", entity_id=RADIO)  # which the bundle lacks, and an automation follows
    home.call("ana", "script.bedtime")
    home.call("ana", "homeassistant.toggle", area_id="study")
    home.call("ana", "homeassistant.update_entity", entity_id=KETTLE)
    home.call("tablet", "input_boolean.toggle", entity_id=KETTLE)  # an account that is no person
    settled(home, server)
    assert all(
        home.state(f"input_boolean.by_{cause}") != was
        for cause, was in zip(("automation", "script"), followed, strict=True)
    )
    assert (used(server), used(server, "bo")) == ([RADIO, "script.bedtime", LAMP], [LAMP])


def test_an_entity_that_the_bundle_lacks_is_suggested_to_whoever_uses_it(home, connect):
    def suggested(person):
        return [each["title"] for each in home.attributes(f"sensor.cars_{person}")["suggestions"]]

    connect()
    assert "Radio" not in suggested("ana")
    home.call("ana", "input_boolean.toggle", entity_id=RADIO)
    eventually(lambda: "Radio" in suggested("ana"))
    assert "Radio" not in suggested("bo")


def test_the_steps_of_a_script_that_began_before_it_connected_are_nobodys_use(home, connect):
    home.set("sensor.hold", "on")
    home.call("ana", "script.turn_on", entity_id="script.bedtime")
    server, was = connect(), home.state("input_boolean.by_script")
    home.set("sensor.hold", "off")
    eventually(lambda: home.state("input_boolean.by_script") != was)
    settled(home, server)
    assert used(server) == []


WALK = (ROOT / "docs" / "home-assistant.md").read_text("utf-8")


def application_of_the_walk(folder):
    (options,) = re.findall(r"cars-init /var/lib/cars (.+)$", WALK, re.MULTILINE)
    run("cars-init", folder, *options.split(), cwd=ROOT)
    return folder


def test_the_docs_walk_goes_from_no_log_to_a_card_whose_taps_are_not_learnt(home, connect, tmp_path):
    options = re.search(r"^CARS_OPTIONS=--home-assistant \S+ (.+)$", WALK, re.MULTILINE)[1].split()
    server = connect(*options, bundle=application_of_the_walk(tmp_path / "cars"))
    assert home.attributes("sensor.cars_ana")["suggestions"] == []
    for entity in (learnt := [KETTLE, LAMP, KETTLE]):
        home.call("ana", "input_boolean.toggle", entity_id=entity)
    eventually(lambda: used(server) == learnt)
    before = {entity: home.state(entity) for entity in (KETTLE, LAMP)}
    for weather, degrees in (("sunny", 85), ("rainy", 39)):
        home.set("weather.home", weather, temperature=degrees, temperature_unit="°F")
    eventually(lambda: home.attributes("sensor.cars_ana")["context"].get("weather") == "rain")
    wanted = server.ask("recommend", user="ana", k=3)["items"]
    assert [each["item"] for each in home.attributes("sensor.cars_ana")["suggestions"]] == [
        each["item"] for each in wanted
    ]
    first = wanted[0]["item"]
    eventually(lambda: home.state("sensor.cars_ana_top_1") == home.attributes(first)["friendly_name"])
    assert {entity: home.state(entity) for entity in before} == before  # it has done nothing by itself

    card = (EXAMPLE / "card.yaml").read_text()
    taps = re.findall(r"perform_action: (\S+)\s+data: \{ suggestion: (\S+) \}", card)
    assert len(taps) == 3
    for service, suggestion in taps[::2]:  # the third place is empty
        home.call("ana", service, suggestion=suggestion)
    assert [entity for entity in before if home.state(entity) != before[entity]] == [first]
    settled(home, server)
    assert used(server) == learnt

    server.process.terminate()
    assert (server.process.wait(30), home.state("sensor.cars_ana")) == (0, "unavailable")


def test_readings_follow_their_entities_and_vanish_with_them(home, connect):
    home.set("weather.home", "pouring", apparent_temperature=41, temperature_unit="°F")
    home.set("device_tracker.ana", "not_home", source_type="gps", latitude=48.1, longitude=11.5, gps_accuracy=20)
    server = connect(*SENSORS, "--sensor", "place=sensor.mistyped")
    assert server.status()["home_assistant"]["absent_entities"] == ["sensor.mistyped"]
    server.ask("set_place", user="ana", name="home", latitude=48.1, longitude=11.5)
    assert sensed(server) == {"weather": "rain", "temperature": "below 10 C", "place": "home"}
    assert "place" not in sensed(server, "bo")

    home.set("device_tracker.ana", "not_home", source_type="router")
    home.set("weather.home", "unavailable", apparent_temperature=41, temperature_unit="°F")
    eventually(lambda: sensed(server) == {})


def test_it_comes_back_after_home_assistant_restarts(home, connect):
    home.set("weather.home", "pouring")
    server = connect(*SENSORS, "--person", "a17=person.ana")
    assert sensed(server, "a17") == {"weather": "rain"}
    home.stop()
    eventually(lambda: not server.status()["home_assistant"]["connected"])
    assert sensed(server, "a17") == {}
    home.start()
    eventually(lambda: server.status()["home_assistant"]["connected"])
    assert home.attributes("sensor.cars_ana")["suggestions"]
    home.call("ana", "input_boolean.toggle", entity_id=KETTLE)
    eventually(lambda: used(server, "a17") == [KETTLE])


@pytest.mark.parametrize(("account", "cause"), [(None, "does not accept the token"), ("bo", "an administrator's")])
def test_a_wrong_token_is_named_and_http_goes_on(home, serve, bundle, account, cause):
    server = serve("--home-assistant", home.url, bundle=bundle, HASS_TOKEN=home.tokens.get(account, "wrong"))
    eventually(lambda: cause in str(server.status()["home_assistant"]["error"]))
    assert server.ask("recommend", user="ana")["items"]
