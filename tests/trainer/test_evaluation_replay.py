"""The live and install protocols, their baselines, and the verdict on a household."""

import numpy as np
import pandas as pd
import pytest

from tests.evaluation import timed_log, use_counting_model
from trainer.evaluation import evaluate
from trainer.evaluation.counting_rules import CountingRule, Weighting, rule_ranks, tuned_rules
from trainer.evaluation.metrics import next_event_metrics
from trainer.evaluation.replay import Replay
from trainer.evaluation.settings import EvaluationSettings
from trainer.evaluation.splits import divide
from trainer.reading import read_log

MISS = np.inf


@pytest.fixture
def trained_on(monkeypatch):
    return use_counting_model(monkeypatch)


def first_replay(frame, protocol="live", cells=None):
    log = read_log(frame).log
    settings = EvaluationSettings(fold_columns={"install": "part"})
    return Replay(log, next(divide(protocol, log, log.user, settings, cells, seed=0).splits))


def test_next_event_metrics():
    metrics = next_event_metrics(np.array([1, 2, 8, MISS]), 10)
    assert {name: values.mean() for name, values in metrics.items()} == {
        "MRR@10": (1 + 1 / 2 + 1 / 8) / 4, "Hit@1": 0.25, "Hit@5": 0.5, "Hit@10": 0.75,
    }  # fmt: skip


def test_live_tests_the_last_fifth_of_each_user_whatever_the_order_of_the_file():
    lengths = {"u0": 20, "u1": 11, "u2": 2, "u3": 1}
    frame = pd.concat(timed_log().query("user == @user")[:count] for user, count in lengths.items())
    replay = first_replay(frame.sample(frac=1, random_state=0))
    log = replay.log
    for user, tested in {"u0": 4, "u1": 3, "u2": 1, "u3": 0}.items():
        own = log.user == log.users.index(user)
        assert replay.trained[own].tolist() == [True] * (lengths[user] - tested) + [False] * tested
        assert (np.diff(log.time_s[own]) > 0).all()


def test_install_counts_every_event_of_every_user_once(trained_on):
    frame = timed_log(users=4).groupby("user").sample(frac=1, random_state=0)[:-30]
    task = evaluate(frame, protocols=["install"]).results["install"]
    assert (task.folds, task.queries) == (4, 130)
    assert [len(set(log.user)) for log in trained_on] == [3] * 8


@pytest.mark.parametrize(
    ("weighting", "left_out", "ranks"),
    [
        (Weighting("nothing"), "nothing", [3, MISS, MISS, 3, 1, MISS]),
        (Weighting("order"), "nothing", [3, MISS, 1, 2, 3, 3]),
        (Weighting("order"), "the last item", [3, MISS, MISS, 1, 2, 2]),
        (Weighting("order"), "every item met", [3, MISS, MISS, MISS, 1, MISS]),
        (Weighting("count"), "nothing", [3, MISS, 2, 2, 3, 2]),
        (Weighting("count", "an hour"), "nothing", [3, MISS, 1, 2, 3, 3]),
        (Weighting("count", None, 0.6), "nothing", [3, MISS, 1, 1, 3, 1]),
    ],
)
def test_counting_rules_against_ranks_worked_on_paper(weighting, left_out, ranks):
    """The crowd likes a, b and c in that order, and only ann ever meets x."""
    rows = [("bo", item, "2024-03-01T12:00") for item in "aaabbc"]
    moments = ["04T08:00", "04T20:00", "05T20:00", "06T08:00", "06T12:00", "06T20:00"]
    rows += [("ann", item, f"2024-03-{moment}") for item, moment in zip("cxxcax", moments, strict=True)]
    frame = pd.DataFrame(rows, columns=["user", "item", "time"])
    replay = first_replay(frame, "install", np.where(frame.user == "ann", "test", ""))
    assert (
        rule_ranks(replay, [CountingRule(weighting, left_out)], replay.queries, replay.trained, 10)[0].tolist() == ranks
    )


def test_baselines_are_tuned_on_the_training_part_alone():
    frame = timed_log(users=3, events=50)
    turn = frame.groupby("user").cumcount()
    frame["item"] = frame.user + np.where(turn < 40, (turn % 2).astype(str), "stays")
    rules = tuned_rules(first_replay(frame), 10, np.random.default_rng(0))
    assert rules["most-recent"].left_out == "the last item"


@pytest.mark.parametrize(
    ("users", "events", "unit", "is_judged"), [(2, 250, "days", True), (2, 50, "days", False), (8, 50, "users", True)]
)
def test_a_household_is_tested_over_days(trained_on, users, events, unit, is_judged):
    frame = timed_log(users, events, items=3)
    frame["item"] = frame.user + frame["item"]  # the counting model knows nobody, so it loses
    evaluation = evaluate(frame, protocols=["live"])
    assert (evaluation.results["live"].tested_over, evaluation.results["live"].days) == (unit, events // 25)
    assert ("it loses to a baseline under live" in evaluation.verdict) == is_judged
    assert ("not tested: too few days" in str(evaluation)) != is_judged


def test_a_replay_finds_the_dimension_that_matters_and_keeps_to_the_cap(trained_on):
    frame = timed_log(users=20, events=100)
    frame["item"] += np.where(frame.time.dt.hour < 12, "am", "pm")
    task = evaluate(frame, protocols=["live"], max_queries=300).results["live"]
    assert (task.queries, task.queries_available) == (300, 400)
    assert [name for name, loss in task.dimensions.items() if loss.outcome == "better"] == ["part_of_day"]


@pytest.mark.parametrize(("users", "events"), [(2, 250), (12, 40)], ids=["over days", "over users"])
def test_the_verdict_seldom_finds_anything_in_noise(trained_on, monkeypatch, users, events):
    """Every item is as likely as any other, so no system is better than another and the weather means nothing."""
    reading = read_log(timed_log(users, events))
    monkeypatch.setattr("trainer.reading.read_log", lambda *_, **__: reading)
    monkeypatch.setattr("trainer.evaluation.counting_rules.LEFT_OUT", ("nothing",))  # quicker
    alarms = 0
    for seed in range(100):
        reading.log.item[:] = np.random.default_rng(seed).integers(12, size=users * events)
        alarms += evaluate(None, protocols=["live"]).verdict.count("has not been shown to earn its keep") != 2
    assert alarms <= 7
