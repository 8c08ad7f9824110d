"""Every process, and every copy of a history, agrees."""

import json
import random
import time
from datetime import datetime

import numpy as np
import pytest

import exporter
import runtime
import trainer
from runtime import InputError
from runtime.bundle.paths import users_path
from runtime.graphs import Graph
from runtime.limits import STATE_EVENTS
from runtime.personal.events import THUMBS, Event
from runtime.personal.events_json import event_as_json
from runtime.personal.users_writer import write_users_file
from tests.bundles import VERSION_1, all_scores, ids, rewrite_manifest, stored_bundle
from tests.programs import cars_profiles
from tests.storage import STARS
from tests.synthetic import KNOWN, NEW, RAINY, SUNNY, planted_log

NOON = "2025-06-07T12:00:00+02:00"


@pytest.fixture
def bundle(tmp_path):
    return stored_bundle(tmp_path / "app")


def test_an_event_has_its_id_its_time_and_its_scale(bundle, load):
    rec = load(bundle)
    assert rec.feedback(NEW, "beach", SUNNY | {"time": NOON}, 5, event_id="tap-1") == "tap-1"
    generated = rec.feedback(NEW, "museum")
    rated, used = rec.history(NEW)
    assert rated == {
        "id": "tap-1",
        "time": NOON,
        "item": "beach",
        "labels": SUNNY,
        "rating": 5,
        "scale": {"low": 1, "high": 5, "liked_from": 4},
    }
    assert (used["id"], used["labels"], used["rating"], used["scale"]) == (generated, {}, None, None)
    assert datetime.fromisoformat(used["time"]).timestamp() == pytest.approx(time.time(), abs=60)


def test_an_unset_clock_gives_no_time_and_keeps_the_order(bundle, load, monkeypatch):
    rec = load(bundle)
    rec.feedback(NEW, "beach")
    monkeypatch.setattr(time, "time", lambda: 300.0)
    rec.feedback(NEW, "museum")
    assert [(event["item"], event["time"] is None) for event in rec.history(NEW)] == [
        ("beach", False),
        ("museum", True),
    ]


def test_an_id_counts_once_and_an_undone_one_never(bundle, load, tmp_path):
    rec = load(bundle)
    before = all_scores(rec, NEW)
    for item in ("place-1", "place-2"):
        rec.feedback(NEW, item, SUNNY, 5, event_id=7)
    (event,) = rec.history(NEW)
    assert (event["id"], event["item"]) == ("7", "place-1")
    cars_profiles("export", tmp_path / "profiles.sqlite", tmp_path / "feedback.csv")
    for _ in range(2):
        rec.undo(NEW, 7)
    assert b"place-1" not in (tmp_path / "profiles.sqlite").read_bytes()
    rec.feedback(NEW, "place-1", SUNNY, 5, event_id="7")
    assert rec.add_history(NEW, [event]) == 0
    assert "Added 0" in cars_profiles("import", tmp_path / "profiles.sqlite", tmp_path / "feedback.csv")
    assert (rec.history(NEW), all_scores(rec, NEW)) == ([], before)
    assert len(rec.recommend(NEW, k=1_000, new_only=True)) == 100


def test_a_trained_users_history_travels_and_its_rows_can_be_undone(bundle, load, tmp_path):
    rec = load(bundle)
    rec.feedback(KNOWN, "place-90", RAINY, 5)
    events = json.loads(json.dumps(rec.history(KNOWN)))
    assert [event.get("kind") for event in events] == ["log"] * 30 + [None]
    assert len({event["id"] for event in events}) == 31
    assert rec.add_history(KNOWN, events) == 0

    phone_bundle = stored_bundle(tmp_path / "phone")
    users_path(phone_bundle).rename(tmp_path / "later.users")
    with runtime.load(phone_bundle) as phone:
        assert [phone.add_history(KNOWN, events[::-1]) for _ in range(2)] == [31, 0]
        assert (phone.history(KNOWN), all_scores(phone, KNOWN)) == (events, all_scores(rec, KNOWN))
        undone = next(event for event in events if event["item"].startswith("place"))
        for each in (rec, phone):
            each.undo(KNOWN, undone["id"])
        assert all_scores(phone, KNOWN) == all_scores(rec, KNOWN)
    (tmp_path / "later.users").rename(users_path(phone_bundle))
    with runtime.load(phone_bundle) as phone:
        assert phone.history(KNOWN) == rec.history(KNOWN) == [event for event in events if event != undone]
        assert all_scores(phone, KNOWN) == all_scores(rec, KNOWN)
        assert undone["item"] in ids(phone.recommend(KNOWN, k=1_000, new_only=True))


def test_a_bad_event_adds_nothing(bundle, load):
    rec = load(bundle)
    with pytest.raises(InputError, match="Event 2: An event needs an id"):
        rec.add_history(NEW, [{"id": "a", "item": "beach"}, {"item": "beach"}])
    with pytest.raises(InputError, match="must be a list"):
        rec.add_history(NEW, {"id": "a", "item": "beach"})
    assert rec.history(NEW) == []


def test_every_copy_keeps_the_order_after_the_clock_was_set_back(bundle, load, tmp_path, monkeypatch):
    rec, profiles = load(bundle), tmp_path / "profiles.sqlite"
    rec.feedback(NEW, "beach", SUNNY, 5)
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: 1.7e9)
        rec.feedback(NEW, "beach", SUNNY, 1)
    cars_profiles("extract", profiles, NEW, "--to", tmp_path / "extract")
    cars_profiles("export", profiles, tmp_path / "feedback.csv")
    cars_profiles("import", bundle, tmp_path / "feedback.csv")
    for path in (tmp_path / "extract" / "profiles.sqlite", None):
        with runtime.load(bundle, path) as copy:
            assert copy.history(NEW) == rec.history(NEW)
            assert [event["rating"] for event in copy.history(NEW)] == [5, 1]
            assert "beach" not in ids(copy.recommend(NEW, SUNNY))


def test_events_on_unknown_items_move_the_window_in_every_process(bundle, load):
    rec = load(bundle)
    rec.feedback(NEW, "place-1", SUNNY, 5)
    liked = all_scores(rec, NEW)
    unknown = [{"id": f"{number:05}", "item": "new", "order": 2**52 + number} for number in range(STATE_EVENTS - 1)]
    rec.add_history(NEW, unknown)
    assert all_scores(rec, NEW) == all_scores(load(bundle), NEW) == liked
    rec.feedback(NEW, "new")
    assert all_scores(rec, NEW) == all_scores(load(bundle), NEW) == all_scores(rec, "stranger") != liked


@pytest.mark.parametrize("user", [KNOWN, NEW])
def test_running_and_fresh_recommenders_agree_whatever_happens(bundle, load, user):
    rewrite_manifest(bundle, lambda manifest: manifest.update(state_events=8))
    rng, running = random.Random(0), [load(bundle), load(bundle)]
    for step in range(80):
        rec, item = rng.choice(running), rng.choice(["beach", "museum", "place-1", "place-2", "unknown"])
        sensed = rng.choice([SUNNY, RAINY, {}]) | {"time": 1_750_000_000 + rng.randrange(7_200)}
        match rng.choices(["feedback", "skip", "undo", "add", "forget"], [24, 8, 5, 5, step > 60])[0]:
            case "feedback":
                rec.feedback(user, item, sensed, rng.choice([None, 1, 3, 5]))
            case "skip":
                rec.skip(user, [item, "beach"], sensed)
            case "undo":
                rec.undo(user, rng.choice([*rec.history(user), {"id": "none"}])["id"])
            case "add":
                rec.add_history(user, [{"id": step, "item": item, "order": sensed["time"] * 10**6}])
            case "forget":
                rec.forget(user)
        with runtime.load(bundle, rec._profiles.path) as fresh:
            for new_only in (False, True):
                wanted = fresh.recommend(user, sensed, 100, new_only=new_only)
                assert [each.recommend(user, sensed, 100, new_only=new_only) for each in running] == [wanted] * 2


def test_the_request_after_a_feedback_only_ranks(bundle, load, monkeypatch):
    rec, folds, statements = load(bundle), [], []
    for user in (KNOWN, NEW, KNOWN):
        rec.feedback(user, "beach", SUNNY, 5)
        rec.recommend(user, SUNNY)
    run = Graph.run
    monkeypatch.setattr(
        Graph, "run", lambda graph, feed: folds.append(graph is rec.bundle.graphs["fold"]) or run(graph, feed)
    )
    rec.feedback(NEW, "museum", RAINY, 1)
    assert folds == [True]
    with rec._profiles.file.reading() as db:
        db.set_trace_callback(statements.append)
    statements.clear()
    assert "museum" not in ids(rec.recommend(NEW, RAINY))
    rec.recommend(KNOWN, SUNNY)
    assert (sum(folds), statements) == (1, [])


def test_ratings_keep_their_meaning_after_retraining_on_another_scale(bundle, load, tmp_path):
    """The version-1 profiles are first opened two exports later, and elsewhere."""
    stored = tmp_path / "elsewhere.sqlite"
    stored.write_bytes((VERSION_1 / "lived-in-profiles.sqlite").read_bytes())
    load(bundle).feedback(NEW, "place-1", SUNNY, 5)
    log = planted_log(users=8, events_each=10, others=6)
    trainer.train(log.assign(rating=log.rating.map({1: 1, 2: 3, 3: 6, 4: 8, 5: 10})), dir=bundle.parent)
    exporter.export(bundle.parent)
    rec = load(exporter.export(bundle.parent))
    rec.feedback("ten", "place-1", SUNNY, 10)
    assert all_scores(rec, NEW) == all_scores(rec, "ten") != all_scores(rec, "stranger")
    with runtime.load(bundle, stored) as old:
        assert old.history("ana")[0]["scale"] == {"low": 1, "high": 5, "liked_from": 4}
        assert {event.item: event.rating for event in old.explain("ana", "place-1").events}["place-1"] == 10


@pytest.mark.parametrize("used_since", [False, True])
def test_feedback_that_only_a_later_users_file_holds_keeps_its_id_and_its_dislike(bundle, load, used_since):
    """A dislike of the beach, perhaps a log row on it, and then more log rows than the window holds."""
    dislike = Event("beach", {"mood": "low"}, 0, THUMBS, 1.7e9, -18_000, order=1_700_000_000_000_007, id="tap-1")
    count = STATE_EVENTS + 5
    write_users_file(
        users_path(bundle),
        stamp="later",
        users=[NEW],
        items=["beach", "place-1"],
        context={"dimensions": []},
        scale=STARS,
        user=np.zeros(count, np.int32),
        item=np.int32([0, not used_since, *[1] * (count - 2)]),
        conditions=np.zeros((count, 0), np.int32),
        rating=np.full(count, np.nan, np.float32),
        uses=np.ones(count, np.float32),
        time_s=np.float64([1.7e9, *[1.71e9] * (count - 1)]),
        offset_s=np.full(count, 3600, np.float32),
        event_id=np.int64([1, *[0] * (count - 1)]),
        feedback=[dislike],
        rows=None,
    )
    rec = load(bundle)
    rec.feedback(NEW, "beach", rating=5, event_id="tap-1")
    first, second, third, *others = rec.history(NEW)
    assert (first, len(others)) == (event_as_json(dislike), count - 3)
    assert (second["time"], third["order"]) == ("2024-03-09T17:00:00+01:00", 1_710_000_000_000_001)
    assert ("beach" in ids(rec.recommend(NEW, SUNNY, k=99))) is used_since
    rec.undo(NEW, second["id"])
    assert "beach" not in ids(rec.recommend(NEW, SUNNY, k=99))
    rec.undo(NEW, "tap-1")
    assert "beach" in ids(rec.recommend(NEW, SUNNY, k=99, new_only=True))
