"""The JavaScript client and the Python runtime answer the same calls alike."""

import json
import random

import pytest

import runtime
from runtime.context import ContextReader, Place
from runtime.diagnostics.verify import TOLERANCE
from tests.phone.bundles import ODD_IDS
from tests.programs import ROOT

BUNDLES = ["sample", "odd", "usage", "paper"]
REFERENCE = json.loads((ROOT / "tests/reference/context.json").read_text())
PYTHON_NAMES = {"newOnly": "new_only", "withinM": "within_m", "setPlace": "set_place", "removePlace": "remove_place"}
USER, CENTRE = "__proto__", [41.387, 2.17]


@pytest.fixture(params=["in_node", "in_chromium"])
def in_javascript(request):
    return request.getfixturevalue(request.param)


def python_answer(recommender, method, *values):
    values, options = (values[:2], dict(*values[2:])) if method == "recommend" else (values, {})
    keywords = {PYTHON_NAMES.get(name, name): value for name, value in options.items()}
    try:
        return getattr(recommender, PYTHON_NAMES.get(method, method))(*values, **keywords)
    except runtime.InputError as error:
        return error


def assert_same_ranking(got, wanted, recommender, call):
    assert (got["context"], set(got["ignored"])) == (wanted.context, set(wanted.ignored))
    assert [each["score"] for each in got["items"]] == pytest.approx([each.score for each in wanted], abs=TOLERANCE)
    assert len({each["item"] for each in got["items"]}) == len(wanted)
    allowed = {each.item: each for each in wanted}
    if any(each["item"] not in allowed for each in got["items"]):  # a tie for the last places
        everything = dict(*call[3:]) | {"k": 10**6, "exact": True}
        allowed = {each.item: each for each in python_answer(recommender, *call[:3], everything)}
    for each in got["items"]:
        _, score, title = allowed[each["item"]]
        assert (each["score"], each["title"]) == (pytest.approx(score, abs=TOLERANCE), title)


def assert_same_answers(in_javascript, bundle, calls, tmp_path):
    answers = in_javascript(bundle, calls)
    with runtime.load(bundle, tmp_path / "profiles.sqlite") as recommender:
        for call, got in zip(calls, answers, strict=True):
            print(str(call)[:500])  # pytest shows the last one when it fails
            wanted = python_answer(recommender, *call)
            if isinstance(wanted, runtime.InputError):
                assert got["error"] == "InputError"
            elif call[0] == "recommend":
                assert_same_ranking(got, wanted, recommender, call)
            else:
                assert got == (wanted and pytest.approx(wanted, abs=TOLERANCE))
    return answers


def a_life(bundle):
    """Requests of every kind, for a newcomer, as feedback comes in, and after being forgotten."""
    with runtime.load(bundle) as recommender:
        items, reader, manifest = (
            list(recommender.bundle.items),
            recommender.bundle.context,
            recommender.bundle.manifest,
        )
    rng = random.Random(0)
    favourites = [*rng.sample(items[:60], 8), *ODD_IDS, "not in the catalogue"]
    ratings = [None, 1, 3.5, 5] if manifest["scale"] else [None, None, 0, 2]

    def requests():
        options = [
            *({}, {"k": 0}, {"k": 1}, {"k": 30}, {"k": 200}, {"exact": True}, {"newOnly": True}),
            {"exclude": favourites[::2]},
            {"exclude": favourites[0], "newOnly": True, "exact": True},
            {"only": favourites},
            {"only": items[5:], "exclude": favourites[:2]},
            {"only": []},
            *({"tags": tags} for tags in ("Indoor", ["food", "takeaway"], "shelf-1", "__proto__")),
            {"withinM": 900},
        ]
        calls = [["recommend", USER, reader.example(rng, rng.random() < 0.7), each] for each in options]
        calls.append(["recommend", USER, {"position": CENTRE}, {"withinM": 1200, "tags": "outdoor"}])
        return [*calls, ["recommend", "someone else", None], ["predict", USER, favourites, reader.example(rng, True)]]

    def feedback(count):
        choices = ((rng.choice(favourites), reader.example(rng, True), rng.choice(ratings)) for _ in range(count))
        return [["feedback", USER, *choice] for choice in choices]

    return [*requests(), *feedback(1), *requests(), *feedback(25), *requests(), ["forget", USER], *requests()]


@pytest.mark.parametrize("name", BUNDLES)
def test_requests_feedback_and_forgetting(in_javascript, bundle_of, name, tmp_path):
    assert_same_answers(in_javascript, bundle_of(name), a_life(bundle_of(name)), tmp_path)


@pytest.mark.parametrize("name", BUNDLES)
def test_the_bundles_reference_vectors(in_javascript, bundle_of, name):
    (path,) = bundle_of(name).glob("reference-*.json")
    counts = {kind: len(cases) for kind, cases in json.loads(path.read_text()).items()}
    assert in_javascript(bundle_of(name), [["verify"]]) == [counts]


def test_personal_places(in_javascript, bundle_of, tmp_path):
    ask = ["recommend", 7_000, {"position": CENTRE}]
    home, work = ["setPlace", "7000", "Home", *CENTRE], ["setPlace", 7_000, "work", *CENTRE, 50]
    calls = [ask, home, ask, work, ask, ["removePlace", 7_000, "WORK"], ask, ["forget", 7_000], ask]
    answers = assert_same_answers(in_javascript, bundle_of("sample"), calls, tmp_path)
    assert [answer["context"]["place"] for answer in answers[::2]] == ["centre", "home", "work", "home", "centre"]


def test_names_that_objects_inherit(in_javascript, bundle_of):
    sensed = {"__proto__": "constructor"}
    calls = [
        ["feedback", USER, "__proto__", sensed, 5],
        ["recommend", USER, sensed, {"only": ODD_IDS}],
        ["stored", USER],
    ]
    _, result, stored = in_javascript(bundle_of("odd"), calls)
    assert result["context"] == sensed
    assert sorted(each["item"] for each in result["items"]) == sorted(ODD_IDS)
    assert [(event["item"], event["conditions"]) for event in stored["events"]] == [("__proto__", sensed)]


def test_new_only_reaches_past_the_events_in_the_state(in_node, bundle_of):
    window = json.loads((bundle_of("sample") / "manifest.json").read_text())["state_events"]
    calls = [["feedback", USER, "amber-park"], *[["feedback", USER, "cedar-park"]] * window]
    only = ["amber-park", "cedar-park", "olive-park"]
    result = in_node(bundle_of("sample"), [*calls, ["recommend", USER, {}, {"only": only, "newOnly": True}]])[-1]
    assert [each["item"] for each in result["items"]] == ["olive-park"]


def test_bad_arguments_are_refused_and_store_nothing(in_node, bundle_of, tmp_path):
    calls = [
        *(["recommend", user, {}] for user in (None, 1.5, True, ["a"], "x" * 1025, "\ud800")),
        *(["recommend", USER, sensed] for sensed in ({"wether": 0}, {"__proto__": 0}, [], {"weather": "x" * 1025})),
        *(["recommend", USER, {}, {"k": k}] for k in (-1, 2.5, "3", None)),
        *(["recommend", USER, {}, options] for options in ({"withinM": -1}, {"only": [None]}, {"tags": ["a"] * 257})),
        *(["feedback", USER, "amber-park", {}, rating] for rating in (0, 5.5, "5", True)),
        ["feedback", USER, None],
        ["predict", USER, [1.5]],
        ["setPlace", USER, "home", 91, 0],
    ]
    answers = assert_same_answers(in_node, bundle_of("sample"), calls, tmp_path)
    assert {answer["error"] for answer in answers} == {"InputError"}
    misspelt = ["recommend", USER, {}, {"new_only": True}]
    *_, refusal, stored = in_node(bundle_of("sample"), [*calls, misspelt, ["stored", USER]])
    assert "newOnly" in refusal["message"]
    assert stored == {"events": [], "places": []}


def test_the_context_reference(remote):
    answers = remote.node.readContexts(REFERENCE["spec"], REFERENCE["cases"])
    for case, got in zip(REFERENCE["cases"], answers, strict=True):
        assert (got["conditions"], sorted(got["ignored"])) == (case["conditions"], sorted(case["ignored"])), case["why"]


def test_readings_under_the_wrong_names_and_in_odd_forms(remote):
    rng, reader = random.Random(0), ContextReader(REFERENCE["spec"])
    values = [value for case in REFERENCE["cases"] for value in case["sensed"].values()]
    values += ["0x3D", "6.1e1", "+61", "Infinity", "1_0", "-0", -0.0, "hail", "room 12345", "N/A", [], {}, [[0]], True]
    values += [label for dimension in REFERENCE["spec"]["dimensions"] for label in dimension["labels"]]
    extras = [{"time": 1_749_999_000}, {"accuracy_m": 500}, {"accuracy_m": "far"}, {"confidence": 0.2}, {"unit": "F"}]

    def reading():
        value = rng.choice(values)
        return {"value": value, **rng.choice(extras)} if rng.random() < 0.3 else value

    places = [{"name": "home", "latitude": 10, "longitude": 20, "radius_m": 100}]
    requests = [{name: reading() for name in rng.sample(sorted(reader.names), 4)} for _ in range(3_000)]
    cases = [{"sensed": sensed, "places": places, "now_s": 1_750_000_000} for sensed in requests]
    for sensed, got in zip(requests, remote.node.readContexts(REFERENCE["spec"], cases), strict=True):
        wanted = reader.read(sensed, [Place(**places[0])], now_s=1_750_000_000)
        assert got["conditions"] == wanted.conditions, sensed
        assert (set(got["ignored"]), got["unseen"]) == (set(wanted.ignored), wanted.unseen), sensed
