"""Metrics, standard errors and baselines against cases worked on paper, and against the independent yardstick."""

import math
import os
import runpy
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix

from tests.evaluation import use_counting_model
from trainer.evaluation import evaluate
from trainer.evaluation.metrics import NO_ITEM, Sample, coverage, estimate, ranking_metrics, rating_metrics
from trainer.evaluation.queries import Queries, spread_over_users
from trainer.evaluation.systems import MostPopular, OwnHistory, TrainingCounts
from trainer.evaluation.verdict import compare, compare_dimensions
from trainer.reading import ReadOptions, read_log


def sample(users, values):
    return Sample.over_users(np.array(users), np.array(values, float))


def test_ranking_metrics():
    relevant = csr_matrix(np.array([[1, 0, 1, 0, 0], [1, 1, 1, 1, 0], [1, 0, 0, 0, 0]], bool))
    metrics = ranking_metrics(np.array([[2, 4, 0], [4, 1, 3], [3, NO_ITEM, NO_ITEM]]), relevant)
    second = 1 / math.log2(3)
    assert metrics["P@3"] == pytest.approx([2 / 3, 2 / 3, 0])
    assert metrics["Recall@3"] == pytest.approx([1, 1 / 2, 0])
    assert metrics["MAP@3"] == pytest.approx([(1 + 2 / 3) / 2, (1 / 2 + 2 / 3) / 4, 0])
    assert metrics["NDCG@3"] == pytest.approx([1.5 / (1 + second), (second + 0.5) / (1.5 + second), 0])


def test_coverage_counts_distinct_items_and_no_padding():
    assert estimate([coverage(np.array([[0, 1], [1, NO_ITEM]]), 8, fold=0)]).mean == 0.25


def test_every_user_counts_once():
    result = estimate([sample([0, 0, 0, 1, 2], [0, 0.5, 1, 0.2, 0.8])])
    assert result.mean == pytest.approx(0.5)
    assert result.standard_error == pytest.approx(0.3 / math.sqrt(3))


def test_the_same_users_in_more_folds_do_not_shrink_the_error():
    fold = sample([0, 1, 2], [0.5, 0.2, 0.8])
    assert estimate([fold] * 5).standard_error == pytest.approx(estimate([fold]).standard_error)
    assert estimate([sample([0, 0], [0, 1])]).standard_error is None


def test_rating_metrics():
    metrics = rating_metrics(np.array([0, 1]), np.array([1.0, -7.0]))
    rmse, mae = estimate([metrics["RMSE"]]), estimate([metrics["MAE"]])
    assert (mae.mean, mae.standard_error) == pytest.approx((4, 3))
    assert (rmse.mean, rmse.standard_error) == pytest.approx((5, 24 / (2 * 5)))  # squares 1 and 49: 25 ± 24
    assert estimate([rating_metrics(np.array([0]), np.zeros(1))["RMSE"]]).mean == 0


@pytest.mark.parametrize(
    ("differences", "outcome"),
    [([0.2, 0.3] * 5, "better"), ([-0.2, -0.3] * 5, "worse"), ([0.5, -0.1] * 5, "unclear"), ([0.5] * 3, "unclear")],
)
def test_a_difference_must_clear_the_noise(differences, outcome):
    assert compare([sample(range(len(differences)), differences)]).outcome == outcome


NOISES = {
    "even": lambda rng, users: rng.normal(size=len(users)),
    "sparse": lambda rng, users: rng.choice([-1, 0, 1], len(users), p=[0.03, 0.94, 0.03]),
    "a taste per user": lambda rng, users: rng.normal(size=users.max() + 1)[users] + rng.normal(size=len(users)),
}


@pytest.mark.parametrize("noise", NOISES.values(), ids=NOISES)
@pytest.mark.parametrize("events", [[20] * 8, 400 // np.arange(1, 41)], ids=["8 alike", "40 unlike"])
def test_noise_is_seldom_called_a_difference(noise, events):
    rng, users = np.random.default_rng(0), np.repeat(np.arange(len(events)), events)
    alarms = [compare([Sample.over_events(users, noise(rng, users))]).outcome != "unclear" for _ in range(1_000)]
    assert np.mean(alarms) < 0.02


def test_many_noise_dimensions_raise_no_more_alarms_than_one():
    rng = np.random.default_rng(0)
    runs = ({str(name): [sample(range(30), rng.normal(size=30))] for name in range(30)} for _ in range(100))
    assert sum(any(loss.outcome != "unclear" for loss in compare_dimensions(run).values()) for run in runs) <= 4


def test_a_capped_sample_reaches_every_user_before_anyone_twice():
    users = np.repeat([3, 5, 9], [50, 1, 4])
    rng = np.random.default_rng(0)
    assert users[spread_over_users(users, 7, rng)].tolist() == [3, 3, 3, 5, 9, 9, 9]
    assert len(set(users[spread_over_users(users, 2, rng)])) == 2


def baseline_lists(rows, system, excluded=""):
    log = read_log(pd.DataFrame([row.split(" ") for row in rows], columns=["user", "item", "rating"])).log
    out = np.array([log.items.index(item) for item in excluded], int)
    query = Queries(np.array([log.users.index("ann")]), log.conditions[:1], None, [out])
    return "".join(log.items[row] for row in system(TrainingCounts(log), log).lists(query, 5)[0] if row != NO_ITEM)


CROWD = ["bo a 5", "cy a 5", "di a 5", "ed a 5", "bo b 5", "cy b 5", "di b 5", "bo d 1"]


def test_baselines_where_people_return():
    rows = [*CROWD, "ann c 5", "ann c 4", "ann d 5", "ann a 1"]
    assert baseline_lists(rows, MostPopular) == "abcd"
    assert baseline_lists(rows, OwnHistory) == "dcab"
    assert baseline_lists(rows, OwnHistory, excluded="ca") == "db"


def test_own_history_keeps_a_rating_of_zero_and_on_a_usage_log_counts_uses():
    assert baseline_lists([*CROWD, "ann c 0", "ann c 0", "ann d 1"], OwnHistory) == "dcab"
    uses = [f"{row[:-2]} " for row in CROWD] + ["ann d ", "ann c ", "ann c ", "ann b 0"]
    assert baseline_lists(uses, OwnHistory) == "cdab"


def test_baselines_put_met_items_last_where_nobody_returns():
    rows = [*CROWD, "ann a 5", "cy c 5"]
    assert baseline_lists(rows, MostPopular) == baseline_lists(rows, OwnHistory) == "bcda"


def test_baseline_ratings():
    frame = pd.DataFrame({"user": ["ann", "ann", "bo", "bo"], "item": ["a", "a", "b", "a"], "rating": [5, 4, 1, 2]})
    log = read_log(frame).log
    crowd = TrainingCounts(log)
    a, b = 3 + 2 / (3 + 3), 3 - 2 / (1 + 3)
    assert MostPopular(crowd, log).ratings(log) == pytest.approx([a, a, b, a])
    assert OwnHistory(crowd, log.take(slice(3))).ratings(log) == pytest.approx([4.5, 4.5, 1, a + (1 - b) / (1 + 3)])


@pytest.mark.skipif(not os.environ.get("CARS_DATA"), reason="CARS_DATA is not set")
@pytest.mark.parametrize("data_set", ["depaulmovie", "tijuana_q8"])
@pytest.mark.parametrize(("protocol", "column"), [("repeat", "fold"), ("discover", "pair_fold")])
def test_agrees_with_the_yardstick(monkeypatch, data_set, protocol, column):
    from benchmarks.folds import FOLDS, Fold, best_of, data_folder

    yardstick = SimpleNamespace(**runpy.run_path(str(data_folder().parent / "tools" / "yardstick.py")))
    trained_on = use_counting_model(monkeypatch)
    ours = evaluate(
        data_folder() / "folds" / f"{data_set}.csv",
        options=ReadOptions(ignore=list({"fold", "pair_fold"} - {column})),
        protocols=[protocol],
        fold_columns={protocol: column},
    )
    items = trained_on[0].items

    def by_the_yardstick(fold):
        first, liked = fold.dimensions[0], fold.train[fold.train.rating >= 4]
        likes, known = liked.groupby([first, "item"]).size().to_dict(), set(fold.train["item"])

        def ranker(user, sensed, excluded):
            order = sorted(range(len(items)), key=lambda row: (likes.get((sensed.get(first, ""), items[row]), 0), row))
            return best_of(items, order[::-1], excluded | (set(items) - known))

        queries, guesses = yardstick.queries(fold.train, fold.test, fold.dimensions, protocol), [3] * len(fold.test)
        figures = yardstick.ranking(queries, lambda user, labels, out: ranker(user, fold.sensed(labels), out))
        figures |= yardstick.errors(fold.test, guesses)
        assert fold.ranking(ranker) | fold.rating_errors(guesses) == pytest.approx(figures, abs=1e-9)
        return figures

    theirs = pd.DataFrame([by_the_yardstick(Fold.load(data_set, protocol, number)) for number in range(FOLDS)]).mean()
    metrics = ours.results[protocol].metrics["model"]
    assert {name: metrics[name].mean for name in theirs.index} == pytest.approx(theirs.to_dict(), abs=1e-9)
