import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

import runtime
from runtime.commands.recommend import main


@pytest.fixture
def recommender(sample_bundle, tmp_path):
    with runtime.load(sample_bundle, tmp_path / "profiles") as recommender:
        yield recommender


@pytest.fixture
def run(sample_bundle, tmp_path):
    return lambda *words: CliRunner().invoke(main, [str(sample_bundle), "--profiles", tmp_path / "profiles", *words])


def items_of(outcome):
    return [entry["item"] for entry in json.loads(outcome.output)["items"]]


def test_labels_and_raw_readings_give_the_runtimes_list(run, recommender):
    readings = ["weather=61", "day=Weekend", "position=41.387,2.170", 'activity={"value": 7, "confidence": 10}']
    expected = recommender.recommend("ana", {"weather": "rain", "day": "weekend", "position": (41.387, 2.170)}, k=3)
    assert expected.context["place"] == "centre"
    assert items_of(run("ana", *readings, "-k", "3", "--json")) == [entry.item for entry in expected]
    context, ignored, *lines = run("ana", *readings, "-k", "3").output.splitlines()
    assert "weather=rain" in context and ignored.startswith("Ignored activity: low confidence")
    assert [line.split()[2] for line in lines] == [entry.item for entry in expected]
    assert expected[0].title in lines[0]


def test_filters(run, recommender):
    a, b, c = (recommender.bundle.items[number] for number in range(3))
    recommender.feedback("ana", a, {})
    only = ["--only", a, "--only", b, "--only", c]
    assert items_of(run("ana", *only, "--exclude", b, "--new-only", "--exact", "--json")) == [c]
    assert "No item qualifies." in run("ana", "--only", a, "--exclude", a).output
    near = recommender.recommend("ana", {"position": (41.387, 2.17)}, tags=["indoor"], within_m=800)
    outcome = run("ana", "position=41.387,2.17", "--tag", "indoor", "--within-m", "800", "--json")
    assert items_of(outcome) == [entry.item for entry in near] != items_of(run("ana", "position=41.387,2.17", "--json"))
    assert near


def test_reasons(run, recommender):
    item = recommender.bundle.items[0]
    recommender.feedback("ana", item, {"weather": "clear"}, 5)
    reasons = recommender.explain("ana", item, {"weather": "rain"})
    output = run("ana", "weather=rain", "--only", item, "--explain").output
    assert f"{reasons.conditions[0].effect:+.3f}  weather=rain" in output
    assert f"{reasons.events[0].effect:+.3f}  gave 5 to {item} (weather=clear)" in output


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "Give a USER"),
        (["weather=rain"], "Give the USER before"),
        (["ana", "rain"], "NAME=VALUE"),
        (["ana", "\x1b[2J=rain"], "Unknown context name"),
        (["ana", "weather=0", "weather=1"], "twice"),
        (["ana", "weather={"], "not JSON"),
        (["ana", "--stream"], "JSON lines"),
        (["--stream", "-k", "3"], "JSON lines"),
    ],
)
def test_a_mistake_gets_a_message(run, words, cause):
    outcome = run(*words)
    assert outcome.exit_code != 0 and cause in outcome.output and "\x1b" not in outcome.output


def test_the_stream_answers_each_line_before_the_next_arrives(sample_bundle, tmp_path):
    program = [sys.executable, "-c", "from runtime.commands.recommend import main; main()"]
    command = [*program, sample_bundle, "--stream", "--profiles", tmp_path / "profiles"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def exchange(line):
            print(line, file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        assert exchange('{"type": "readings", "readings": {"weather": 61}}') == {"ok": True}
        assert exchange("oops")["ok"] is False
        assert exchange('{"type": "recommend", "user": 1}')["context"]["weather"] == "rain"
    assert process.returncode == 0
