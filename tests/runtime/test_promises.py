"""What a list promises, for random requests, on each of the exporter's plans."""

import functools

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exporter
import runtime
import trainer
from runtime.personal.events import Event
from runtime.personal.profiles import Profile, Profiles
from tests.bundles import ids
from tests.synthetic import NEW, RAINY, SUNNY, taste_log

ITEMS_FOR_PLAN = {"exact": 40, "shortlist": 600, "clusters": 18_000}
TAG_EVERY = {"even": 2, "seventh": 7, "rare": 301}  # item n carries the tags that divide n
HOARDER = "hoarder"  # has met all but a few items
ROUNDING = 1e-3


class World:
    """A recommender, and what the test knows about it from the log alone."""

    def __init__(self, count):
        self.items = [f"place-{n}" for n in range(count)]
        self.log = taste_log(count, users=40 + count // 20)
        self.met = self.log.groupby("user")["item"].agg(set).to_dict()
        self.scores = functools.cache(self._scores)
        self.tagged = {tag: set(self.items[::every]) for tag, every in TAG_EVERY.items()}

    def build(self, folder):
        tags = ["|".join(tag for tag in TAG_EVERY if item in self.tagged[tag]) for item in self.items]
        trainer.train(self.log, dir=folder)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("exporter.plan.CLUSTERS_FROM", 5_000)
            exporter.export(folder, items=pd.DataFrame({"item": self.items, "tags": tags}))

    def _scores(self, user, weather):
        result = self.rec.recommend(user, {"weather": weather}, len(self.items), exact=True)
        return {entry.item: entry.score for entry in result}


@pytest.fixture(scope="module", params=ITEMS_FOR_PLAN)
def world(request, built_once, tmp_path_factory):
    world = World(ITEMS_FOR_PLAN[request.param])
    folder = built_once(f"plan-{request.param}", world.build)
    profiles = Profiles(tmp_path_factory.mktemp("promises") / "profiles.sqlite")
    world.met[HOARDER] = set(world.items[7:])
    hoard = [Event(item, SUNNY, order=number, id=str(number)) for number, item in enumerate(world.items[7:], 1)]
    profiles.merge({HOARDER: Profile(hoard)})
    with runtime.load(folder, profiles.path) as world.rec:
        assert world.rec.bundle.manifest["plan"]["kind"] == request.param
        for item in world.items[:12:2]:
            world.rec.feedback("person-1", item, RAINY)
            world.met["person-1"].add(item)
        yield world


@settings(derandomize=True, deadline=None, max_examples=80, database=None)
@given(
    user=st.sampled_from(["person-0", "person-1", "person-13", HOARDER, NEW]),
    weather=st.sampled_from(["sunny", "rainy", None]),
    k=st.sampled_from([1, 3, 10, 10, 11, 45, 200, 10**6]),
    best_excluded=st.sampled_from([0, 0, 1, 9, 35, 400]),
    only_share=st.sampled_from([None, None, None, 0.002, 0.05, 0.6]),
    tags=st.sampled_from([None, None, None, ["even"], ["rare"], ["even", "seventh"]]),
    new_only=st.booleans(),
    exact=st.sampled_from([False, False, False, True]),
    rng=st.randoms(use_true_random=True),
)
def test_any_request(world, user, weather, k, best_excluded, only_share, tags, new_only, exact, rng):
    truth = world.scores(user, weather)
    exclude = [*list(truth)[:best_excluded], *rng.choices([*world.items, "no such item"], k=rng.randrange(3))]
    only = only_share and rng.choices(world.items, k=int(only_share * len(world.items)) + 1)
    allowed = set(only or world.items).intersection(*(world.tagged[tag] for tag in tags or ()))
    allowed -= {*exclude, *(world.met.get(user, ()) if new_only else ())}

    result = world.rec.recommend(user, {"weather": weather}, k, exclude, only, new_only, exact, tags=tags)
    scores = [entry.score for entry in result]
    assert set(ids(result)) <= allowed
    assert len(set(ids(result))) == len(result) == min(k, len(allowed))
    assert scores == sorted(scores, reverse=True)
    assert max((abs(entry.score - truth[entry.item]) for entry in result), default=0) < ROUNDING
    if result:
        kth_best = sorted(map(truth.get, allowed), reverse=True)[len(result) - 1]
        missed = sum(score < kth_best - ROUNDING for score in scores)
        assert missed <= (0 if exact or len(allowed) <= 40 else 1 + len(result) // 5)


def test_the_fast_path_finds_what_the_exact_one_does(world):
    found = []
    for user in [NEW, *list(world.met)[:40]]:
        for sensed in (SUNNY, RAINY):
            tenth = world.rec.recommend(user, sensed, exact=True)[-1].score
            found += [entry.score > tenth - ROUNDING for entry in world.rec.recommend(user, sensed)]
    assert sum(found) / len(found) >= 0.97


def test_new_items_stay_the_best_for_a_user_who_has_taken_every_earlier_suggestion(world, tmp_path):
    taken = list(world.scores(NEW, "sunny"))[: min(len(world.items) // 2, 400)]
    with runtime.load(world.rec.bundle.folder, tmp_path / "profiles.sqlite") as rec:
        profiles = Profiles(tmp_path / "profiles.sqlite")
        profiles.merge({NEW: Profile([Event(item, SUNNY, order=n, id=str(n)) for n, item in enumerate(taken, 1)])})
        profiles.close()
        fast, exact = (rec.recommend(NEW, SUNNY, 50, new_only=True, exact=each) for each in (False, True))
    assert sum(entry.score > exact[-1].score - ROUNDING for entry in fast) >= 0.96 * len(exact)


@pytest.mark.parametrize(("k", "new_only"), [(10, False), (10, True), (1, False), (60, True), (0, False), (500, False)])
def test_many_requests_at_once_get_their_own_answers(world, k, new_only):
    users = [NEW, HOARDER, *list(world.met)[:38], NEW]
    requests = [(user, RAINY if number % 3 else SUNNY) for number, user in enumerate(users)]
    results = world.rec.recommend_many(requests, k, new_only=new_only)
    found = []
    for (user, sensed), result in zip(requests, results, strict=True):
        alone, truth = world.rec.recommend(user, sensed, k, new_only=new_only), world.scores(user, sensed["weather"])
        assert (len(set(ids(result))), result.context) == (len(alone), sensed)
        assert not (new_only and world.met.get(user, set()).intersection(ids(result)))
        assert [entry.score for entry in result] == pytest.approx([truth[item] for item in ids(result)], abs=ROUNDING)
        found += [entry.score > alone[-1].score - ROUNDING for entry in result]
    assert sum(found) >= 0.98 * len(found)


@pytest.mark.parametrize("requests", [None, ["ab"], [("a",)], [(None, {})], [("a", {"no such name": 1})]])
def test_malformed_requests_for_many_are_named(world, requests):
    with pytest.raises(runtime.InputError, match=r"pairs|user must be|Unknown context name"):
        world.rec.recommend_many(requests)
