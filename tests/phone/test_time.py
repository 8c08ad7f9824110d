"""The client ranks in time, and explains, as Python does."""

import json
import random

import pytest

from tests.phone.driving import NOW_S
from tests.phone.parity import assert_same_answers

DAY_S = 86_400
CENTRE = [41.387, 2.17]
STRANGERS = ["\U0001f375", "\uff5a", "new", "New"]  # UTF-16 sorts the first two the other way round
TIMED = ["sample", "usage", "no_log"]


def scores(answer):
    return {each["item"]: each["score"] for each in answer["items"]}


def habits(items):
    """Two weeks of a round that is repeated each morning, with other things between, in changing zones."""
    rng, calls = random.Random(0), []
    for day in range(1, 15):
        for minute, item in enumerate([*items[:3], rng.choice(items[3:] + STRANGERS)]):
            time = f"2025-06-{day:02}T08:{minute * 9:02}:00{rng.choice(['+02:00', '+02:00', '-09:30'])}"
            calls.append(["feedback", "me", item, {"time": time}, rng.choice([None, 5])])
    return calls


@pytest.fixture
def items(bundle_of, load, name):
    return [each.item for each in load(bundle_of(name)).recommend("someone else", k=9)]


@pytest.mark.parametrize("name", TIMED)
def test_a_list_after_each_event(in_node, bundle_of, items, name, tmp_path):
    calls = [each for call in habits(items) for each in (["recommend", "me", call[3]], call)]
    assert_same_answers(in_node, bundle_of(name), calls, tmp_path)


@pytest.mark.parametrize("name", TIMED)
def test_absence_and_wrong_clocks(in_node, bundle_of, items, name, tmp_path):
    longest_s = int(json.loads((bundle_of(name) / "manifest.json").read_text())["longest_pause_s"])
    pauses_s = [-400 * DAY_S, -3_601, longest_s + 1, 900 * DAY_S, -3_600, 0, 70, 119, longest_s]
    ask, by_device = ["recommend", "me", {}, {"only": items}], []
    for time_s in [*(NOW_S + pause_s for pause_s in pauses_s), 0]:
        by_device += [["setClock", time_s], ask]
    by_reading = [["recommend", "me", {"time": NOW_S + pause_s}] for pause_s in pauses_s]
    undated = [["feedback", "me", items[1]], ask, ["setClock", NOW_S], ask, ["feedback", "me", items[2]], ask]
    calls = [*habits(items), ["feedback", "me", items[0]], *by_reading, *by_device, *undated]
    answers = assert_same_answers(in_node, bundle_of(name), calls, tmp_path)
    *out_of_time, set_back, _, soon, same_minute, _, unset = [
        scores(answer) for call, answer in zip(calls, answers, strict=True) if call is ask
    ][:10]
    assert all(each == unset for each in out_of_time)
    assert set_back != unset != soon == same_minute


@pytest.mark.parametrize("name", [*TIMED, "odd", "paper", "v1/aenn-default"])
def test_items_that_the_bundle_lacks(in_node, bundle_of, items, name, tmp_path):
    options = [{"k": 200}, {"only": [*STRANGERS, "never met"]}, {"exclude": STRANGERS[0]}, {"newOnly": True}]
    asking = [["recommend", "me", {}, each] for each in [*options, {"tags": "shelf-1"}, {"k": 10**5, "exact": True}]]
    uses = [["feedback", "me", item] for item in [*STRANGERS, items[0], *STRANGERS[:2]]]
    lowest = 0 if name in ("usage", "no_log") else 1
    refusals = [["skip", "me", STRANGERS[1]], ["feedback", "me", STRANGERS[2], {}, lowest]]
    calls = [*uses, *asking, *refusals, *asking[:4]]
    among_strangers = assert_same_answers(in_node, bundle_of(name), calls, tmp_path)[len(uses) + 1]
    assert set(scores(among_strangers)) == (set() if name in ("paper", "v1/aenn-default") else set(STRANGERS))
    assert "only" in among_strangers["ignored"]


@pytest.mark.parametrize("name", ["sample"])
def test_a_sensed_position(in_node, bundle_of, items, name, tmp_path):
    positions = [CENTRE, [41.39, 2.172], [-33.9, 151.2], {"value": CENTRE, "accuracy_m": 50_000}]
    asking = [["recommend", "me", {"position": each, "place": "centre"}, {"only": items}] for each in positions]
    calls = [*asking, *habits(items)[:9], *asking, *(call[:3] for call in asking)]
    here, nearby, *_ = assert_same_answers(in_node, bundle_of(name), calls, tmp_path)
    assert scores(here) != scores(nearby)


@pytest.mark.parametrize("name", ["sample", "paper", "v1/aenn-default"])
def test_explanations(in_node, bundle_of, items, name, tmp_path):
    morning = {"time": "2025-06-15T08:05:00+02:00", "position": CENTRE}
    morning |= {"place": "home"} if name == "paper" else {"weather": "rain"}
    asking = [["explain", "me", item, morning] for item in [*items, STRANGERS[0], "never met"]]
    uses = habits(items[:5])[-24:]
    today = [["feedback", "me", item, morning] for item in (STRANGERS[0], items[0])]
    refusals = [["skip", "me", items[1], morning], ["feedback", "me", items[2], morning, 1]]
    calls = [asking[0], *uses[:3], *asking[2:4], *uses[3:], *today, *asking, *refusals, *asking[1:3]]
    calls += [["explain", "me", items[0]], ["explain", "me", None]]
    answers = assert_same_answers(in_node, bundle_of(name), calls, tmp_path)
    kinds = {reason["kind"] for each in answers if isinstance(each, dict) for reason in each.get("reasons", ())}
    assert kinds >= {"skip", "dislike", *(["habit", "sequence", "near", "condition"] if name == "sample" else [])}


@pytest.mark.parametrize("name", ["usage"])
def test_no_reason_calls_a_dislike_a_use(in_node, bundle_of, items, name, tmp_path):
    morning = {"time": "2025-06-15T08:05:00+02:00"}
    today = [(items[0], 0), (items[0], None), (items[1], 0)]
    calls = [*habits(items[:5]), *(["feedback", "me", item, morning, rating] for item, rating in today)]
    calls += [["explain", "me", item, morning] for item in (items[0], items[2])]
    *_, used_again, after_a_dislike = assert_same_answers(in_node, bundle_of(name), calls, tmp_path)
    assert "You have used it 15 times" in [reason["text"] for reason in used_again["reasons"]]
    assert "sequence" not in [reason["kind"] for reason in after_a_dislike["reasons"]]
