"""What every model and recipe promises, from training to the device."""

import math
import shutil

import numpy as np
import pytest

import exporter
import runtime
from runtime.diagnostics.verify import verify
from tests.bundles import copy_of, ids, score_of
from tests.synthetic import KNOWN, MODELS, NEW, RAINY, RECIPES, SUNNY, planted_log
from trainer import checkpoint
from trainer.scoring import Scorer

LOG = planted_log()
ITEMS = sorted(set(LOG["item"]))
SITUATION = SUNNY | {"company": "friends"}

pytestmark = pytest.mark.parametrize("model", MODELS)
both_recipes = pytest.mark.parametrize("recipe", RECIPES)
both_users = pytest.mark.parametrize("user", [KNOWN, NEW])


@pytest.fixture
def recipe():
    return "default"


@pytest.fixture
def bundle(planted_bundle, model, recipe):
    return planted_bundle(model, recipe)


@pytest.fixture
def rec(load, bundle):
    return load(bundle)


@both_recipes
def test_both_precisions_follow_the_reloaded_torch_model(bundle, rec, model, load, tmp_path):
    fp32 = exporter.export(copy_of(bundle, tmp_path / "app").parent, model, quantize="none")
    trained = checkpoint.load(bundle.parent, model)
    log, scorer = trained.log, Scorer(trained, trained.log)
    labels = [None, *((each["name"], label) for each in log.context["dimensions"] for label in each["labels"])]
    for device, tolerance in ((load(fp32), 1e-3), (rec, 0.05)):
        for row in range(0, len(log), 173):
            user, conditions = log.user[row], log.conditions[row : row + 1]
            sensed = dict(labels[condition] for condition in conditions[0])
            scores = scorer.scores(user, conditions)[0]
            result = device.recommend(log.users[user], sensed, len(ITEMS), exact=True)
            assert {entry.item: entry.score for entry in result} == pytest.approx(
                dict(zip(log.items, scores.tolist(), strict=True)), abs=tolerance * float(np.ptp(scores))
            )
            ratings = scorer.ratings(user, np.arange(len(ITEMS)), conditions.repeat(len(ITEMS), 0))
            assert device.predict(log.users[user], log.items, sensed) == pytest.approx(ratings, abs=2 * tolerance)
        assert verify(device.bundle.folder)
    assert load(fp32.parent).bundle.folder.name == f"{model}-fp32"


@both_recipes
@both_users
@pytest.mark.parametrize("sensed", [SITUATION, RAINY, {}, None])
def test_any_user_in_any_context_gets_the_best_ten(rec, user, sensed):
    result, exact = rec.recommend(user, sensed), rec.recommend(user, sensed, exact=True)
    scores = [entry.score for entry in result]
    assert len(set(ids(result))) == 10
    assert all(map(math.isfinite, scores))
    assert scores == sorted(scores, reverse=True)
    assert scores[:8] == pytest.approx([entry.score for entry in exact[:8]], abs=1e-3)
    assert (result.context, result.ignored) == (sensed or {}, {})


@both_recipes
@both_users
def test_too_few_candidates_give_a_shorter_list(rec, user):
    assert sorted(ids(rec.recommend(user, SUNNY, k=10**12))) == ITEMS
    assert ids(rec.recommend(user, SUNNY, exclude=ITEMS[1:])) == ITEMS[:1]
    for nothing in ({"k": 0}, {"only": []}, {"only": ["no such item"]}, {"exclude": ITEMS}):
        assert rec.recommend(user, SUNNY, **nothing) == []


@both_recipes
def test_new_only_leaves_out_training_events_and_feedback(rec):
    unmet = sorted(set(ITEMS) - set(LOG["item"][LOG["user"] == KNOWN]))
    rec.feedback(KNOWN, unmet[0], SUNNY)
    assert sorted(ids(rec.recommend(KNOWN, SUNNY, k=1_000, new_only=True))) == unmet[1:]


@both_recipes
@both_users
def test_ratings_are_on_the_logs_scale_one_per_item(rec, user):
    ratings = rec.predict(user, [*ITEMS, "no such item", "nor this"], SITUATION)
    assert len(ratings) == len(ITEMS) + 2
    assert 1 <= min(ratings) < max(ratings) <= 5
    assert ratings[-1] == ratings[-2] == pytest.approx(np.mean(ratings[:-2]), abs=0.5)
    assert rec.predict(user, ITEMS[5], SITUATION) == pytest.approx([ratings[5]], abs=1e-4)
    assert rec.predict(user, [], SITUATION) == []


@both_recipes
@both_users
def test_a_conditions_effect_is_a_real_score_difference(rec, user):
    reasons, score = rec.explain(user, "beach", SITUATION), score_of(rec, user, "beach", SITUATION)
    without = {"weather": {"company": "friends"}, "company": SUNNY}
    assert reasons.score == pytest.approx(score, abs=1e-4)
    assert {(each.name, each.label): each.effect for each in reasons.conditions} == pytest.approx(
        {(name, SITUATION[name]): score - score_of(rec, user, "beach", rest) for name, rest in without.items()},
        abs=1e-4,
    )


def test_an_events_effect_is_a_real_score_difference(rec):
    events = [("place-1", SUNNY, 5), ("place-2", RAINY, 1), ("beach", SITUATION, None)]
    for event in events:
        rec.feedback(NEW, *event)
    reasons = rec.explain(NEW, "place-1", SUNNY)
    effects = [abs(each.effect) for each in reasons.events]
    assert sorted(each[:3] for each in reasons.events) == sorted(events)
    assert effects == sorted(effects, reverse=True)
    assert reasons.events[0].item == "place-1"
    for each in reasons.events:
        for event in events:
            if event[0] != each.item:
                rec.feedback(f"without {each.item}", *event)
        without = score_of(rec, f"without {each.item}", "place-1", SUNNY)
        assert each.effect == pytest.approx(reasons.score - without, abs=1e-4)


def rank_of(rec, user, item):
    return ids(rec.recommend(user, SUNNY, k=len(ITEMS))).index(item)


@both_users
def test_feedback_changes_the_very_next_answers_of_that_user_alone(rec, user):
    before, others = rec.recommend(user, SUNNY), rec.recommend("person-1", SUNNY)
    item = rec.recommend(user, SUNNY, k=3, new_only=True)[-1].item
    (rating,) = rec.predict(user, item, SUNNY)
    rec.feedback(user, item, SUNNY, rating=5)
    assert rec.recommend(user, SUNNY) != before
    assert rec.predict(user, item, SUNNY)[0] > rating
    assert rec.recommend("person-1", SUNNY) == others


@both_users
@pytest.mark.parametrize(("bad", "good"), [(1, 5), (0, None)], ids=["low rating", "dislike"])
def test_a_bad_verdict_pushes_an_item_down_and_below_where_a_good_one_would(
    planted_bundle, load, model, user, bad, good, tmp_path
):
    bundle = planted_bundle(model, rated=bool(bad))
    rec = load(bundle)
    new, favourite = rec.recommend(user, SUNNY, k=3, new_only=True)[-1].item, rec.recommend(user, SUNNY)[0].item
    rank = rank_of(rec, user, new)
    with runtime.load(bundle, tmp_path / "pleased.sqlite") as pleased:
        for item in (new, favourite):
            before = score_of(rec, user, item, SUNNY)
            rec.feedback(user, item, SUNNY, bad)
            pleased.feedback(user, item, SUNNY, good)
            assert score_of(rec, user, item, SUNNY) < min(before, score_of(pleased, user, item, SUNNY))
    assert rank_of(rec, user, new) > rank


@both_users
@pytest.mark.parametrize("recipe", ["paper"])
def test_the_paper_recipe_stores_feedback_without_changing_a_score(rec, user):
    before, ratings = rec.recommend(user, SUNNY), rec.predict(user, ITEMS, SUNNY)
    rec.feedback(user, before[0].item, SUNNY, rating=2)
    assert (rec.recommend(user, SUNNY), rec.predict(user, ITEMS, SUNNY)) == (before, ratings)
    assert before[0].item not in ids(rec.recommend(user, SUNNY, new_only=True))
    assert rec.explain(user, before[0].item, SUNNY).events == []


@both_recipes
def test_the_bundle_alone_treats_everyone_as_new(bundle, rec, load, tmp_path):
    alone = load(shutil.copytree(bundle, tmp_path / "shipped"))
    assert alone.recommend(KNOWN, SUNNY) == rec.recommend(NEW, SUNNY) != rec.recommend(KNOWN, SUNNY)


def test_many_users_get_the_answers_that_each_would(rec):
    rec.feedback("critic", "beach", SUNNY, rating=1)
    requests = [(user, sensed) for user in (KNOWN, NEW, "critic", "person-7") for sensed in (SUNNY, RAINY, None)]
    for request, result in zip(requests, rec.recommend_many(requests, 3), strict=True):
        alone = rec.recommend(*request, 3)
        assert [entry.score for entry in result] == pytest.approx([entry.score for entry in alone], abs=1e-3)
