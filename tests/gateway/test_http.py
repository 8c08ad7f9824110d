"""cars-serve over HTTP, as a real process on loopback."""

import json
import signal
import sys

import pytest
from click.testing import CliRunner

from benchmarks import gateway as benchmark
from benchmarks.serving import Client, serving
from runtime.commands.serve import main as cars_serve
from runtime.gateway import openapi, stream
from runtime.limits import MAX_JSON_LINE_BYTES
from tests.programs import ROOT

TOKEN = "a-token-for-the-tests"
NOW = {"time": "2025-06-07T10:30:00+02:00"}
ANA = {"user": "ana", "context": NOW}
CONVERSATION = [
    ("readings", {"readings": {"weather": 61}}),
    ("set_place", {"user": "ana", "name": "home", "latitude": 41.4, "longitude": 2.15}),
    ("feedback", ANA | {"item": "amber-cafe", "rating": 5, "event_id": "first", "id": 7}),
    ("recommend", ANA | {"k": 3}),
    ("predict", ANA | {"items": ["amber-cafe"]}),
    ("explain", ANA | {"item": "amber-cafe"}),
    ("history", {"user": "ana"}),
    ("add_history", {"user": "bo", "events": [{"id": "e1", "item": "amber-cafe", **NOW}]}),
    ("skip", ANA | {"items": ["amber-cafe"]}),
    ("undo", {"user": "ana", "event_id": "first"}),
    ("recommend", ANA | {"k": "three"}),
    ("remove_place", {"user": "ana", "name": "home"}),
    ("forget", {"user": "ana"}),
]


@pytest.fixture(scope="module")
def running(sample_bundle, tmp_path_factory):
    with serving(sample_bundle, "--profiles", tmp_path_factory.mktemp("served") / "profiles.sqlite") as server:
        yield server


@pytest.fixture
def client(running):
    return Client(running.port)


def test_each_message_gets_the_streams_own_answer_and_fits_the_description(client, sample_bundle, load):
    direct, paths = stream.Stream(load(sample_bundle)), client.request("GET", "/openapi.json")[1]["paths"]
    for kind, fields in CONVERSATION:
        status, answer = client.request("POST", f"/v1/{kind}", json.dumps(fields))
        assert answer == json.loads(json.dumps(direct.answer({"type": kind, **fields})))
        assert status == (400 if fields.get("k") == "three" else 200)
        if answer["ok"]:
            described = paths[f"/v1/{kind}"]["post"]["responses"]["200"]["content"]["application/json"]["schema"]
            assert answer.keys() <= described["properties"].keys()


def test_every_message_of_the_stream_is_served(client):
    assert {client.request("POST", f"/v1/{kind}", "{}")[1]["error"].split(" message")[0] for kind in stream.FIELDS} == {
        f"A {kind}" for kind in stream.FIELDS
    }


def test_a_new_message_is_described_by_itself(monkeypatch):
    monkeypatch.setitem(stream.FIELDS, "greet", (("user",), ("k",)))
    operation = openapi.describe(needs_token=False)["paths"]["/v1/greet"]["post"]
    schema = operation["requestBody"]["content"]["application/json"]["schema"]
    assert (schema["required"], schema["properties"]["k"]) == (["user"], {"type": ["integer", "null"]})


def test_the_status_names_the_bundle_and_its_readings(client, running):
    assert running.url.startswith("http://127.0.0.1:")
    bundle = client.status()["bundle"]
    assert bundle["model"] == "aenn"
    assert "weather" in bundle["readings"]


@pytest.mark.parametrize(
    ("method", "path", "body", "headers", "status", "cause"),
    [
        ("POST", "/v1/recommend", b"\xff{", {}, 400, "not JSON"),
        ("POST", "/v1/recommend", b"[" * 100_000, {}, 400, "not JSON"),
        ("POST", "/v1/recommend", b"[]", {}, 400, "JSON object"),
        ("POST", "/v1/recommend", b'{"type": "forget", "user": "1"}', {}, 400, "can only be recommend"),
        ("POST", "/v1/recommend", b"{}", {"Content-Encoding": "gzip"}, 415, "uncompressed"),
        ("POST", "/v1/guess", b"{}", {}, 404, "one of: readings, recommend"),
        ("GET", "/v1/forget?user=1", None, {}, 405, "takes POST"),
        ("POST", "/v1/recommend", None, {"Content-Length": str(2**40)}, 413, f"{MAX_JSON_LINE_BYTES:,} bytes"),
        ("POST", "/v1/recommend", [b" " * 2**20] * 5, {}, 413, f"{MAX_JSON_LINE_BYTES:,} bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_is_told_its_cause(client, method, path, body, headers, status, cause):
    got, answer = client.request(method, path, body, headers)
    assert (got, answer["ok"]) == (status, False)
    assert cause in answer["error"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Content-Type": "text/plain"},
        {"Host": "rebound.example", "Origin": "http://rebound.example", "Sec-Fetch-Site": "same-origin"},
        {"Host": "127.0.0.1.rebound.example"},
        {"Host": "localhost.rebound.example:80"},
    ],
    ids=str,
)
def test_a_page_of_another_origin_can_neither_write_nor_read(client, headers):
    feedback = json.dumps({"user": "guarded", "item": "amber-cafe"})
    for request in (("POST", "/v1/feedback", feedback), ("OPTIONS", "/v1/feedback", None), ("GET", "/v1/status", None)):
        assert client.request(*request, headers)[0] in (403, 415)
        assert "Access-Control-Allow-Origin" not in client.headers
    assert client.ask("history", user="guarded")["events"] == []


@pytest.mark.parametrize("host", ["localhost:8377", "[::1]:8377", "127.0.0.1"])
def test_the_servers_own_page_can(client, host):
    headers = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
    assert client.request("POST", "/v1/recommend", '{"user": "1"}', headers)[0] == 200


def test_with_a_token_only_the_page_and_the_description_are_open(serve):
    server, named = serve(CARS_TOKEN=TOKEN), {"Host": "gateway.example"}
    for given in ("", "Bearer", f"Bearer {TOKEN}x", f"Basic {TOKEN}", "Bearer é"):
        assert server.request("GET", "/v1/status", None, {"Authorization": given})[0] == 401
        assert server.request("POST", "/v1/history", '{"user": "1"}', {"Authorization": given})[0] == 401
    assert [server.request("GET", path, None, named)[0] for path in ("/", "/openapi.json")] == [200, 200]
    allowed = named | {"Authorization": f"Bearer {TOKEN}"}
    assert server.request("POST", "/v1/history", '{"user": "1"}', allowed)[0] == 200
    assert server.request("GET", "/v1/status", None, allowed | {"Origin": "https://other.example"})[0] == 403


@pytest.mark.parametrize(
    ("options", "environment", "cause"),
    [
        (["--host", "0.0.0.0"], {}, "needs a token in $CARS_TOKEN"),
        (["--host", "::"], {"CARS_TOKEN": ""}, "needs a token"),
        (["--host", ""], {}, "needs a token"),
        ([], {"CARS_TOKEN": "short"}, "at least 16"),
        (["--mqtt", "mqtt://ana:secret@127.0.0.1"], {}, "A password goes in $MQTT_PASSWORD"),
        (["--mqtt", "127.0.0.1", "--mqtt-topic", "cars/#"], {}, "without + or #"),
        (["--home-assistant", "127.0.0.1:8123"], {}, "such as http://"),
        (["--home-assistant", "http://127.0.0.1"], {}, "token in $HASS_TOKEN"),
        (["--home-assistant", "http://127.0.0.1", "--sensor", "mood=sensor.mood"], {"HASS_TOKEN": "t"}, "name 'mood'"),
        (["--home-assistant", "http://127.0.0.1", "--sensor", "weather"], {"HASS_TOKEN": "t"}, "READING=ENTITY"),
        (["--home-assistant", "http://127.0.0.1", "--person", "ana"], {"HASS_TOKEN": "t"}, "USER=ENTITY"),
    ],
)
def test_a_wrong_setting_is_refused_before_anything_listens(sample_bundle, monkeypatch, options, environment, cause):
    monkeypatch.setattr("runtime.gateway.server.serve", lambda *_, **__: pytest.fail("it would have listened"))
    unset = dict.fromkeys(("CARS_TOKEN", "HASS_TOKEN"))
    outcome = CliRunner().invoke(cars_serve, [str(sample_bundle), *options], env=unset | environment)
    (line,) = outcome.output.splitlines()
    assert (outcome.exit_code, cause in line, "secret@" in line) == (1, True, False), line


def test_a_port_in_use_is_named(sample_bundle, running, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    outcome = CliRunner().invoke(cars_serve, [str(sample_bundle), "--port", str(running.port)])
    assert outcome.output == f"Error: Cannot listen on 127.0.0.1, port {running.port}: Address already in use.\n"


def test_profiles_that_cannot_be_written_are_the_servers_fault(sample_bundle, tmp_path):
    with serving(sample_bundle, "--profiles", tmp_path / "folder" / "profiles.sqlite") as server:
        (tmp_path / "folder").touch()
        status, answer = server.request("POST", "/v1/feedback", '{"user": "ana", "item": "amber-cafe"}')
    assert (status, answer["retry"]) == (503, True)


def test_sigterm_ends_it_with_a_connection_open_and_no_traceback_was_logged(serve, capfd):
    server = serve()
    event_id = server.ask("feedback", user="ana", item="amber-cafe")["event_id"]
    assert Client(server.port).request("POST", "/v1/history", None, {"Content-Length": "many"})[0] == 400
    server.process.send_signal(signal.SIGTERM)
    assert (server.process.wait(30), capfd.readouterr().err) == (0, "")
    assert [event["id"] for event in serve().ask("history", user="ana")["events"]] == [event_id]


def test_kills_under_load_lose_and_double_nothing(sample_bundle):
    outcome = benchmark.kill_under_load(sample_bundle, kills=3)
    assert (outcome.acknowledged >= 6, outcome.lost, outcome.doubled) == (True, 0, 0)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_load_benchmark_runs_within_the_memory_target(sample_bundle):
    assert 0 < benchmark.under_load(sample_bundle, seconds=0.2)["Peak resident memory, MB"] < 100


def test_the_systemd_units_command_line_is_one_that_the_command_takes():
    lines = (ROOT / "examples/gateway/cars-serve.service").read_text().splitlines()
    settings = dict(line.split("=", 1) for line in lines if "=" in line)
    program, *arguments = settings["ExecStart"].removesuffix(" $CARS_OPTIONS").split()
    assert program.endswith("/cars-serve")
    assert str(cars_serve.make_context(program, arguments).params["bundle"]) == f"/var/lib/{settings['StateDirectory']}"
