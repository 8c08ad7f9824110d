import json
import shutil
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import exporter
import runtime
import trainer
from exporter.retraining import job
from exporter.retraining.command import main
from exporter.retraining.comparison import compare, replayed_rows
from exporter.retraining.erasing import Erasures
from runtime.bundle.manifest import read_manifest
from runtime.personal.profiles import Profiles
from runtime.personal.users_file import UsersFile
from tests.bundles import all_scores, contents, ids, stored_bundle
from tests.synthetic import KNOWN, NEW, RAINY, SUNNY, planted_items, planted_log
from trainer import checkpoint
from trainer.reading import read_log

GONE = "person-3"


def cars_retrain(*words, status=0):
    outcome = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert outcome.exit_code == status, outcome.output
    return outcome.output


@pytest.fixture
def app(built_once, tmp_path):
    def build(folder):
        trainer.train(planted_log(10, 20, 12), recipe="paper", items=planted_items(12), dir=folder)
        exporter.export(folder, quantize="none", items=pd.DataFrame({"item": ["later"], "title": ["Exported later"]}))

    return shutil.copytree(built_once("to-retrain", build), tmp_path / "app")


def log_of(app):
    return checkpoint.load_log(checkpoint.path_in(app, "aenn"))[0]


def stamp_of(app):
    return read_manifest(app / "aenn-fp32")["stamp"]


def everything_about_people(app):
    """The users and events of every checkpoint and users file, as text."""
    found = [checkpoint.load_log(path)[0] for path in app.rglob("*.safetensors")]
    text = repr([(log.users, log.feedback) for log in found])
    return text + "".join(path.read_bytes().decode("latin-1") for path in app.rglob("*.users"))


def test_everything_is_joined_and_erased_and_one_command_goes_back(app, tmp_path):
    before, first_stamp = log_of(app), stamp_of(app)
    exported = {"id": "regretted", "time": None, "item": "museum", "labels": RAINY, "rating": None, "scale": None}
    (tmp_path / "dee.json").write_text(json.dumps([exported, exported | {"id": "kept"}]))
    planted_log(4, 2, 12).assign(item="fresh", rating=3).to_csv(tmp_path / "more.csv", index=False)
    with runtime.load(app) as rec:
        rec.feedback(NEW, "lamp", SUNNY, 5)
        rec.undo(NEW, rec.feedback(NEW, "mistake", RAINY, 5))
        rec.undo("dee", "regretted")
        rec.undo(KNOWN, rec.history(KNOWN)[-1]["id"])
        rec.forget(GONE)
        rec.set_item("lamp", "Lamp", ["hall"], (1, 2))
        rec.set_item("unused")
        rec.retire_item("place-1")
        histories, scores = {user: rec.history(user) for user in (NEW, KNOWN)}, all_scores(rec, KNOWN)

    output = cars_retrain(app, tmp_path / "more.csv", tmp_path / "dee.json")
    assert "Erased 21 events" in output and "training: 8 events" in output and "Published" in output, output
    log = log_of(app)
    assert (len(log), log.context, log.scale) == (len(before) - 21 + 8, before.context, before.scale)
    assert not any(word in everything_about_people(app) for word in (GONE, "regretted", "mistake"))
    assert stamp_of(app) != first_stamp and checkpoint.load(app, "aenn").config.recipe == "paper"
    with runtime.load(app) as rec:
        assert rec.history(NEW) == histories[NEW]
        assert [event for event in rec.history(KNOWN) if event["item"] != "fresh"] == histories[KNOWN]
    with runtime.load(app, tmp_path / "another device") as rec:
        titles = {entry.item: entry.title for entry in rec.recommend("dee", k=99)}
        assert [titles[item] for item in ("lamp", "later", "unused", "fresh")] == ["Lamp", "Exported later", None, None]
        assert "place-1" not in titles
        assert ids(rec.recommend("dee", {"position": (1, 2)}, tags=["hall"], within_m=1)) == ["lamp"]

    files = contents(app)
    assert "Nothing is new" in cars_retrain(app, tmp_path / "more.csv", tmp_path / "dee.json")
    assert contents(app) == files

    cars_retrain(app, "--back")
    assert (stamp_of(app), len(log_of(app))) == (first_stamp, len(before) - 21)
    with runtime.load(app) as rec:
        assert (all_scores(rec, KNOWN), rec.history(NEW)) == (scores, histories[NEW])
    assert checkpoint.load(app, "aenn").log.items == before.items
    cars_retrain(app, "--back")
    assert contents(app) == files


def test_a_worse_model_is_not_published_and_never_saw_the_replayed_events(app, monkeypatch):
    with runtime.load(app) as rec:
        told = [rec.feedback(f"person-{n % 10}", "beach", SUNNY, 5) for n in range(40)]
    trained_on, train, files = [], job.training.train, contents(app)

    def train_badly(log, *arguments, **options):
        trained_on.append([event.id for event in log.feedback])
        return train(job.join_logs(log.take(log.item != log.items.index("beach")), {}).log, *arguments, **options)

    monkeypatch.setattr(job.training, "train", train_badly)
    published, comparison = exporter.retrain(app)
    assert not published and comparison.events == 20 and comparison.new < comparison.old - comparison.noise
    assert [set(each) for each in trained_on] == [set(told[:20])]
    assert contents(app) == files


def test_the_replay_gives_the_ranks_that_a_device_would(tmp_path):
    bundle, ranks = stored_bundle(tmp_path / "app"), []
    with runtime.load(bundle) as rec:
        for item, sensed in [("museum", SUNNY), ("beach", RAINY), ("unknown", {}), ("museum", RAINY)] * 2:
            listed = ids(rec.recommend(NEW, sensed))
            ranks.append(1 / (listed.index(item) + 1) if item in listed else 0)
            rec.feedback(NEW, item, sensed, 5)
        log = read_log({NEW: rec._profiles.read(NEW).events}).log
    events, old, new, noise, _ = compare(bundle, bundle, log, np.arange(8) >= 3, [])
    assert (events, old, new, noise) == (5, pytest.approx(np.mean(ranks[3:])), old, 1 / 5)
    assert ranks[:4] != ranks[4:] and old > 0


def test_the_replayed_events_are_the_latest_new_ones():
    times = pd.date_range("2025-01-01", periods=200, freq="h")
    log = read_log(pd.DataFrame({"user": NEW, "item": ["a", "b"] * 100, "time": times})).log
    is_old = (np.arange(200) >= 100) & (np.arange(200) < 140)
    assert np.flatnonzero(replayed_rows(log, ~is_old, log.take(is_old))).tolist() == list(range(170, 200))


def test_erasing_one_of_several_equal_rows_undoes_no_other(tmp_path):
    bundle = stored_bundle(tmp_path / "app", "aenn-paper")
    with runtime.load(bundle) as rec:
        for event in rec.history(KNOWN)[:15]:
            rec.undo(KNOWN, event["id"])
        rec.forget(GONE)
        history, scores = rec.history(KNOWN), all_scores(rec, "person-5")
    with closing(Profiles(bundle.parent / "profiles.sqlite")) as profiles:
        for _ in range(2):
            Erasures(profiles, {KNOWN: {mark.id for mark in profiles.read(KNOWN).undone}}).apply_in(bundle.parent)
    with runtime.load(bundle) as rec, closing(UsersFile(f"{bundle}.users")) as users:
        assert [event["id"] for event in rec.history(KNOWN)] == [event["id"] for event in history]
        assert len(history) < users.event_counts()[KNOWN] < 2 * len(history) and GONE not in users.names()
        assert all_scores(rec, "person-5") == scores
    assert GONE not in checkpoint.load(bundle.parent, "aenn").log.users


def test_mistakes_change_nothing(app, tmp_path):
    files = contents(app)
    assert "not an application's folder" in cars_retrain(app / "aenn-fp32", status=1)
    assert "no profiles at" in cars_retrain(app, "--profiles", tmp_path / "absent", status=1)
    assert "absent.csv" in cars_retrain(app, tmp_path / "absent.csv", status=1)
    assert "no previous bundle" in cars_retrain(app, "--back", status=1)
    assert "trains nothing" in cars_retrain(app, "--back", "--force", status=2)
    assert contents(app) == files
