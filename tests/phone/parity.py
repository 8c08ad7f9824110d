"""Making the same calls in JavaScript and in Python, and comparing the answers."""

import json
import re
from unittest import mock

import pytest

import runtime
from runtime.diagnostics.verify import TOLERANCE
from tests.phone.driving import NOW_S

GENERATED_ID = re.compile(r"e[0-7][0-9a-f]{15}")
OPTIONS_AT = {"recommend": 2, "setItem": 1}  # the place of the argument that holds Python's keywords


def python_name(name):
    return re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name)


def without_generated_ids(events):
    return [event | {"id": GENERATED_ID.sub("generated", event["id"])} for event in events]


def python_answer(recommender, method, *values):
    place = OPTIONS_AT.get(method, len(values))
    values, options = values[:place], next(filter(None, values[place:]), {})
    keywords = {python_name(name): value for name, value in options.items()}
    try:
        return getattr(recommender, python_name(method))(*values, **keywords)
    except runtime.InputError as error:
        return error


def assert_same_ranking(got, wanted, recommender, call):
    assert (got["context"], set(map(python_name, got["ignored"]))) == (wanted.context, set(wanted.ignored))
    assert [each["score"] for each in got["items"]] == pytest.approx([each.score for each in wanted], abs=TOLERANCE)
    assert len({each["item"] for each in got["items"]}) == len(wanted)
    allowed = {each.item: each for each in wanted}
    if any(each["item"] not in allowed for each in got["items"]):  # a tie for the last places
        allowed = {each.item: each for each in python_answer(recommender, *_for_every_item(*call))} | allowed
    for each in got["items"]:
        same = allowed[each["item"]]
        assert (each["score"], each["title"]) == (pytest.approx(same.score, abs=TOLERANCE), same.title)
        assert (each["tags"], each["position"]) == (list(same.tags), same.position and list(same.position))
        assert each["distanceM"] == pytest.approx(same.distance_m, abs=1e-3)
    chances = [each.probability and pytest.approx(each.probability, rel=5 * TOLERANCE) for each in wanted]
    assert [each["probability"] for each in got["items"]] == chances


def _for_every_item(method, subject, *values):
    if method == "similar":
        return method, subject, 10**6
    sensed, options = [*values, None, None][:2]
    return method, subject, sensed, (options or {}) | {"k": 10**6, "exact": True}


def assert_same_explanation(got, wanted):
    """Effects that nearly tie may swap places, so each list is compared whatever its order, and then its order."""
    assert (got["item"], got["score"]) == (wanted.item, pytest.approx(wanted.score, abs=TOLERANCE))
    for part in ("conditions", "events", "reasons"):
        entries = [each._asdict() for each in getattr(wanted, part)]
        assert sorted(map(_effect_last, got[part])) == [
            (words, pytest.approx(effect, abs=TOLERANCE)) for words, effect in sorted(map(_effect_last, entries))
        ]
        sizes = [abs(each["effect"]) for each in entries]
        assert [abs(each["effect"]) for each in got[part]] == pytest.approx(sizes, abs=TOLERANCE)


def _effect_last(entry):
    words = {name: float(value) if type(value) is int else value for name, value in entry.items() if name != "effect"}
    return json.dumps(words, sort_keys=True), entry["effect"]


def assert_same_answers(in_javascript, bundle, calls, tmp_path):
    answers = in_javascript(bundle, calls)
    with runtime.load(bundle, tmp_path / "profiles.sqlite") as recommender, mock.patch("time.time") as clock:
        clock.return_value = NOW_S
        for call, got in zip(calls, answers, strict=True):
            print(str(call)[:500])  # pytest shows the last one when it fails
            if call[0] == "setClock":
                clock.return_value = call[1]
                continue
            if call[0] == "reload":  # Python goes on, so that a fresh start is compared with a running one
                continue
            wanted = python_answer(recommender, *call)
            if isinstance(wanted, runtime.InputError):
                assert got["error"] == "InputError"
            elif call[0] in ("recommend", "similar"):
                assert_same_ranking(got, wanted, recommender, call)
            elif call[0] == "explain":
                assert_same_explanation(got, wanted)
            elif call[0] == "predict":
                assert got == pytest.approx(wanted, abs=TOLERANCE)
            elif call[0] == "history":
                assert without_generated_ids(got) == without_generated_ids(wanted)
            elif call[0] == "feedback":
                assert GENERATED_ID.sub("generated", got) == GENERATED_ID.sub("generated", wanted)
            else:
                assert got == wanted
    return answers
