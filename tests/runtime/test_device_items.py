"""set_item and retire_item, under every kind of bundle."""

import random

import pytest

import runtime
from runtime.errors import InputError
from runtime.gateway.stream import Stream
from runtime.graphs import Graph
from runtime.personal import item_changes
from tests.bundles import all_scores, copy_of, ids, rewrite_manifest, stored_bundle
from tests.programs import cars_profiles
from tests.synthetic import GREENWICH, KNOWN, NEW, SUNNY

PARIS = (48.8566, 2.3522)


@pytest.fixture(params=["current", "aenn-default", "caw-neumf-paper"])
def bundle(request, tmp_path):
    if request.param == "current":
        return copy_of(request.getfixturevalue("planted_bundle")(), tmp_path / "app")
    return stored_bundle(tmp_path / "app", request.param)


@pytest.fixture
def any_bundle(tmp_path):
    return stored_bundle(tmp_path / "app")


def titles(rec, **filters):
    return {entry.item: entry.title for entry in rec.recommend(KNOWN, {"position": PARIS}, 1_000, **filters)}


@pytest.mark.parametrize("user", [KNOWN, NEW])
def test_an_added_item_is_listed_in_every_process_and_moves_no_other_score(bundle, load, user):
    rec, other = load(bundle), load(bundle)
    before = all_scores(other, user)
    rec.set_item("lamp", "Hall lamp")
    after = all_scores(other, user)
    assert rec.explain(user, "lamp", SUNNY).score == pytest.approx(after.pop("lamp"), abs=1e-4)
    assert after == pytest.approx(before, abs=1e-4)
    assert [(entry.item, entry.title) for entry in other.recommend(user, only=["lamp"])] == [("lamp", "Hall lamp")]
    assert "lamp" not in ids(other.recommend(user, k=1_000, exclude=["lamp"]))
    assert "lamp" in ids(other.recommend(user, k=1_000, new_only=True))
    rec.feedback(user, "lamp")
    assert "lamp" not in ids(other.recommend(user, k=1_000, new_only=True))
    rec.feedback(user, "lamp", rating=1)
    assert ids(other.recommend(user, k=1_000))[-1] == "lamp"


@pytest.mark.parametrize("user", [KNOWN, NEW])
def test_retired_items_leave_every_list_and_come_back(bundle, load, user):
    rec, other = load(bundle), load(bundle)
    rec.feedback(user, "stranger", SUNNY, 5)
    rec.feedback(user, "place-7", SUNNY, 1)
    before, history = all_scores(other, user), rec.history(user)
    best = sorted(before, key=before.get, reverse=True)
    for count in (1, 3, 60, len(best) - 4):
        for item in (retired := {"stranger", "place-7", *best[:count]}):
            rec.retire_item(item)
        left = [item for item in best if item not in retired]
        for _ in range(3):  # the later ones are bound
            listed = ids(other.recommend(user, SUNNY))
            assert len(listed) == min(10, len(left)) and len(set(left[:10]) - set(listed)) <= 1
        for filters in ({}, {"new_only": True}, {"exact": True}, {"only": best}, {"k": 1_000}):
            assert retired.isdisjoint(ids(other.recommend(user, SUNNY, **filters)))
    for item in retired:
        rec.set_item(item)
    after = all_scores(other, user)
    del before["place-7"]  # a dislike's score follows the last item's
    assert before.items() <= after.items() and "place-7" in after and rec.history(user) == history


def test_titles_and_filters_follow(bundle, load):
    rec = load(bundle)
    rec.feedback(KNOWN, "a stranger")
    rec.set_item("lamp", "Lamp", ["Hall", "indoor"], PARIS)
    rec.set_item("place-0", tags=["hall"], position=PARIS)
    rec.set_item("place-2", "Renamed")
    both = {"lamp": "Lamp", "place-0": "Place 0"}
    assert titles(rec, tags=["HALL"]) == titles(rec, within_m=100) == both
    indoor = titles(rec, tags=["indoor"])
    assert (indoor["place-2"], indoor["lamp"], "place-0" in indoor) == ("Renamed", "Lamp", False)
    assert ids(rec.recommend(KNOWN, {"position": GREENWICH}, within_m=1_500)) == ["place-1"]

    rec.retire_item("lamp")
    rec.set_item("lamp")
    assert titles(rec, tags=["hall"], within_m=100) == both
    rec.set_item("lamp", "", position=())
    rec.set_item("place-0", tags=[])
    assert (titles(rec, tags=["hall"]), list(titles(rec, within_m=100))) == ({"lamp": None}, ["place-0"])


def test_running_and_fresh_recommenders_agree(bundle, load):
    rewrite_manifest(bundle, lambda manifest: manifest.update(state_events=4))
    rng, running, met = random.Random(0), load(bundle), set()
    for _ in range(30):
        item = rng.choice(["beach", "a", "b", "c", "d"])
        if act := rng.choice([running.set_item, running.retire_item, None, None, None]):
            act(item)
        else:
            running.feedback(NEW, item)
            met.add(item)
        with runtime.load(bundle, running._profiles.path) as fresh:
            assert running.recommend(NEW, k=200) == fresh.recommend(NEW, k=200)
            assert met.isdisjoint(ids(running.recommend(NEW, k=200, new_only=True)))


def test_only_an_item_that_the_bundle_retired_is_set_against_the_item_file(any_bundle, load):
    rec = load(any_bundle)
    rec.set_item("museum", "Museum")
    rows = rec.bundle.catalogue.rows(["beach", "museum"])
    rewrite_manifest(any_bundle, lambda manifest: manifest.update(retired=rows))
    rec = load(any_bundle)
    assert not {"beach", "museum"} & titles(rec).keys()
    rec.set_item("beach")
    assert {"beach", "museum"} & titles(rec).keys() == {"beach"}


def test_a_plain_request_stays_bound_beside_retired_items(any_bundle, load, monkeypatch):
    rec = load(any_bundle)
    rec.retire_item("beach")
    expected = rec.recommend(KNOWN, SUNNY)
    rec.recommend(KNOWN, SUNNY)
    monkeypatch.delattr(Graph, "run")
    assert rec.recommend(KNOWN, SUNNY) == expected


def test_a_restore_keeps_the_later_change_of_each_item(any_bundle, tmp_path):
    with runtime.load(any_bundle) as rec:
        rec.set_item("lamp", "Old")
        rec.retire_item("beach")
        cars_profiles("backup", any_bundle, tmp_path / "backup")
        rec.set_item("lamp", "New")
        cars_profiles("restore", any_bundle, tmp_path / "backup")
        assert titles(rec, only=["lamp", "beach"]) == {"lamp": "New"}
        (any_bundle.parent / "profiles.sqlite").unlink()
        assert list(titles(rec, only=["lamp", "beach"])) == ["beach"]
        cars_profiles("restore", any_bundle, tmp_path / "backup")
        assert titles(rec, only=["lamp", "beach"]) == {"lamp": "Old"}


def test_the_stream_changes_items(any_bundle, load):
    stream = Stream(load(any_bundle))
    assert stream.answer({"type": "set_item", "item": 7, "title": "Seven", "tags": ["x"], "position": [1, 2]})["ok"]
    asked = {"type": "recommend", "user": NEW, "tags": ["x"], "within_m": 9, "context": {"position": [1, 2]}}
    assert [entry["title"] for entry in stream.answer(asked)["items"]] == ["Seven"]
    assert stream.answer({"type": "retire_item", "item": "7"}) == {"ok": True}
    assert stream.answer(asked)["items"] == []


def test_bad_changes_store_nothing(any_bundle, load, monkeypatch):
    rec = load(any_bundle)
    monkeypatch.setattr(item_changes, "MAX_CHANGED_ITEMS", 1)
    rec.retire_item("beach")
    rec.set_item("beach")
    for facts, message in (
        ({"title": 1.5}, "title must be text"),
        ({"tags": [None]}, "entry in tags"),
        ({"position": (91, 0)}, "latitude must be from"),
        ({"position": "48,11"}, "must be a pair"),
        ({}, "at most 1 items"),
    ):
        with pytest.raises(InputError, match=message):
            rec.set_item("lamp", **facts)
    assert "lamp" not in titles(rec)
