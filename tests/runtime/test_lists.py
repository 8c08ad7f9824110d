"""What an app reads from a list, and the ways to shape one."""

import gc
import math
import pickle
import weakref

import pytest

import exporter
import runtime
from runtime.bundle.catalogue import DEVICE_TAGS
from runtime.gateway.stream import Stream
from runtime.serving.details import MOST_UNREAD, probabilities
from tests.bundles import ids, stored_bundle
from trainer.sample import sample_items

NOW = {"time": "2025-12-06T22:30+01:00"}
CENTRE, NORTH = (41.387, 2.170), (41.41, 2.17)
NAMES = ("amber", "cedar", "copper", "harbour")


@pytest.fixture(params=["trained", "no log"])
def rec(request, load, tmp_path):
    """With the sample's items, and a user named ana who has met twelve of them."""
    if request.param == "trained":
        recommender = load(request.getfixturevalue("sample_bundle"))
    else:
        sample_items().to_csv(tmp_path / "items.csv", index=False)
        recommender = load(exporter.init(tmp_path / "app", items=tmp_path / "items.csv"))
    for day in range(1, 6):
        for hour, item in enumerate((f"{name}-{kind}" for kind in ("cafe", "park", "cinema") for name in NAMES), 8):
            recommender.feedback("ana", item, {"time": f"2025-12-0{day}T{hour:02}:00+01:00"})
    return recommender


def test_entries_carry_their_facts_and_the_devices_changes(rec):
    (entry,) = rec.recommend("ana", NOW | {"position": CENTRE}, only=["amber-jazz-bar"])
    item = sample_items().set_index("item").loc["amber-jazz-bar"]
    assert (entry.tags, entry.position) == (("jazz-bar", "nightlife", "indoor"), (item.latitude, item.longitude))
    assert rec.recommend("ana", NOW)[0].distance_m is None

    rec.set_item("amber-jazz-bar", tags=["Live Music"], position=(CENTRE[0] + 0.01, CENTRE[1]))
    (entry,) = rec.recommend("ana", NOW | {"position": CENTRE}, only=["amber-jazz-bar"])
    assert entry.tags == ("Live Music",) and entry.distance_m == pytest.approx(1_112, abs=1)


def test_a_rescored_entry_keeps_its_facts_and_another_item_has_none(rec):
    (entry,) = rec.recommend("ana", NOW, only=["amber-jazz-bar"])
    assert entry._replace(score=0).tags == ("jazz-bar", "nightlife", "indoor")
    assert entry._replace(item="other").tags == ()


def test_a_version_1_bundle_gives_facts_but_no_probability_and_no_similar(load, tmp_path):
    rec = load(stored_bundle(tmp_path / "app"))
    (entry,) = rec.recommend("ana", only=["place-3"])
    assert (entry.tags, entry.probability) == (("free", "outdoor"), None) and entry.position[1] == 0
    with pytest.raises(runtime.InputError, match="cars-export again"):
        rec.similar("place-3")


def test_probabilities_follow_the_scores_add_up_to_at_most_1_and_ignore_filters(rec):
    chances = {entry.item: entry.probability for entry in rec.recommend("ana", NOW, k=1_000)}
    assert list(chances.values()) == sorted(chances.values(), reverse=True)
    assert 0.5 < sum(chances.values()) <= 1 + 1e-9
    second = list(chances)[1]
    for options in ({"k": 2}, {"only": [second]}, {"exclude": [next(iter(chances))]}):
        found = {entry.item: entry.probability for entry in rec.recommend("ana", NOW, **options)}
        assert found[second] == pytest.approx(chances[second], rel=0.02)


def test_probabilities_worked_out_on_paper():
    best = [math.log(odds) for odds in (6, 3, 1)]
    assert probabilities(best, best, {"intercept": 0, "slope": 0}) == pytest.approx([0.3, 0.15, 0.05])
    assert probabilities(best, best, {"intercept": 0, "slope": 1}) == pytest.approx([6 / 11, 3 / 11, 1 / 11])
    others = [math.log(0.5)] * 40  # at 0.025 each they would take more than the half that is left
    assert probabilities(others, best, {"intercept": 0, "slope": 0}) == pytest.approx([0.5 / 40] * 40)
    tied = probabilities([0.0] * 12, [0.0] * 2, {"intercept": 0, "slope": 0})
    assert tied == pytest.approx([0.25] * 2 + [0.05] * 10)


@pytest.mark.parametrize("new_only", [False, True])
def test_probabilities_add_up_to_at_most_1_where_many_items_tie(rec, new_only):
    rec.feedback("bo", "amber-cafe", NOW)
    for number in range(300):
        rec.set_item(f"kiosk-{number}", tags=["cafe"])
    only = ["amber-cafe", *(f"kiosk-{number}" for number in range(300))]
    chances = [entry.probability for entry in rec.recommend("bo", NOW, k=1_000, only=only, new_only=new_only)]
    assert len(chances) >= 300 and sum(chances) <= 1 + 1e-6


def test_a_list_read_later_is_as_it_was_and_lets_go_of_the_users_state(rec):
    result, expected = (rec.recommend("ana", NOW, tags=["outdoor"]) for _ in range(2))
    details, state = expected.details(), weakref.ref(rec._deployment.current().get("ana").ranker)
    rec.feedback("ana", "olive-beach", NOW)
    for _ in range(MOST_UNREAD):
        rec.recommend("ana", NOW)
    gc.collect()
    assert state() is None and result.details() == details
    assert pickle.loads(pickle.dumps(result[0])).probability == details[0][0]


@pytest.mark.parametrize("wanted", [1, 4, 10, 25])
def test_min_new_keeps_places_for_the_best_new_items(rec, wanted):
    usual, new = ids(rec.recommend("ana", NOW)), ids(rec.recommend("ana", NOW, new_only=True))[:wanted]
    mixed = rec.recommend("ana", NOW, min_new=wanted)
    assert set(ids(mixed)) == {*new, *[item for item in usual if item not in new][: 10 - len(new)]}
    assert [entry.score for entry in mixed] == sorted((entry.score for entry in mixed), reverse=True)


def test_min_new_keeps_to_the_filters_and_fills_the_list(rec):
    only = [f"{name}-cafe" for name in (*NAMES, "olive")]
    assert sorted(ids(rec.recommend("ana", NOW, only=only, min_new=3))) == sorted(only)
    assert "olive-cafe" in ids(rec.recommend("ana", NOW, k=2, only=only, min_new=1))
    with pytest.raises(runtime.InputError, match="min_new must be a whole number"):
        rec.recommend("ana", min_new=-1)


def test_any_tags_needs_one_of_them(rec):
    result = rec.recommend("ana", NOW, k=99, any_tags=["Beach", "museum", "zoo"], tags=["outdoor"])
    assert {item.partition("-")[2] for item in ids(result)} == {"beach"} and len(result) == 10
    assert result.ignored == {"any_tags": "no item has the tag 'zoo'"}
    assert len(rec.recommend("ana", NOW, k=99, any_tags=["beach", "museum"])) == 20
    assert not rec.recommend("ana", NOW, any_tags=["zoo"])


def test_a_sensed_position_ranks_the_nearer_of_two_added_items_higher(rec):
    for item, position in (("stall-in-the-centre", CENTRE), ("stall-in-the-north", NORTH)):
        rec.set_item(item, position=position)
    for here, wanted in ((CENTRE, "stall-in-the-centre"), (NORTH, "stall-in-the-north")):
        best, other = rec.recommend("ana", {"position": here}, only=["stall-in-the-centre", "stall-in-the-north"])
        assert best.item == wanted and best.score > other.score + 0.5


@pytest.mark.parametrize("user", ["ana", "newcomer"])
def test_an_added_item_with_liked_tags_ranks_above_a_disliked_category(rec, user):
    lowest, highest = (1, 5) if rec.bundle.manifest["scale"] else (0, None)
    for name in NAMES[:3]:
        rec.feedback(user, f"{name}-museum", NOW, highest)
        rec.feedback(user, f"{name}-jazz-bar", NOW, lowest)
    rec.set_item("new-museum", tags=["museum", "culture"])
    rec.set_item("new-garage", tags=["cars"])
    order = ids(rec.recommend(user, NOW, k=200))  # on a Saturday night, when jazz bars would lead
    assert order.index("new-museum") < min(order.index(item) for item in order if item.endswith("jazz-bar"))
    assert order.index("new-museum") < order.index("new-garage")
    assert ids(rec.recommend(user, NOW)) == order[:10]


def test_similar_items_are_of_the_same_kind_also_for_an_added_one(rec):
    result = rec.similar("amber-jazz-bar", k=5)
    assert len(result) == 5 and all(item.endswith("jazz-bar") for item in ids(result))
    assert "amber-jazz-bar" not in ids(result) and result[0].distance_m > 0 and result[0].probability is None

    rec.set_item("blue-note", "Blue Note", ["Jazz-Bar", "nightlife", "indoor"])
    rec.retire_item(gone := result[0].item)
    of_added = ids(rec.similar("blue-note", k=9))
    assert len(of_added) == 9 and all(item.endswith("jazz-bar") for item in of_added) and gone not in of_added
    assert "blue-note" in ids(rec.similar("amber-jazz-bar", k=20))
    assert Stream(rec).answer({"type": "similar", "item": "blue-note", "k": 9})["items"][0]["item"] == of_added[0]


def test_a_shared_tag_relates_added_items_however_many_tags_they_have_in_all(rec):
    for number in range(DEVICE_TAGS // 4 + 1):
        rec.set_item(f"song-{number}", tags=["zydeco" if number < 2 else "waltz", *(f"{n}/{number}" for n in range(4))])
    assert ids(rec.similar("song-0")) == ["song-1"]


def test_similar_lists_nothing_unrelated_and_names_an_unknown_item(rec):
    rec.set_item("bare", position=CENTRE)
    assert not rec.similar("bare") and not rec.similar("amber-cafe", k=0)
    with pytest.raises(runtime.InputError, match="no item 'nowhere'"):
        rec.similar("nowhere")
