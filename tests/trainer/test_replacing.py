"""Training again in an application's folder loses no events, but does remove the people who were taken out."""

import shutil

import pytest
from click.testing import CliRunner

import exporter
import runtime
import trainer
from runtime.personal.events import Event, Scale
from runtime.personal.profiles_csv import write_csv
from tests.bundles import copy_of
from tests.reading import rows_of
from tests.synthetic import KNOWN, SUNNY, planted_items, planted_log
from trainer import checkpoint, training
from trainer.commands import train
from trainer.contract import Shape
from trainer.reading import read_log
from trainer.recipes import build_model

LOG = planted_log(users=12, events_each=10, others=6)
FEEDBACK = Event("beach", {"weather": "sunny"}, 1.0, Scale(1, 10, 8), 1.75e9, 3600, order=5, id="mine")


@pytest.fixture
def untrained(monkeypatch):
    """What is kept does not depend on the weights."""

    def train(log, config, catalogue, **_):
        return checkpoint.Checkpoint(build_model(Shape.of(log, 0), config), config, log, catalogue, [])

    monkeypatch.setattr(training, "train", train)


@pytest.fixture
def app(untrained, tmp_path):
    return trainer.train(LOG, recipe="paper", dir=tmp_path / "app").parent


def retrain(app, *logs):
    trainer.train(list(logs), recipe="paper", dir=app)
    return checkpoint.load(app, "aenn").log


def kept_in(app):
    return sorted(app.glob("aenn/replaced/*"))


def everyone_in(app):
    return {user for path in app.rglob("*.safetensors") for user in checkpoint.load_log(path)[0].users}


@pytest.mark.parametrize("user", [KNOWN, "newcomer"])
def test_training_on_feedback_alone_leaves_a_way_back(app, tmp_path, user):
    before = checkpoint.path_in(app, "aenn").read_bytes()
    write_csv(feedback := tmp_path / "feedback.csv", {user: [FEEDBACK]})
    said = CliRunner().invoke(train.main, [str(feedback), "--recipe", "paper", "--dir", str(app)]).output
    (kept,) = kept_in(app)
    assert (kept.read_bytes(), kept.stat().st_mode & 0o77) == (before, 0)
    assert f"lacks 120 of the earlier model's 120 events, with all of 1{2 - (user == KNOWN)} users" in said
    assert str(kept) in said

    CliRunner().invoke(train.main, [str(kept), str(feedback), "--recipe", "paper", "--dir", str(app)])
    log = checkpoint.load(app, "aenn").log
    assert rows_of(log) == [*rows_of(read_log(LOG).log), (user, "beach", 1, {"weather": "sunny"})]
    assert (log.feedback, log.event_id[-2:].tolist()) == ([FEEDBACK], [0, 1])


def test_a_longer_log_keeps_nothing_and_a_shorter_one_what_it_lacks(app):
    retrain(app, LOG, planted_log(users=13).tail(30))
    assert kept_in(app) == []
    retrain(app, LOG.drop(index=[3, 14]), planted_log(users=13).tail(30))
    (kept,) = kept_in(app)
    assert [row[:2] for row in rows_of(checkpoint.load_log(kept)[0])] == [
        tuple(LOG.loc[row, ["user", "item"]]) for row in (3, 14)
    ]


def test_deleting_someones_rows_removes_them_from_all_that_was_kept(app):
    retrain(app, LOG.head(25))
    retrain(app, LOG)
    assert KNOWN in checkpoint.load_log(kept_in(app)[0])[0].users
    retrain(app, LOG[LOG.user != KNOWN].drop(index=30))
    assert everyone_in(app) == set(LOG.user) - {KNOWN}
    assert sorted(len(checkpoint.load_log(path)[0]) for path in kept_in(app)) == [1, 110]


def test_one_partners_feedback_does_not_remove_the_other(untrained, tmp_path):
    trainer.train(LOG.head(20), recipe="paper", dir=tmp_path)
    write_csv(tmp_path / "feedback.csv", {KNOWN: [FEEDBACK._replace(id=str(number)) for number in range(30)]})
    retrain(tmp_path, tmp_path / "feedback.csv")
    assert everyone_in(tmp_path) == {KNOWN, "person-1"}


def test_the_applications_bins_stay_under_another_model_too(untrained, tmp_path):
    for model, shift in (("aenn", 0.5), ("aenn", 30.5), ("caw-neumf", 60.5)):
        trainer.train(LOG.assign(noise=LOG.index * 37 % 120 + shift), model, recipe="paper", dir=tmp_path)
        assert checkpoint.load(tmp_path, model).log.context["dimensions"][-1]["rule"]["edges"] == [20, 50, 70, 100]


def test_a_retired_item_is_never_listed_and_an_unlisted_one_is_named(planted_bundle, tmp_path, capsys):
    folder = copy_of(planted_bundle(), tmp_path / "app").parent
    items = planted_items().assign(retired=lambda table: table["item"].map({"beach": "yes"}))
    bundle = exporter.export(folder, items=items, verbose=True)
    assert "lacks 1 item of the log: 'museum'" in capsys.readouterr().out
    shutil.copytree(bundle, tmp_path / "shipped")
    for path in (bundle, tmp_path / "shipped"):
        with runtime.load(path) as recommender:
            listed = [entry.item for entry in recommender.recommend(KNOWN, SUNNY, 1_000)]
            assert (len(listed), "beach" in listed) == (99, False)
            assert len(recommender.recommend(KNOWN, SUNNY, only=["beach"])) == 0
