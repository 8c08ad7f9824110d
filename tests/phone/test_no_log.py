"""An application made by cars-init learns the same weights in the client as in Python."""

import random

import pytest

from runtime.context import ContextReader
from runtime.diagnostics.verify import TOLERANCE
from tests.phone.parity import assert_same_answers

START_S = 1_750_000_000
ROOMS = ["kitchen", "Hall", "study", "12"]
LONG_HISTORY = 1_120  # past the events that the state holds


def routine(items, count, *, with_rooms):
    """Each room has its usual item. Now and then another is used, or one is disliked."""
    rng, time_s, calls = random.Random(0), START_S, []
    for number in range(count):
        time_s += rng.choice([20, 300, 4_000, 30_000])
        room = rng.randrange(len(ROOMS))
        sensed = {"time": time_s} | ({"room": ROOMS[room], "company": rng.choice(ROOMS)} if with_rooms else {})
        item = items[room] if rng.random() < 0.7 else rng.choice(items)
        calls.append(["feedback", "me", item, sensed, 0 if rng.random() < 0.02 else None, f"tap {number}"])
    return calls


def scores(answer):
    return {each["item"]: each["score"] for each in answer["items"]}


def assert_learns_alike(in_javascript, bundle, items, tmp_path, *, with_rooms):
    *uses, (_, _, _, sensed, *_) = routine(items, LONG_HISTORY + 1, with_rooms=with_rooms)
    ask = ["recommend", "me", sensed]
    explaining = [["explain", "me", item, sensed] for item in (items[0], items[-1], uses[-2][2])]
    calls = [ask]
    for number, use in enumerate(uses):
        calls += [["recommend", "me", use[3]], use] if number < 8 or number % 64 in (0, 1) else [use]
    late = [{"id": "late", "item": items[1], "time": "2025-06-20T10:00:00Z"}]
    calls += [
        *(ask, *explaining, ["reload"], ask, *explaining),
        *(["undo", "me", f"tap {LONG_HISTORY - 3}"], ask, ["skip", "me", items[0], sensed], ask),
        *(["feedback", "me", items[2], sensed], ask, ["undo", "me", "tap 2"], ask, ["addHistory", "me", late], ask),
        *([*ask, {"newOnly": True}], ["forget", "me"], ask),
    ]
    answers = assert_same_answers(in_javascript, bundle, calls, tmp_path)
    new, running, fresh, undone, *_, forgotten = (
        scores(answer) for call, answer in zip(calls, answers, strict=True) if call is ask
    )
    assert fresh == pytest.approx(running, abs=TOLERANCE)
    assert new == forgotten != running != undone


def test_a_long_life_with_items(in_node, bundle_of, load, tmp_path):
    items = [*list(load(bundle_of("no_log")).bundle.items)[::15], "met only"]
    assert_learns_alike(in_node, bundle_of("no_log"), items, tmp_path, with_rooms=True)


def test_a_long_life_without_items_or_rules(in_node, bundle_of, tmp_path):
    assert_learns_alike(in_node, bundle_of("bare"), list("abcdefg"), tmp_path, with_rooms=False)


def test_the_graphs_loops_and_branches_run_in_a_browser(in_browser, bundle_of, tmp_path):
    uses = routine(list("abcdefg"), 40, with_rooms=False)
    ask = ["recommend", "me", uses[-1][3]]
    calls = [ask, *uses, ask, ["setItem", "h", {"tags": "new"}], ask, ["reload"], ask, ["explain", "me", "a"]]
    empty, *_, listed, _ = assert_same_answers(in_browser, bundle_of("bare"), calls, tmp_path)
    assert empty["items"] == []
    assert "h" in scores(listed)
    assert in_browser(bundle_of("bare"), [["verify"]])[0]["rankings"] > 0


def test_an_open_dimension_takes_the_same_labels(remote, bundle_of, load):
    spec = load(bundle_of("no_log")).bundle.manifest["context"]
    values = [" Kitchen ", "CAFE\u0301", "room 101", "room 1010", 7, 7.0, "7.0", "007", 1000, -1, 1.5, True, "n/a", ""]
    values += ["\u0667", None, ["hall"], {"value": "hall"}, {"value": "hall", "confidence": 0}, "41.3,2.1", "a\nb"]
    cases = [{"sensed": {"room": value}, "places": [], "now_s": START_S} for value in values]
    wanted = [ContextReader(spec).read(case["sensed"], now_s=START_S) for case in cases]
    got = remote.node.readContexts(spec, cases)
    assert [(each["conditions"], each["ignored"]) for each in got] == [
        (each.conditions, list(each.ignored)) for each in wanted
    ]
    assert max(got[0]["conditions"]) >= 2**30
