"""Items that the device adds, changes and retires, and similar items, are as in Python."""

import pytest

from tests.phone.parity import assert_same_answers

CENTRE, SEAFRONT = [41.387, 2.17], [41.385, 2.196]
NEW = {
    "night-market": {"title": "Night market", "tags": ["Outdoor", "food", "FOOD", "lanterns"], "position": CENTRE},
    "\U0001f375": {"tags": ["lanterns", "\uff5a", "\U0001f375", *"abcdef"]},
    "__proto__ too": None,
}
SENSED = {"time": "2025-06-07T22:30:00+02:00"}


def listed(answer):
    return [each["item"] for each in answer["items"]]


def asking(items):
    options = [None, {"k": 300}, {"newOnly": True}, {"minNew": 4}, {"only": [*items, *NEW], "k": 30}]
    options += [{"tags": "lanterns"}, {"tags": ["outdoor", "food"]}, {"anyTags": ["lanterns", "moved", "sport"]}]
    return [
        *(["recommend", "me", SENSED, each] for each in [*options, {"exclude": "night-market", "exact": True}]),
        *(["recommend", "me", SENSED | {"position": CENTRE}, each] for each in (None, {"withinM": 600})),
        ["recommend", "someone else", SENSED],
        *(["similar", item] for item in [*items[:2], *NEW]),
        *(["explain", "me", item, SENSED | {"position": CENTRE}] for item in (items[1], "night-market")),
    ]


def changing(items):
    """Each step is followed by requests of every kind."""
    steps = [
        [["setItem", item, facts] for item, facts in NEW.items()],
        [["feedback", "me", item, SENSED] for item in [*items, "night-market", "met only", items[0]]],
        [
            ["setItem", items[0], {"title": "", "tags": [], "position": []}],
            ["setItem", items[1], {"title": "Moved", "tags": "moved", "position": CENTRE}],
            ["setItem", "night-market", {"position": SEAFRONT}],
            *(["retireItem", item] for item in [*items[2:], "\U0001f375", "met only"]),
        ],
        [["forget", "me"], ["reload"], ["setItem", items[2]], ["setItem", "\U0001f375", {"title": "Tea"}]],
    ]
    return [call for step in steps for call in [*step, *asking(items)]]


@pytest.mark.parametrize("name", ["sample", "odd", "usage", "paper", "no_log", "bare", "v1/aenn-default"])
def test_changes_in_node(in_node, bundle_of, load, name, tmp_path):
    items = [each.item for each in load(bundle_of(name)).recommend("me", k=8)] or list("stuvwxyz")
    assert_same_answers(in_node, bundle_of(name), changing(items), tmp_path)


def test_changes_outlive_the_page_and_being_forgotten(in_browser, bundle_of):
    bundle, ask = bundle_of("sample"), ["recommend", "you", SENSED, {"tags": "food", "k": 100}]
    (before,) = in_browser(bundle, [ask], "changed")
    calls = [["setItem", "night-market", NEW["night-market"]], ["retireItem", listed(before)[0]], ["forget", "you"]]
    in_browser(bundle, calls, "changed")
    (after,) = in_browser(bundle, [ask], "changed")
    assert set(listed(after)) == {*listed(before)[1:], "night-market"}
    added = after["items"][listed(after).index("night-market")]
    assert {fact: added[fact] for fact in ("title", "tags", "position")} == NEW["night-market"]


def test_an_item_that_the_bundle_retires_can_be_brought_back(in_node, bundle_of, load, tmp_path):
    bundle = load(bundle_of("odd")).bundle
    item = bundle.items[bundle.manifest["retired"][0]]
    ask = ["recommend", "me", {}, {"only": item}]
    calls = [ask, ["setItem", item], ask, ["retireItem", item], ask, ["setItem", item, {"title": "Open"}], ask]
    answers = assert_same_answers(in_node, bundle_of("odd"), calls, tmp_path)
    assert list(map(listed, answers[::2])) == [[], [item], [], [item]]


@pytest.mark.parametrize("name", ["sample", "usage", "no_log"])
def test_similar_items(in_node, bundle_of, load, name, tmp_path):
    items = list(load(bundle_of(name)).bundle.items)
    calls = [["similar", item, k] for item in (items[0], items[50], items[-1]) for k in (0, 3, 40)]
    answers = assert_same_answers(in_node, bundle_of(name), calls, tmp_path)
    assert [len(answer["items"]) for answer in answers[:2]] == [0, 3]
