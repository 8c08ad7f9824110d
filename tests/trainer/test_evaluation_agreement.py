"""The evaluation's replay gives what a device gives, and what the independent replay script measures."""

import os
import runpy
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import exporter
from runtime.errors import InputError
from runtime.personal.events_json import time_as_text
from trainer import checkpoint, training
from trainer.evaluation import evaluate
from trainer.evaluation.bundle_replay import replay_bundle
from trainer.evaluation.replay import Replay
from trainer.evaluation.replayed_model import ReplayedModel
from trainer.evaluation.results import MODEL
from trainer.evaluation.splits import Split, Task


def with_later_events(log):
    """Three known users and three new ones live others' events. Some are on new items, and some are dislikes."""
    copied = np.flatnonzero(log.user < 6)
    longer = log.take(np.append(np.arange(len(log)), copied))
    longer = replace(longer, users=[*log.users, "new-0", "new-1", "new-2"], items=[*log.items, "own-0", "own-1"])
    for number, user in enumerate([10, 11, 12, *range(len(log.users), len(longer.users))]):
        rows = len(log) + np.flatnonzero(log.user[copied] == number)
        longer.user[rows] = user
        if user < len(log.users):
            longer.time_s[rows] += log.time_s[log.user == user].max() + 3_600 - longer.time_s[rows].min()
        longer.item[rows[2::2]], longer.rating[rows[2::2]] = len(log.items) + number % 2, 5
        longer.rating[rows[11]], longer.conditions[rows[11]], longer.item[rows[11]] = 1, 0, longer.item[rows[2]]
    is_later = np.arange(len(longer)) >= len(log)
    return Replay(longer, Split(~is_later, [Task("live", "", ~is_later, is_later, None)]))


def as_histories(log, rows):
    labels = [None, *((each["name"], label) for each in log.context["dimensions"] for label in each["labels"])]
    histories = {}
    for row in rows:
        event = {
            "id": f"later-{row}",
            "time": time_as_text(log.time_s[row], int(log.offset_s[row])),
            "item": log.items[log.item[row]],
            "labels": dict(labels[condition] for condition in log.conditions[row] if condition),
            "rating": float(log.rating[row]),
            "scale": log.scale._asdict(),
        }
        histories.setdefault(log.users[log.user[row]], []).append(event)
    return histories


def test_ranks_agree_with_the_exported_bundle(sample_bundle):
    trained = checkpoint.load(sample_bundle.parent, "aenn")
    replay = with_later_events(trained.log)
    log, events = replay.log, replay.queries
    (ours,) = ReplayedModel(trained, replay).ranks(events, log.conditions[None, events], 10)
    devices = np.array(replay_bundle(sample_bundle, as_histories(log, np.flatnonzero(~replay.trained))))
    assert (ours == devices).mean() > 0.9  # int8 swaps some neighbours
    assert (1 / ours).mean() == pytest.approx((1 / devices).mean(), rel=0.03)

    for user in np.unique(log.user[events]):
        on_own_item = ours[(log.user[events] == user) & (log.item[events] >= replay.trained_items)]
        assert np.isinf(on_own_item[[0, 5]]).all()  # before it is met, and after the dislike
        assert np.isfinite(on_own_item).any()


def test_a_bundle_is_not_tested_on_what_it_was_told(sample_bundle):
    events = {"ana": [{"id": "first", "item": "a place of her own"}]}
    assert replay_bundle(sample_bundle, events, k=200) == [np.inf]
    assert replay_bundle(sample_bundle, {"ana": [events["ana"][0] | {"id": "next"}]}, earlier=events, k=200)[0] < 200
    with pytest.raises(InputError, match="in the history already"):
        replay_bundle(sample_bundle, events, earlier=events)


@pytest.mark.skipif(not os.environ.get("CARS_DATA"), reason="CARS_DATA is not set")
@pytest.mark.parametrize("protocol", ["live", "install"])
def test_agrees_with_the_replay_script(monkeypatch, tmp_path, load, protocol):
    data = Path(os.environ["CARS_DATA"])
    script = SimpleNamespace(**runpy.run_path(str(data.parent / "tools" / "replay.py")))
    table = script.load(data / "live" / "desktop-apps.csv.gz")
    parts = table.groupby(["user", "part"])
    table = table[np.where(table.part == "train", parts.cumcount(ascending=False) < 400, parts.cumcount() < 100)]
    table = table[table.part.isin(["train", protocol])]

    def train_and_save(part, config, catalogue, has_context):
        checkpoint.save(trained := training.train(part, config, catalogue), tmp_path)
        return {MODEL: trained}

    monkeypatch.setattr("trainer.evaluation.run._train_models", train_and_save)
    frame, folds = table.drop(columns="part"), {}
    if protocol == "install":
        frame["held_out"], folds = np.where(table.part == "train", "", "yes"), {"install": "held_out"}
    task = evaluate(frame, protocols=[protocol], fold_columns=folds).results[protocol]

    recommender = load(exporter.export(tmp_path, quantize="none"))
    theirs = script.replay(
        table,
        protocol,
        lambda user, sensed: [entry.item for entry in recommender.recommend(user, sensed)],
        recommender.feedback,
    )
    assert task.queries == (table.part == protocol).sum()
    assert {name: figure.mean for name, figure in task.metrics[MODEL].items()} == pytest.approx(theirs, abs=0.005)
