"""Patterns planted in time. Each is built so that a model that is blind to one thing cannot find it."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
import torch

import exporter
import runtime
from tests.bundles import ids
from tests.synthetic import MODELS
from trainer import checkpoint, training
from trainer.config import Config
from trainer.contract import Request
from trainer.reading import read_log
from trainer.scoring import Scorer

START = datetime(2025, 3, 3, tzinfo=UTC)
ITEMS = [f"thing-{number}" for number in range(80)]
KILOMETRE = 1 / 111.2
DAYS, NIGHTS = 12, (20, 23.5)


def at(day, hour, minute=0):
    return {"time": (START + timedelta(days=day, hours=hour, minutes=minute)).isoformat()}


def routine(things, days, rng):
    """Synthetic days of one person, as (item, sensed). Which things play which part is theirs alone.

    early and late differ by the hour alone, within one part of the day. A cue decides its answer, whenever it comes.
    The evening's habit gives way to another. An early night brings back the afternoon's answer, a late one the other.
    """
    early, late, *cues, first_answer, second_answer, old, new = things
    for day in days:
        yield from ((item, at(day, hour)) for item, hour in ((early, 6.5), (late, 11)) if rng.random() < 0.6)
        turn, hour, is_late = rng.integers(2), rng.uniform(12.5, 17), rng.integers(2)
        yield cues[turn], at(day, hour)
        yield (first_answer, second_answer)[turn], at(day, hour, 2)
        yield old if day < 7 else new, at(day, 19)
        yield (first_answer, second_answer)[turn ^ is_late], at(day, NIGHTS[is_late])


def routines_log():
    rng = np.random.default_rng(0)
    rows = []
    for user in range(60):
        # Each person's habit changes on another day of the log.
        events = routine(rng.choice(ITEMS[:60], 8, replace=False), range(-int(rng.integers(6)), DAYS), rng)
        rows += [{"user": f"person-{user}", "item": item, **sensed} for item, sensed in events]
        # The crowd's sequences: nobody does one twice.
        for day, leader in enumerate(rng.choice(range(60, 70), 5, replace=False)):
            pair = [{"item": ITEMS[leader + 10 * step], **at(2 * day, 4, step)} for step in range(2)]
            rows += [{"user": f"person-{user}", **event} for event in pair]
    return pd.DataFrame(rows)


def places():
    return pd.DataFrame({"item": ITEMS, "latitude": 50 + KILOMETRE * np.arange(len(ITEMS)), "longitude": 8.0})


@pytest.fixture(scope="module")
def bundle_of(built_once):
    def bundle(model="aenn", network=True):
        def build(folder):
            reading = read_log(routines_log(), items=places())
            checkpoint.save(training.train(reading.log, Config(model, network=network), reading.catalogue), folder)
            exporter.export(folder, model)

        return built_once(f"routines-{model}-{network}", build) / f"{model}-int8"

    return bundle


OWN = ITEMS[10:18]
EARLY, LATE, FIRST_CUE, SECOND_CUE, FIRST_ANSWER, SECOND_ANSWER, OLD, NEW = OWN


def tell(rec, user, things=OWN, days=range(11)):
    for item, sensed in routine(things, days, np.random.default_rng(1)):
        rec.feedback(user, item, sensed)
    return user


@pytest.fixture(params=MODELS)
def rec(request, bundle_of, load):
    return load(bundle_of(request.param))


def first(rec, user, sensed, only=None):
    return rec.recommend(user, sensed, only=only)[0].item


def test_the_hour_and_the_age_of_events(rec):
    user = tell(rec, "ana")
    assert [first(rec, user, at(11, hour), [EARLY, LATE]) for hour in (6.5, 11)] == [EARLY, LATE]
    assert first(rec, user, at(11, 19), [OLD, NEW]) == NEW  # used four times, against seven
    assert "time" in {reason.kind for reason in rec.explain(user, EARLY, at(11, 6.5)).reasons}


def test_the_users_own_order(rec):
    for cue, answer in ((FIRST_CUE, FIRST_ANSWER), (SECOND_CUE, SECOND_ANSWER)):
        rec.feedback(user := tell(rec, cue), cue, at(11, 14))
        assert first(rec, user, at(11, 14, 2)) == answer
        reasons = rec.explain(user, answer, at(11, 14, 2)).reasons
        assert f"You often use it after {cue}" in [reason.text for reason in reasons]


def test_the_crowds_order(rec):
    for user, leader in (("ana", 61), ("bo", 66)):
        rec.feedback(user, ITEMS[leader], at(20, 4))
        assert first(rec, user, at(20, 4, 1)) == ITEMS[leader + 10]


def night_answers(rec):
    """Exclusive or, which no sum of the hour's effect and the item's recency can give."""
    answers = []
    for cue, answer in ((FIRST_CUE, FIRST_ANSWER), (SECOND_CUE, SECOND_ANSWER)):
        user = tell(rec, cue)
        for item, sensed in ((cue, at(11, 14)), (answer, at(11, 14, 2)), (NEW, at(11, 19))):
            rec.feedback(user, item, sensed)
        answers += [first(rec, user, at(11, hour), OWN[4:6]) for hour in NIGHTS]
    return answers


RIGHT_AT_NIGHT = [FIRST_ANSWER, SECOND_ANSWER, SECOND_ANSWER, FIRST_ANSWER]


def test_the_papers_network_finds_what_the_hour_makes_of_the_evidence(rec):
    assert night_answers(rec) == RIGHT_AT_NIGHT


def test_a_linear_score_does_not(bundle_of, load):
    assert night_answers(load(bundle_of(network=False))) != RIGHT_AT_NIGHT


def test_items_that_the_bundle_lacks_are_ranked_from_the_users_own_events(rec, tmp_path):
    things = [f"lamp {name}" for name in "hgfedcba"]
    rec.feedback(user := tell(rec, "ana", things), things[2], at(11, 14))
    result = rec.recommend(user, at(11, 14, 2))
    assert (result[0].item, result[0].title) == (things[4], None)
    assert rec.explain(user, things[4], at(11, 14, 2)).score == pytest.approx(result[0].score, abs=1e-4)
    assert things[4] not in ids(rec.recommend(user, at(11, 14, 2), exclude=[things[4]]))
    assert not set(things) & {*ids(rec.recommend(user, new_only=True)), *ids(rec.recommend("bo", k=100))}
    with runtime.load(rec.bundle.folder, tmp_path / "profiles.sqlite") as fresh:
        assert fresh.recommend(user, at(11, 14, 2)) == result


@pytest.mark.parametrize("sensed", [None, at(400, 3), at(-5_000, 15), {"time": "1970-01-01T00:05:00+00:00"}], ids=str)
def test_habits_come_first_when_the_clock_says_nothing(bundle_of, load, sensed):
    rec = load(bundle_of())
    user = tell(rec, "ana")
    for minute, whim in enumerate(ITEMS[40:44]):
        rec.feedback(user, whim, at(11, 1, minute))
    assert set(ids(rec.recommend(user, sensed, k=4))) <= set(OWN)


def test_an_absence_does_not_age_a_history(bundle_of, load):
    rec = load(bundle_of())
    rec.feedback(user := tell(rec, "ana"), SECOND_CUE, at(700, 14))
    assert first(rec, user, at(700, 14, 2)) == SECOND_ANSWER


def test_a_sensed_position_ranks_nearer_items_higher(rec):
    ends = [ITEMS[3], ITEMS[70]]
    assert [first(rec, "ana", {"position": (50 + KILOMETRE * km, 8.001)}, ends) for km in (3, 70)] == ends
    reasons = rec.explain("ana", ends[0], {"position": (50 + KILOMETRE * 3.4, 8)}).reasons
    assert "It is 400 m away" in [reason.text for reason in reasons]


@pytest.mark.parametrize("timed", [True, False])
def test_a_log_without_repeats_does_not_bury_a_habit(timed, load, tmp_path):
    rng = np.random.default_rng(0)
    rows = [
        {"user": f"reader-{user}", "item": item, **(at(day, 20) if timed else {})}
        for user in range(40)
        for day, item in enumerate(rng.choice(ITEMS, 15, replace=False))
    ]
    checkpoint.save(training.train(read_log(pd.DataFrame(rows)).log, Config()), tmp_path)
    rec = load(exporter.export(tmp_path))
    rec.feedback("ana", ITEMS[1], at(0, 9))
    for day in range(50):
        rec.feedback("ana", ITEMS[0], at(day, 20))
    listed = ids(rec.recommend("ana", at(50, 20)))
    assert listed[0] == ITEMS[0]
    assert ITEMS[1] not in listed


@pytest.mark.parametrize("model", MODELS)
@torch.no_grad()
def test_far_below_what_training_showed_an_item_follows_its_first_score(bundle_of, model):
    trained = checkpoint.load(bundle_of(model).parent, model)
    scorer = Scorer(trained, trained.log)
    state, request = scorer.whole_state(np.array([0])), Request.unsensed(1, len(trained.log.dimensions))
    rows = torch.tensor([[5]])
    vector = scorer.tables.at(rows[0]).vector
    low, lower = (
        scorer.model.rescore(state, request, -drop * vector / vector.square().sum(), scorer.tables, rows)[0, -1].item()
        for drop in (30, 50)
    )
    assert low - lower == pytest.approx(20, abs=0.01)
