"""An application made by cars-init learns on the device, and all ways of asking it agree."""

from datetime import UTC, datetime, timedelta
from itertools import islice

import numpy as np
import pytest

import runtime
from benchmarks import simulated_home as home
from runtime.graphs import Graph
from tests.bundles import ids
from trainer.recipes.no_log.learning import STATE_EVENTS, TURN_EVENTS

START = datetime(2025, 3, 3, tzinfo=UTC)


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return home.application(tmp_path_factory.mktemp("no-log"))


def scores(rec, sensed, user="ana"):
    return {entry.item: entry.score for entry in rec.recommend(user, sensed, k=100)}


def after(minutes, **readings):
    return {"time": START + timedelta(minutes=minutes), **readings}


def switches(count, seed=0):
    """Among eight programs of unequal use, and never to the present one."""
    rng, shares, item = np.random.default_rng(seed), 1 / np.arange(1, 9), None
    for minute in range(count):
        others = shares * (np.arange(8) != item)
        item = rng.choice(8, p=others / others.sum())
        yield f"program-{item}", after(minute)


def test_it_starts_with_nothing_and_lists_what_is_used(bundle, load):
    rec = load(bundle)
    assert not rec.recommend("ana")
    rec.feedback("ana", "kettle")
    rec.set_item("lamp", "Desk lamp")
    assert ids(rec.recommend("ana")) == ["kettle", "lamp"] and ids(rec.recommend("bo")) == ["lamp"]
    rec.feedback("ana", "kettle", rating=0)
    assert ids(rec.recommend("ana")) == ["lamp"]


def test_it_learns_that_nobody_switches_to_the_program_they_are_in(bundle, load):
    rec, last, repeats = load(bundle), None, []
    for item, sensed in switches(300):
        repeats.append(ids(rec.recommend("ana", sensed))[:1] == [last])
        rec.feedback("ana", last := item, sensed)
    assert sum(repeats[:30]) >= 5 and sum(repeats[-100:]) <= 3


def test_it_learns_which_reading_matters(bundle, load):
    rec, rng = load(bundle), np.random.default_rng(0)
    for turn in range(200):
        weather, coin = rng.choice(["Rain", "sun"]), rng.choice(["heads", "tails"])
        item = "dryer" if (weather == "Rain") == (rng.random() < 0.9) else "awning"
        rec.feedback("ana", item, after(200 * turn + int(rng.integers(190)), weather=weather, coin=coin))
    for weather, wanted in (("rain", "dryer"), ("sun", "awning")):
        sensed = after(40_100, weather=weather, coin="heads")
        why = rec.explain("ana", wanted, sensed)
        effects = {each.name: each.effect for each in why.conditions}
        assert rec.recommend("ana", sensed)[0].item == wanted and effects["weather"] > 3 * abs(effects["coin"])
        assert f"Suits weather: {weather}" in [reason.text for reason in why.reasons]
        assert all(event.conditions.keys() == {"weather", "coin"} for event in why.events)


def test_an_open_reading_stores_no_raw_number_or_position(bundle, load):
    rec = load(bundle)
    assert rec.recommend("ana", {"weather": True, "coin": 2}).context == {"weather": "true", "coin": "2"}
    assert rec.recommend("ana", {"weather": 21.37, "coin": "41.38,2.17"}).ignored.keys() == {"weather", "coin"}


@pytest.mark.parametrize("seed", [0, 1])
def test_a_changed_habit_and_a_new_device_come_first_within_days(seed):
    habit_days, device_days = home.days_to_adapt(seed)
    assert 1 <= habit_days <= 7 and 1 <= device_days <= 3


def test_a_fresh_process_and_a_copied_history_agree_at_every_length(bundle, load, tmp_path):
    rec = load(bundle)
    checked = {1, 2, TURN_EVENTS, 2 * TURN_EVENTS - 1, 2 * TURN_EVENTS, 2 * TURN_EVENTS + 1, STATE_EVENTS + 300}
    for count, (item, sensed) in enumerate(switches(max(checked)), 1):
        rec.feedback("ana", item, sensed)
        if count in checked:
            assert scores(load(bundle), sensed) == pytest.approx(scores(rec, sensed), abs=1e-3)
    with runtime.load(bundle, tmp_path / "other.sqlite") as other:
        other.add_history("ana", rec.history("ana"))
        assert scores(other, sensed) == pytest.approx(scores(rec, sensed), abs=1e-3)


@pytest.mark.parametrize("length", [3, 60, 2 * TURN_EVENTS])
def test_an_events_effect_is_what_undoing_it_changes(bundle, load, tmp_path, length):
    rec, now = load(bundle), after(length)
    events = [(rec.feedback("ana", item, sensed), item) for item, sensed in switches(length)]
    event_id, item = events[-1]
    why, before = rec.explain("ana", item, now), scores(rec, now)
    assert why.score == pytest.approx(before[item], abs=1e-4)
    rec.set_item(item)  # so that it stays listed without its events
    why, before = rec.explain("ana", item, now), scores(rec, now)
    rec.undo("ana", event_id)
    change = before[item] - scores(rec, now)[item]
    assert abs(change) > 0.01 and change in [pytest.approx(each.effect, abs=1e-3) for each in why.events]


def test_no_reason_calls_a_dislike_a_use(bundle, load):
    rec = load(bundle)

    def reasons(item, minutes):
        return {reason.kind: reason.text for reason in rec.explain("ana", item, after(minutes)).reasons}

    for minute, item in enumerate(["kettle", "radio", "lamp"] * 6 + ["kettle"]):
        rec.feedback("ana", item, after(minute))
    assert reasons("radio", 19)["sequence"] == "You often use it after kettle"
    rec.feedback("ana", "kettle", after(19), rating=0)
    assert "sequence" not in reasons("radio", 20)
    assert reasons("kettle", 20)["habit"] == "You have used it 7 times"
    assert reasons("kettle", 20)["recent"] == "You last used it 2 minutes ago"


def test_undo_and_forget_leave_nothing_in_the_weights(bundle, load):
    rec, uses = load(bundle), list(islice(home.uses(0), 90))
    for number, use in enumerate(uses):
        rec.feedback("ana", use.item, use.sensed, event_id=number)
        if number != 20:
            rec.feedback("bo", use.item, use.sensed)
    now = uses[-1].sensed
    assert scores(rec, now) != pytest.approx(scores(rec, now, "bo"), abs=1e-3)
    rec.undo("ana", 20)
    assert scores(rec, now) == pytest.approx(scores(rec, now, "bo"), abs=1e-4)

    rec.forget("ana")
    for use in uses[:9]:
        for user in ("ana", "cy"):
            rec.feedback(user, use.item, use.sensed)
    assert scores(rec, now) == pytest.approx(scores(rec, now, "cy"), abs=1e-5)


@pytest.mark.parametrize("time", ["1970-01-01T00:00Z", "2031-03-03T12:00Z", "2001-03-03T12:00Z"])
def test_habits_come_first_under_a_wrong_clock(bundle, load, time):
    rec = load(bundle)
    for turn, item in enumerate(["kettle", "kettle", "radio"] * 20 + ["whim", "fancy"]):
        rec.feedback("ana", item, after(300 * turn))
    assert ids(rec.recommend("ana", {"time": time}))[:2] == ["kettle", "radio"]


def test_a_feedback_costs_one_step_on_a_bounded_window(bundle, load, monkeypatch):
    rec, feeds, run = load(bundle), [], Graph.run
    events = [
        {"id": f"{n:05}", "time": sensed["time"].isoformat(), "item": item}
        for n, (item, sensed) in enumerate(switches(3_000))
    ]
    rec.add_history("ana", [event | {"labels": {}, "rating": None, "scale": None} for event in events])
    rec.recommend("ana")
    monkeypatch.setattr(Graph, "run", lambda graph, feed: feeds.append(feed) or run(graph, feed))
    rec.feedback("ana", "program-1", after(3_000))
    (feed,) = feeds
    assert (feed["slots"].size, feed["all_events"][0], feed["learnt_events"][0]) == (STATE_EVENTS, 3_001, 3_000)
