"""The protocols, the caps and the verdict."""

import numpy as np
import pandas as pd
import pytest

from runtime.errors import InputError
from tests.evaluation import planted_log, use_counting_model
from trainer.evaluation import evaluate
from trainer.evaluation.settings import EvaluationSettings
from trainer.evaluation.splits import divide, group_numbers
from trainer.reading import read_log


@pytest.fixture
def trained_on(monkeypatch):
    return use_counting_model(monkeypatch)


def with_times(frame):
    hours = np.random.default_rng(1).permutation(len(frame))
    return frame.assign(timestamp=pd.Timestamp("2024-03-01") + pd.to_timedelta(hours, "h"))


def splits_of(protocol, frame):
    log = read_log(frame).log
    situation = group_numbers(log.user, *log.conditions.T)
    return log, list(divide(protocol, log, situation, EvaluationSettings(), None, seed=0).splits)


def test_a_real_model_finds_the_planted_context():
    evaluation = evaluate(planted_log(users=80), protocols=["discover"], max_folds=1)
    task = evaluation.results["discover"]
    assert {lead.outcome for lead in task.model_against.values()} == {"better"}
    assert list(task.dimensions) == ["weather", "noise"]
    assert task.dimensions["weather"].outcome == "better"
    assert "the model earns its keep:" in evaluation.verdict
    assert "The context earns its keep:" in evaluation.verdict


def test_context_that_decides_nothing_gets_no_credit(trained_on):
    evaluation = evaluate(planted_log(context_matters=False))
    assert "The context has not been shown to earn its keep" in evaluation.verdict
    assert evaluation.results["repeat"].dimensions["noise"].difference == 0


def test_a_model_that_loses_to_a_baseline_is_told_so(trained_on):
    frame = planted_log()
    frame["item"] = frame["user"] + "'s " + frame["rating"].astype(str)  # only memory can find these
    assert "the model does not earn its keep: it loses" in evaluate(frame, protocols=["repeat"]).verdict


@pytest.mark.parametrize(
    ("protocol", "unit"),
    [("repeat", ["user", "item", "weather", "noise"]), ("discover", ["user", "item"]), ("new-users", ["user"])],
)
def test_folds_hold_out_every_row_once_and_keep_units_whole(protocol, unit):
    frame = planted_log()
    _, splits = splits_of(protocol, frame)
    assert np.array_equal(sum(~split.train for split in splits), np.ones(len(frame)))
    for split in splits:
        assert frame[split.train].merge(frame[~split.train], on=unit).empty
        for task in split.tasks:
            assert not (task.test & (task.history | split.train)).any()


def test_new_users_are_given_their_earliest_events_and_tested_on_the_same_later_ones():
    lengths = {"u0": 24, "u1": 20, "u2": 6, "u3": 5, "u4": 1}
    frame = with_times(pd.concat(planted_log().query("user == @user")[:count] for user, count in lengths.items()))
    log, splits = splits_of("new-users", frame)
    sizes = {}
    for split in splits:
        (user,) = set(log.user[~split.train])
        sizes[log.users[user]] = [(task.history.sum(), task.test.sum()) for task in split.tasks]
        times = np.sort(log.time_s[~split.train])
        for task in split.tasks:
            assert sorted(log.time_s[task.history]) == list(times[: task.history.sum()])
            assert sorted(log.time_s[task.test]) == list(times[len(times) - task.test.sum() :])
    assert sizes == {
        "u0": [(0, 4), (5, 4), (20, 4)],
        "u1": [(0, 15), (5, 15), (20, 0)],
        "u2": [(0, 1), (5, 1), (6, 0)],
        "u3": [(0, 5), (5, 0), (5, 0)],
        "u4": [(0, 1), (1, 0), (1, 0)],
    }


def test_time_trains_on_the_past_alone():
    log, (split,) = splits_of("time", with_times(planted_log(users=10, events=10)))
    (task,) = split.tasks
    assert (split.train.sum(), task.test.sum()) == (80, 20)
    assert log.time_s[split.train].max() < log.time_s[task.test].min()


def test_time_states_the_share_that_it_tests_on_a_log_of_dates():
    frame = planted_log(users=10, events=10).assign(date=np.repeat(["2024-03-01", "2024-03-02"], [51, 49]))
    _, (split,) = splits_of("time", frame)
    assert (split.tasks[0].test.sum(), split.tasks[0].description[:14]) == (49, "The latest 49%")


@pytest.mark.parametrize(
    ("columns", "options", "tests"),
    [
        (["user", "item"], {}, ["live", "install"]),
        (["user", "item", "rating"], {}, ["live", "install", "time"]),
        (["user", "item", "noise"], {"fold_columns": {"repeat": "noise"}}, ["repeat", "discover", "new-users-0"]),
    ],
)
def test_a_timed_log_is_replayed_unless_random_rows_are_asked_for(trained_on, columns, options, tests):
    evaluation = evaluate(with_times(planted_log()[columns]), max_folds=1, **options)
    assert list(evaluation.results)[:3] == tests
    assert ("sees the users' future" in str(evaluation)) == ("repeat" in tests)


def test_the_verdict_names_the_tests_that_it_could_not_judge(trained_on):
    frame = planted_log().groupby("user").head(18)
    verdict = evaluate(pd.concat([frame, planted_log(users=2, seed=1)]), folds=2).verdict
    assert "it helps in all 4 tests that could be judged." in verdict
    assert verdict.endswith("Too few users took part to judge new-users-20.")


def test_one_training_with_context_and_one_without_serve_a_fold(trained_on):
    evaluation = evaluate(with_times(planted_log()), protocols=["repeat", "discover", "new-users", "time"], folds=2)
    assert list(evaluation.results) == ["repeat", "discover", "new-users-0", "new-users-5", "new-users-20", "time"]
    assert [bool(log.dimensions) for log in trained_on] == [True, False] * (3 * 2 + 1)
    assert evaluation.trainings == len(trained_on)


def test_a_usage_log_without_context_shares_trainings_and_has_no_rating_metrics(trained_on):
    evaluation = evaluate(planted_log()[["user", "item"]], protocols=["repeat", "discover"])
    assert len(trained_on) == 5
    assert list(evaluation.results["repeat"].metrics) == ["model", "own-history", "most-popular"]
    assert "RMSE" not in str(evaluation)
    assert evaluation.verdict.endswith("The log has no context to judge.")


def test_caps_are_kept_and_announced(trained_on):
    evaluation = evaluate(planted_log(), protocols=["repeat"], max_folds=2, max_queries=30)
    task = evaluation.results["repeat"]
    assert (task.folds, task.queries, task.ratings, len(trained_on)) == (2, 60, 60, 4)
    assert f"60 of {task.queries_available} queries" in str(evaluation)
    assert ["--max-folds" in evaluation.notes[0], "--max-queries" in evaluation.notes[1]] == [True, True]


def test_default_caps_follow_the_size_of_the_log():
    small, large = (
        EvaluationSettings().sized_for(rows, items, "default") for rows, items in ((5_000, 80), (10**7, 10**6))
    )
    assert (small.max_folds, small.max_queries, large.max_folds, large.max_queries) == (20, 20_000, 1, 1_000)


def test_the_seed_decides_the_result(trained_on):
    first, again, other = (evaluate(planted_log(), max_folds=1, max_queries=20, seed=s).results for s in (1, 1, 2))
    assert first == again != other


def test_one_user_gets_figures_and_no_verdict(trained_on):
    evaluation = evaluate(planted_log(users=1, events=80))
    assert list(evaluation.results) == ["repeat"]
    assert evaluation.results["repeat"].metrics["model"]["MAP@10"].standard_error is None
    assert evaluation.verdict.startswith("There is no telling")
    assert "new-users-0 is left out" in str(evaluation)


def test_lists_longer_than_the_catalogue_find_everything(trained_on):
    metrics = evaluate(planted_log(), protocols=["discover"], k=100).results["discover"].metrics
    assert [system["Recall@100"].mean for system in metrics.values()] == pytest.approx([1] * 4)


def test_rows_without_a_fold_are_always_trained_on(trained_on):
    frame = planted_log().assign(part=["", "", "", "test"] * 240)
    evaluation = evaluate(frame, protocols=["repeat"], fold_columns={"repeat": "part"})
    assert [len(log) for log in trained_on] == [720, 720]
    assert evaluation.notes == ["repeat always trains on 720 rows without a fold."]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (1, {}, "too small to evaluate"),
        (None, {"protocols": ["time"]}, "needs timestamps"),
        (None, {"protocols": ["live"]}, "needs timestamps"),
        (None, {"fold_columns": {"install": "noise"}}, "needs timestamps"),
        (None, {"protocols": ["random"]}, "Unknown protocol"),
        (None, {"folds": 1}, "--folds must be"),
        (None, {"k": 0}, "--k must be"),
        (None, {"max_queries": 0}, "--max-queries must be"),
        (None, {"fold_columns": {"time": "noise"}}, "A fold column is for one of"),
        (None, {"fold_columns": {"repeat": "nope"}}, "has no column"),
        (None, {"fold_columns": {"repeat": "noise"}, "protocols": ["discover"]}, "not among the chosen"),
        (None, {"fold_columns": {"discover": "noise"}}, "one user-item pair in several folds"),
        (None, {"fold_columns": {"new-users": "noise"}}, "one user in several folds"),
        (1, {"fold_columns": {"repeat": "noise"}}, "has 1 value"),
    ],
)
def test_what_cannot_be_evaluated_is_refused_before_any_training(trained_on, rows, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(planted_log()[:rows], **options)
    assert not trained_on
