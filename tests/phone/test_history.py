"""Events mean the same in JavaScript and in Python, and travel between them."""

import json
import random

import pytest

from tests.phone.driving import VERSION_1
from tests.phone.parity import assert_same_answers

FIVE_STARS = {"low": 1, "high": 5, "liked_from": 4}
TEN_POINTS = {"low": 1, "high": 10, "liked_from": 7}
THUMBS = {"low": 0, "high": 1, "liked_from": 1}
NOON = "2025-06-07T12:00:00+02:00"
STORED = json.loads((VERSION_1 / "indexed-db.json").read_text())
OLD_BUNDLE = VERSION_1 / "aenn-default/aenn-int8"


def listed(answer):
    return [each["item"] for each in answer["items"]]


def saying_no(items, places, ratings):
    """Likes, dislikes, skips and undos on the items near the top, by a clock that is sometimes set back."""
    rng, time_s, calls = random.Random(0), 1_750_000_000, []
    for number in range(120):
        time_s = round(time_s + rng.choice([0, 0, 0.000_25, 90, 2_400, -5_000]), 6)
        sensed = {"time": time_s} | rng.choice([{}, *({"place": place} for place in places)])
        options = [None, {"k": 3}, {"k": 200}, {"only": items[:6]}, {"only": items[:6], "exclude": items[0], "k": 4}]
        change = rng.choices(
            [
                ["feedback", "me", rng.choice(items), sensed, rng.choice(ratings), f"tap {rng.randrange(number + 9)}"],
                ["skip", "me", rng.choices(items, k=3), sensed],
                ["undo", "me", f"tap {rng.randrange(number + 9)}"],
            ],
            [5, 3, 1],
        )
        calls += [*change, ["recommend", "me", sensed, rng.choice([*options, {"newOnly": True, "k": 200}])]]
    return [*calls, ["history", "me"]]


@pytest.mark.parametrize(("name", "ratings"), [("sample", [None, 1, 1, 2, 5]), ("usage", [None, 0, 1])])
def test_dislikes_skips_and_undos(in_node, bundle_of, load, tmp_path, name, ratings):
    items = [each.item for each in load(bundle_of(name)).recommend("me", k=12)]
    calls = saying_no(items, ["home", "WORK", "centre"], ratings)
    assert_same_answers(in_node, bundle_of(name), calls, tmp_path)


def test_a_dislike_stands_and_a_skip_fades(in_node, bundle_of):
    sunny, rainy = ({"time": NOON, "weather": weather} for weather in ("clear", "rain"))
    later = rainy | {"time": "2025-06-14T12:00:00+02:00"}
    (at_first,) = in_node(bundle_of("sample"), [["recommend", "me", rainy]])
    top, score = at_first["items"][0]["item"], at_first["items"][0]["score"]
    calls = [
        *(["skip", "me", top, rainy], ["recommend", "me", rainy], ["recommend", "me", later]),
        ["feedback", "me", top, rainy, 1, "no"],
        ["addHistory", "me", [{"id": n, "time": later["time"], "item": "elsewhere"} for n in range(2_100)]],
        *(["recommend", "me", later], ["recommend", "me", sunny, {"only": top}], ["recommend", "me", {}]),
        *(["undo", "me", "no"], ["recommend", "me", later]),
    ]
    _, skipped, faded, _, _, disliked, elsewhere, anywhere, _, undone = in_node(bundle_of("sample"), calls)
    assert sorted(listed(skipped)) == sorted(listed(at_first))
    assert skipped["items"][listed(skipped).index(top)]["score"] == pytest.approx(score - 2)
    assert faded == at_first
    assert top in listed(undone)
    assert top not in listed(disliked) + listed(anywhere)
    assert listed(elsewhere) == [top]


@pytest.mark.parametrize("name", ["sample", "usage"])
def test_events_of_other_scales_and_spellings(in_node, bundle_of, load, tmp_path, name):
    items = [each.item for each in load(bundle_of(name)).recommend("me", k=20)]
    rated = [(TEN_POINTS, each) for each in (1, 2, 6.5, 7, 9, 10)] + [(THUMBS, 0), (THUMBS, 1), (FIVE_STARS, 3)]
    rated += [({"low": -2, "high": 2, "liked_from": -2}, each) for each in (-2, 0)]
    events = [{"rating": rating, "scale": scale, "time": NOON} for scale, rating in rated]
    events += [
        {"time": time} for time in ("2025-06-07 10:00Z", "2025-06-07T10:00:00.5+00:00", "1969-07-20T20:17:40.25Z")
    ]
    events += [
        {"kind": "log", "uses": 7, "order": 1, "labels": {"place": "home", "gone": 5, "empty": ""}},
        {"kind": "log", "rating": 1, "scale": FIVE_STARS, "uses": 0.5, "order": 2},
        {"kind": "feedback", "uses": 1, "order": 1_749_290_400_000_000, "time": NOON, "scale": THUMBS, "note": None},
    ]
    events = [{"id": f"copy {-number}", "item": items[number]} | event for number, event in enumerate(events)]
    asking = [["recommend", "me", {"time": NOON}, {"only": items, "k": 20}], ["history", "me"]]
    calls = [["addHistory", "me", events[5:] + events[5:]], ["addHistory", "me", events], *asking]
    assert assert_same_answers(in_node, bundle_of(name), calls, tmp_path)[:2] == [len(events) - 5, 5]


def test_one_bad_event_refuses_them_all(in_node, bundle_of, tmp_path):
    good = {"id": "good", "item": "amber-cafe"}
    faults = [{"id": None}, {"id": " "}, {"item": None}, {"conditions": {}}, {"kind": "like"}, {"uses": -1}]
    faults += [{"time": time} for time in ("2025-06-07T22:30", "2025-02-30T10:00Z", "soon", 1_750_000_000)]
    faults += [{"rating": 5}, {"rating": 6, "scale": FIVE_STARS}, {"rating": 1, "scale": {"low": 1, "high": 5}}]
    faults += [
        {"kind": "skip", "rating": 1, "scale": FIVE_STARS},
        {"order": 1.5},
        {"labels": {"a": []}},
        {"labels": []},
    ]
    lists = [None, "text", [good, None], *([good, good | {"id": "bad"} | fault] for fault in faults)]
    calls = [*(["addHistory", "me", events] for events in lists), ["history", "me"]]
    *refusals, history = assert_same_answers(in_node, bundle_of("sample"), calls, tmp_path)
    assert ({refusal["error"] for refusal in refusals}, history) == ({"InputError"}, [])


def test_a_server_hands_a_phone_one_user_and_takes_the_new_events_back(in_browser, bundle_of, load):
    bundle, server, sensed = bundle_of("sample"), load(bundle_of("sample")), {"time": NOON, "weather": "rain"}
    mistake = server.feedback("1", "olive-park", sensed, 1)
    handed = server.history("1")
    assert {event.get("kind") for event in handed} == {"log", None}
    known = [each.item for each in server.recommend("1", sensed)]

    ask = ["recommend", "1", sensed]
    calls = [ask, ["addHistory", "1", handed], ask, ["history", "1"]]
    stranger, added, recognised, copied = in_browser(bundle, calls, "travelling")
    assert (added, copied) == (len(handed), handed)
    assert listed(stranger) != listed(recognised) == known

    calls = [["feedback", "1", known[0], sensed, 1], ["skip", "1", known[1:3], sensed], ["undo", "1", mistake]]
    calls += [["put", "1", handed[-1:]], ["stored", "1"], ["addHistory", "1", handed], ask, ["history", "1"]]
    disliked, *_, added_again, on_phone, returned = in_browser(bundle, calls, "travelling")
    assert added_again == 0
    assert [event["id"] for event in returned if event["id"] in (disliked, mistake)] == [disliked]

    server.undo("1", mistake)
    assert [server.add_history("1", returned) for _ in range(2)] == [3, 0]
    assert server.history("1") == returned
    assert [each.item for each in server.recommend("1", sensed)] == listed(on_phone)


def test_the_indexed_db_of_version_1_opens_whole(blank_page, in_browser, bundle_of):
    reading = [["history", "ana"], ["history", "bo"], ["stored", "ana"], ["recommend", "ana", {"weather": "sunny"}]]
    for name in ("old", "its copy"):
        blank_page.browser.makeDatabase(name, STORED["database"])
    ana, bo, stored, answer = in_browser(OLD_BUNDLE, reading, "old")

    old = [event for _, event in STORED["database"]["stores"]["events"]]
    assert [(each["item"], each["labels"], each["rating"]) for each in ana + bo] == [
        (each["item"], each["conditions"], each["rating"]) for each in old
    ]
    assert [each["time"] for each in (ana[0], bo[1])] == ["2025-06-02T08:00:00.250000Z", None]
    assert all(each["scale"] == (each["rating"] and FIVE_STARS) for each in ana + bo)
    assert stored["places"] == STORED["database"]["stores"]["places"][0][1]
    assert {each["item"]: each["score"] for each in answer["items"]} == pytest.approx(STORED["answer"], abs=2e-3)

    # The IDs follow from the events. Every user's scale was fixed by the first load, whatever bundle comes next.
    in_browser(OLD_BUNDLE, [], "its copy")
    assert in_browser(bundle_of("usage"), reading[:2], "its copy") == [ana, bo]
