"""The JavaScript client and the Python runtime answer the same calls alike."""

import json
import random

import pytest

import runtime
from runtime.context import ContextReader, Place
from runtime.context.clock import find_zone, zone_offset_s
from runtime.personal.events_json import time_as_text
from tests.phone.bundles import ODD_IDS
from tests.phone.parity import assert_same_answers
from tests.programs import ROOT

BUNDLES = ["sample", "odd", "usage", "paper", "no_log", "v1/aenn-default", "v1/caw-neumf-paper"]
REFERENCE = json.loads((ROOT / "tests/reference/context.json").read_text())
USER, CENTRE = "__proto__", [41.387, 2.17]


def a_life(bundle, profiles):
    """Requests of every kind, for a newcomer, as feedback comes in, and after being forgotten."""
    with runtime.load(bundle, profiles) as recommender:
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
            *({}, None, {"k": 0}, {"k": 1}, {"k": 30}, {"k": 200}, {"exact": True}, {"newOnly": True}),
            {"exclude": favourites[::2]},
            {"exclude": favourites[0], "newOnly": True, "exact": True},
            {"only": favourites},
            {"only": items[5:], "exclude": favourites[:2]},
            {"only": []},
            *({"tags": tags} for tags in ("Indoor", ["food", "takeaway"], "shelf-1", "__proto__")),
            *({"anyTags": tags} for tags in (["Nightlife", "sport", "shelf-2"], ["food", "none"], "none", [])),
            {"anyTags": ["food", "culture"], "tags": "indoor", "minNew": 9},
            *({"minNew": count, "k": 5} for count in (2, 99)),
            {"withinM": 900},
        ]
        calls = [["recommend", USER, reader.example(rng, rng.random() < 0.7), each] for each in options]
        calls.append(["recommend", USER, {"position": CENTRE}, {"withinM": 1200, "tags": "outdoor"}])
        return [*calls, ["recommend", "someone else", None], ["predict", USER, favourites, reader.example(rng, True)]]

    def feedback(count):
        choices = ((rng.choice(favourites), reader.example(rng, True), rng.choice(ratings)) for _ in range(count))
        return [["feedback", USER, *choice] for choice in choices]

    return [*requests(), *feedback(1), *requests(), *feedback(25), *requests(), ["forget", USER], *requests()]


def assert_same_life(in_javascript, bundle, tmp_path):
    """The same requests, feedback and forgetting, and then the bundle's own reference vectors."""
    (path,) = bundle.glob("reference-*.json")
    counts = {kind: len(cases) for kind, cases in json.loads(path.read_text()).items()}
    assert_same_answers(in_javascript, bundle, a_life(bundle, tmp_path / "unused.sqlite"), tmp_path)
    assert in_javascript(bundle, [["verify"]]) == [counts]


@pytest.mark.parametrize("name", BUNDLES)
def test_a_life_in_node(in_node, bundle_of, name, tmp_path):
    assert_same_life(in_node, bundle_of(name), tmp_path)


@pytest.mark.parametrize("name", ["sample", "odd", "no_log"])
def test_a_life_in_a_browser(in_browser, bundle_of, name, tmp_path):
    assert_same_life(in_browser, bundle_of(name), tmp_path)


def test_personal_places(in_browser, bundle_of, tmp_path):
    ask = ["recommend", 7_000, {"position": CENTRE}]
    home, work = ["setPlace", "7000", "Home", *CENTRE], ["setPlace", 7_000, "work", *CENTRE, 50]
    calls = [ask, home, ask, work, ask, ["removePlace", 7_000, "WORK"], ask, ["forget", 7_000], ask]
    answers = assert_same_answers(in_browser, bundle_of("sample"), calls, tmp_path)
    assert [answer["context"]["place"] for answer in answers[::2]] == ["centre", "home", "work", "home", "centre"]


def test_names_that_objects_inherit(in_browser, bundle_of):
    sensed = {"__proto__": "constructor"}
    calls = [
        ["feedback", USER, "__proto__", sensed, 5],
        ["recommend", USER, sensed, {"only": ODD_IDS}],
        ["stored", USER],
    ]
    _, result, stored = in_browser(bundle_of("odd"), calls)
    assert result["context"] == sensed
    assert sorted(each["item"] for each in result["items"]) == sorted(ODD_IDS)
    assert [(event["item"], event["labels"]) for event in stored["events"]] == [("__proto__", sensed)]


def test_new_only_reaches_past_the_events_in_the_state(in_node, bundle_of):
    window = json.loads((bundle_of("sample") / "manifest.json").read_text())["state_events"]
    events = [
        {"id": order, "item": "cedar-park" if order else "amber-park", "order": order} for order in range(window + 1)
    ]
    calls = [["addHistory", USER, events]]
    only = ["amber-park", "cedar-park", "olive-park"]
    result = in_node(bundle_of("sample"), [*calls, ["recommend", USER, {}, {"only": only, "newOnly": True}]])[-1]
    assert [each["item"] for each in result["items"]] == ["olive-park"]


def test_bad_arguments_are_refused_and_store_nothing(in_node, bundle_of, tmp_path):
    calls = [
        *(["recommend", user, {}] for user in (None, 1.5, True, ["a"], "x" * 1025, "\ud800")),
        *(["recommend", USER, sensed] for sensed in ({"wether": 0}, {"__proto__": 0}, [], {"weather": "x" * 1025})),
        *(["recommend", USER, {}, {"k": k}] for k in (-1, 2.5, "3", None)),
        *(["recommend", USER, {}, options] for options in ({"minNew": -1}, {"minNew": "2"}, {"anyTags": [None]})),
        *(["similar", *values] for values in ([None], ["never met"], ["amber-park", -1])),
        *(["setItem", "new", {"position": each}] for each in ([91, 0], [1], [1, 2, 3], "1,2", {"latitude": 1})),
        *(["setItem", None], ["setItem", "new", {"title": 1.5}], ["setItem", "new", {"tags": ["a"] * 257}]),
        ["retireItem", None],
        *(["recommend", USER, {}, options] for options in ({"withinM": -1}, {"only": [None]}, {"tags": ["a"] * 257})),
        *(["feedback", USER, "amber-park", {}, rating] for rating in (0, 5.5, "5", True)),
        ["feedback", USER, None],
        *(["feedback", USER, "amber-park", {}, 5, event_id] for event_id in ("", " ", 1.5)),
        *(["undo", USER, event_id] for event_id in ("", None)),
        *(["skip", USER, items] for items in (["amber-park", None], list(range(1025)))),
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


CLOCK_RULE = next(
    each["rule"] for each in REFERENCE["spec"]["dimensions"] if each.get("rule", {}).get("of") == "minute"
)
CLOCKED = {"name": "part", "labels": sorted(set(CLOCK_RULE["outputs"])), "rule": CLOCK_RULE | {"source": "when"}}
LABELLED = {"name": "Time", "labels": ["Weekday", "Weekend"]}


@pytest.mark.parametrize("dimensions", [[], [CLOCKED], [LABELLED], [LABELLED, CLOCKED]])
def test_time_is_every_bundles_clock(remote, dimensions):
    spec, now_s = {"dimensions": dimensions, "left_out": [], "timezone": "Asia/Kolkata"}, 1_750_000_000
    reader = ContextReader(spec)
    values = ["2025-06-07T22:30:00.25-07:00", "2025-06-07T08:00Z", "2025-06-07 13:00", 1_700_000_000_123, "weekend"]
    values += ["holiday", 5, None, {"value": 1_749_000_000}, {"value": 1_749_000_000, "confidence": 0}]
    requests = [{"time": value} for value in values]
    if CLOCKED in dimensions:
        requests += [each | {"when": value} for each in [{}, *requests] for value in values]
    cases = [{"sensed": sensed, "places": [], "now_s": now_s} for sensed in requests]
    for sensed, got in zip(requests, remote.node.readContexts(spec, cases), strict=True):
        wanted = reader.read(sensed, now_s=now_s)
        assert (got["conditions"], set(got["ignored"])) == (wanted.conditions, set(wanted.ignored)), sensed
        clock = (wanted.time_s, wanted.offset_s) if wanted.time_s else (now_s, 19_800)
        assert got["time"] == time_as_text(*clock), sensed


@pytest.mark.parametrize(
    "name", ["UTC", "America/St_Johns", "Europe/Madrid", "Pacific/Kiritimati", "Pacific/Pago_Pago"]
)
def test_a_named_zones_offset_through_a_year(remote, name):
    instants = [1_735_689_600 + 26_999.5 * step for step in range(1_200)]
    assert remote.node.zoneOffsets(name, instants) == [zone_offset_s(each, find_zone(name)) for each in instants]
