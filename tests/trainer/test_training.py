"""Seeds, resuming, the papers' ablations, and what training refuses."""

import itertools
import math
import sys

import pytest
import torch

import exporter
import trainer
from runtime import CarsError, InputError, StorageError
from tests.bundles import contents, copy_of
from tests.synthetic import KNOWN, MODELS, SUNNY, planted_items, planted_log
from trainer import checkpoint, training
from trainer.config import Config
from trainer.directory import claimed
from trainer.fitting import loop
from trainer.reading import read_log

SMALL = planted_log(users=8, events_each=10, others=6)


def stamp(folder, model):
    return checkpoint.load(folder, model).stamp


def watch_steps(monkeypatch, on_step):
    """`on_step` takes each step's number, counted over all stages, and its loss, and returns the loss to use."""
    steps, fit = itertools.count(1), loop.Loop.fit

    def watched(self, module, batch_loss, *rest, **named):
        return fit(self, module, lambda: on_step(next(steps), batch_loss()), *rest, **named)

    monkeypatch.setattr(loop.Loop, "fit", watched)


def interrupt_at(last):
    def on_step(step, loss):
        if step == last:
            raise KeyboardInterrupt
        return loss

    return on_step


@pytest.mark.parametrize("model", MODELS)
def test_the_same_seed_gives_the_same_model_even_after_interruptions(model, planted_bundle, tmp_path, capsys):
    wanted = stamp(planted_bundle(model).parent, model)
    for steps in (90, 230):
        with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
            watch_steps(patch, interrupt_at(steps))
            patch.setattr(loop, "SAVE_EVERY_S", 0.02)
            trainer.train(planted_log(), model, items=planted_items(), dir=tmp_path)
    trainer.train(planted_log(), model, items=planted_items(), dir=tmp_path, verbose=True)
    assert "(resumed)" in capsys.readouterr().err
    assert stamp(tmp_path, model) == wanted
    assert set(contents(tmp_path / model)) <= {checkpoint.FILE_NAME, ".lock"}


def test_another_seed_gives_another_model_and_takes_up_no_unfinished_run(planted_bundle, tmp_path):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        watch_steps(patch, interrupt_at(10))
        patch.setattr(loop, "SAVE_EVERY_S", 0)
        train_paper(tmp_path, seed=1)
    shared = planted_bundle("caw-neumf", "paper").parent
    assert weights_in(train_paper(tmp_path, seed=0)) == weights_in(shared) != weights_in(train_paper(tmp_path, seed=1))


def train_paper(folder, seed):
    return trainer.train(
        planted_log(), "caw-neumf", recipe="paper", items=planted_items(), seed=seed, dir=folder
    ).parent


def weights_in(folder):
    return torch.nn.utils.parameters_to_vector(checkpoint.load(folder, "caw-neumf").model.parameters()).tolist()


def test_training_leaves_the_callers_arithmetic_alone(tmp_path):
    trainer.train(SMALL, "caw-neumf", recipe="paper", dir=tmp_path)
    assert sys.float_info.min / 2 > 0  # it is 0 while the CPU flushes subnormal numbers


def test_a_loss_that_is_not_finite_stops_training_and_stores_nothing(tmp_path, monkeypatch):
    watch_steps(monkeypatch, lambda step, loss: loss * math.nan if step == 3 else loss)
    with pytest.raises(CarsError, match="diverged at step 3"):
        trainer.train(SMALL, dir=tmp_path)
    assert not checkpoint.path_in(tmp_path, "aenn").exists()


@pytest.mark.parametrize(
    ("model", "part"),
    [("aenn", "autoencoder"), ("caw-neumf", "gmf"), ("caw-neumf", "mlp"), ("caw-neumf", "context_weights")],
)
def test_an_ablation_is_another_model_that_learns_and_exports(model, part, planted_bundle, load, tmp_path):
    log = planted_log()
    checkpoint.save(training.train(read_log(log).log, Config(model, "paper", **{part: False})), tmp_path)
    assert getattr(checkpoint.load(tmp_path, model).config, part) is False
    ablated, whole = load(exporter.export(tmp_path, model)), load(planted_bundle(model, "paper"))
    assert ablated.predict(KNOWN, ["beach", "museum"], SUNNY) != whole.predict(KNOWN, ["beach", "museum"], SUNNY)
    errors = [
        ablated.predict(row.user, row.item, {"weather": row.weather, "company": row.company})[0] - row.rating
        for row in log.itertuples()
    ]
    assert sum(error**2 for error in errors) / len(log) < log["rating"].var(ddof=0)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"model": "ncf"}, "Unknown model 'ncf'. Choose from: aenn, caw-neumf"),
        ({"recipe": "best"}, "Unknown recipe 'best'. Choose from: default, paper"),
        ({"seed": -1}, "seed must be between"),
        ({"data": SMALL.drop(columns="rating"), "recipe": "paper"}, "paper recipe needs ratings"),
    ],
)
def test_a_bad_setting_is_named(arguments, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        trainer.train(**{"data": SMALL} | arguments, dir=tmp_path)


@pytest.mark.parametrize("model", MODELS)
def test_the_sample_never_replaces_a_model_of_real_data(model, planted_bundle, tmp_path):
    folder = copy_of(planted_bundle(), tmp_path / "app").parent
    before = contents(folder)
    with pytest.raises(InputError, match="trained on real data"):
        trainer.train(model=model, dir=folder)
    assert contents(folder) == before


def test_a_second_writer_is_turned_away(planted_bundle, tmp_path):
    folder = copy_of(planted_bundle(), tmp_path / "app").parent
    with claimed(folder / "aenn"), pytest.raises(StorageError, match="Another cars-train or cars-export"):
        trainer.train(SMALL, dir=folder)
    with claimed(folder), pytest.raises(StorageError, match="Another cars-train or cars-export"):
        exporter.export(folder)
