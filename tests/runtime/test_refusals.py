"""A dislike stands until it is taken back, and a skip fades."""

import pytest

from runtime import InputError
from runtime.limits import MAX_ITEMS_PER_SKIP, STATE_EVENTS
from tests.bundles import ids, score_of, stored_bundle
from tests.synthetic import KNOWN, NEW, RAINY, SUNNY

NOON = 1_750_000_000


@pytest.fixture
def bundle(tmp_path):
    return stored_bundle(tmp_path / "app")


def listed(rec, user, sensed, item="beach"):
    """Whether the item is ranked like any other. A disliked one comes after all of them."""
    whole = ids(rec.recommend(user, sensed, k=1_000))
    assert len(whole) == len(set(whole)) == 100
    return whole[-1] != item


@pytest.mark.parametrize("name", ["aenn-default", "aenn-paper", "caw-neumf-default"])
@pytest.mark.parametrize("user", [KNOWN, NEW])
def test_a_liked_and_then_disliked_item_leaves_the_list_everywhere(tmp_path, load, name, user):
    bundle = stored_bundle(tmp_path / "app", name)
    rec = load(bundle)
    best = rec.recommend(user, SUNNY)[0].item
    for rating in (5, 5, 5, 1):
        rec.feedback(user, best, SUNNY if rating > 1 else None, rating)
    for each in (rec, load(bundle)):
        for sensed in (SUNNY, RAINY, None):
            result = each.recommend(user, sensed)
            assert len(result) == 10 and best not in ids(result)


def test_a_dislike_on_a_usage_log(planted_bundle, load):
    rec = load(planted_bundle(rated=False))
    best = rec.recommend(KNOWN, SUNNY)[0].item
    rec.feedback(KNOWN, best, rating=0)
    assert best not in ids(rec.recommend(KNOWN, SUNNY))
    assert rec.history(KNOWN)[-1]["scale"] == {"low": 0, "high": 1, "liked_from": 1}


def test_a_dislike_holds_in_its_situation_until_a_like_there(bundle, load):
    rec = load(bundle)

    def disliked_in():
        situations = {"sunny": SUNNY | {"company": "alone"}, "rainy": RAINY, "unknown": {}}
        others = [f"place-{number}" for number in range(3, 98)]
        found = [
            {name for name, sensed in situations.items() if "beach" not in ids(each.recommend(NEW, sensed, 10, others))}
            for each in (rec, load(bundle))
        ]
        assert found[0] == found[1]
        return found[0]

    rec.feedback(NEW, "beach", SUNNY, 1)
    assert disliked_in() == {"sunny", "unknown"}
    rec.feedback(NEW, "beach", RAINY, 5)
    rec.feedback(NEW, "beach", SUNNY, 3)
    assert disliked_in() == {"sunny", "unknown"}
    used = rec.feedback(NEW, "beach", SUNNY)
    assert disliked_in() == set()
    rec.undo(NEW, used)
    assert disliked_in() == {"sunny", "unknown"}


@pytest.mark.parametrize("liked_since", [False, True])
def test_a_dislike_and_its_end_outlast_the_window(bundle, load, liked_since):
    rec = load(bundle)
    dislike = rec.feedback(NEW, "beach", None, 1)
    if liked_since:
        rec.feedback(NEW, "beach", SUNNY, 4)
    later = [{"id": number, "item": "place-1", "time": "2090-01-01T00:00:00Z"} for number in range(STATE_EVENTS + 1)]
    rec.add_history(NEW, later)
    for each in (rec, load(bundle)):
        assert listed(each, NEW, SUNNY) is liked_since
    rec.undo(NEW, dislike)
    assert listed(rec, NEW, SUNNY)


def test_a_disliked_item_only_fills_a_list_from_the_end(bundle, load):
    rec = load(bundle)
    rec.feedback(NEW, "beach", None, 1)
    chosen = rec.recommend(NEW, SUNNY, only=["beach", "museum"])
    assert ids(chosen) == ["museum", "beach"] and chosen[0].score > chosen[1].score
    assert ids(rec.recommend(NEW, SUNNY, only=["beach", "museum"], exclude=["beach"])) == ["museum"]
    assert "beach" not in ids(rec.recommend(NEW, SUNNY, 1_000, new_only=True))
    assert "beach" not in ids(rec.recommend(NEW, SUNNY, 1_000, tags=["indoor"]))
    assert ids(rec.recommend(NEW, SUNNY, 1_000, tags=["outdoor"]))[-1] == "beach"


def test_a_skip_fades_with_hours_and_with_events_and_keeps_to_its_situation(bundle, load):
    rec = load(bundle)

    def penalty(sensed, hours):
        sensed = sensed | {"time": NOON + hours * 3600}
        found = score_of(rec, "other", "beach", sensed) - score_of(rec, NEW, "beach", sensed)
        assert score_of(load(bundle), NEW, "beach", sensed) == pytest.approx(rec.explain(NEW, "beach", sensed).score)
        return round(found, 3)

    rec.skip(NEW, ["beach"], SUNNY | {"time": NOON})
    assert [penalty(SUNNY, hours) for hours in (-1, 0, 1, 5, 6)] == [2, 2, 1, 0.062, 0]
    assert (penalty(RAINY, 0), penalty({}, 0)) == (0, 2)
    for user in (NEW, "other"):
        rec.feedback(user, "place-1", {"time": NOON})
    assert penalty(SUNNY, 0) == 1
    for _ in range(4):
        rec.skip(NEW, "beach", SUNNY | {"time": NOON})
    assert penalty(SUNNY, 0) == 6


def test_skips_reorder_the_top_ten_and_are_not_met(bundle, load):
    rec = load(bundle)
    before = ids(rec.recommend(NEW, SUNNY))
    for _ in range(3):
        rec.skip(NEW, before[:3], SUNNY)
    after = ids(rec.recommend(NEW, SUNNY))
    assert set(after) == set(before) and after[0] == before[3]
    assert ids(rec.recommend(NEW, SUNNY, k=2)) == after[:2]
    assert ids(rec.recommend(NEW, SUNNY, new_only=True)) == after
    for event in rec.history(NEW):
        assert (event["kind"], event["rating"]) == ("skip", None)
        rec.undo(NEW, event["id"])
    assert ids(rec.recommend(NEW, SUNNY)) == before
    with pytest.raises(InputError, match="limit"):
        rec.skip(NEW, range(MAX_ITEMS_PER_SKIP + 1))
