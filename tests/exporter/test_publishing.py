"""A bundle is published whole, verified and free of personal data, or not at all."""

import os
import shutil
import signal
import stat
import sys

import onnx
import pytest
import torch

import exporter
import trainer
from exporter.quantise import QuantisedItems
from exporter.ready import Ready
from runtime import CarsError, InputError
from runtime.bundle.manifest import MANIFEST, read_manifest
from runtime.bundle.paths import users_path
from runtime.diagnostics.verify import verify
from runtime.recommender import Recommender
from tests.bundles import contents, copy_of, held_open
from tests.programs import ROOT, run_python
from tests.synthetic import KNOWN, MODELS, NEW, RECIPES, SUNNY, planted_log
from trainer import checkpoint

SMALL = planted_log(users=8, events_each=10, others=6)

every_bundle = pytest.mark.parametrize(("model", "recipe"), [(model, recipe) for model in MODELS for recipe in RECIPES])


@pytest.fixture
def bundle(planted_bundle, tmp_path):
    return copy_of(planted_bundle(recipe="paper"), tmp_path / "app")


@every_bundle
def test_a_bundle_holds_no_user_and_no_path_of_this_machine(planted_bundle, model, recipe):
    bundle = planted_bundle(model, recipe)
    shipped = b"".join(contents(bundle).values())
    assert b"place-7" in shipped
    assert b"person-" in users_path(bundle).read_bytes()
    for secret in ("person-", bundle.parent, ROOT, sys.prefix, "site-packages"):
        assert os.fsencode(secret) not in shipped
    rows = checkpoint.load(bundle.parent, model).model.user_rows()
    assert not any(row[:4].numpy().tobytes() in shipped for row in (() if rows is None else rows))


@every_bundle
def test_the_graphs_load_in_the_oldest_supported_onnxruntime(planted_bundle, model, recipe):
    """For other clients than Python's that is 1.17, which reads up to IR version 9 and opset 20."""
    graphs = list(planted_bundle(model, recipe).glob("*.onnx"))
    assert graphs
    for path in graphs:
        onnx.checker.check_model(path)
        graph = onnx.load(path, load_external_data=False)
        assert graph.ir_version <= 9
        assert [(opset.domain, opset.version <= 20) for opset in graph.opset_import] == [("", True)]


def test_personal_files_are_their_owners_alone_and_the_bundle_is_not(planted_bundle, tmp_path):
    bundle = planted_bundle()
    (tmp_path / "ordinary").touch()
    for path in (users_path(bundle), checkpoint.path_in(bundle.parent, "aenn")):
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert {path.stat().st_mode for path in bundle.iterdir()} == {(tmp_path / "ordinary").stat().st_mode}


def test_exporting_again_gives_the_same_bundle(bundle):
    before = contents(bundle)
    assert contents(exporter.export(bundle.parent)) == before
    assert read_manifest(bundle)["quality"]["top10_overlap"] >= 0.97


def test_an_unknown_precision_is_named(bundle):
    with pytest.raises(InputError, match="Unknown quantize 'int4'"):
        exporter.export(bundle.parent, quantize="int4")


@pytest.mark.parametrize(
    ("call", "spoil", "cause"),
    [
        ("recommend", lambda answer: answer[:-1], "top 10 overlaps the model's by 0.[89]"),
        ("predict", lambda answer: [rating + 0.5 for rating in answer], "ratings are 0.[45].* off"),
    ],
)
def test_a_bundle_that_falls_short_is_not_published(bundle, monkeypatch, call, spoil, cause):
    trainer.train(planted_log(users=10, others=30), recipe="paper", dir=bundle.parent)
    before, sound = contents(bundle.parent), getattr(Recommender, call)
    monkeypatch.setattr(Recommender, call, lambda *given, **named: spoil(sound(*given, **named)))
    with pytest.raises(CarsError, match=f"not published: its {cause}"):
        exporter.export(bundle.parent)
    assert contents(bundle.parent) == before


def test_a_kill_at_any_step_would_leave_the_old_result_or_the_new(bundle, load, tmp_path):
    """A copy of the folder just before each rename or removal is what a kill at that moment leaves."""
    folder, moments = bundle.parent, []
    old = checkpoint.load(folder, "aenn").stamp, load(bundle).recommend(NEW, SUNNY)

    def after_copying(operation):
        def copy_then_operate(*given, **named):
            moments.append(shutil.copytree(folder, tmp_path / f"moment-{len(moments)}"))
            return operation(*given, **named)

        return copy_then_operate

    with pytest.MonkeyPatch.context() as patch:
        for name in ("replace", "rename", "unlink"):
            patch.setattr(os, name, after_copying(getattr(os, name)))
        trainer.train(SMALL, recipe="paper", dir=folder)
        exporter.export(folder)
    new = checkpoint.load(folder, "aenn").stamp, load(bundle).recommend(NEW, SUNNY)

    stages = set()
    for moment in moments:
        rec = load(moment)
        assert verify(moment)
        assert rec.recommend(KNOWN, SUNNY)
        stamp, answer = checkpoint.load(moment, "aenn").stamp, rec.recommend(NEW, SUNNY)
        stages.add(([old[0], new[0]].index(stamp), [old[1], new[1]].index(answer)))
    assert stages == {(0, 0), (1, 0), (1, 1)}


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_no_file_is_renamed_or_replaced_while_it_is_open_which_windows_would_refuse(bundle, load, monkeypatch):
    rec, replace, renamed = load(bundle), os.replace, set()
    rec.recommend(KNOWN, SUNNY)

    def as_on_windows(source, target):
        assert not {os.fspath(source), os.fspath(target)} & held_open()
        renamed.add(os.fspath(target))
        replace(source, target)

    monkeypatch.setattr(os, "replace", as_on_windows)
    exporter.export(bundle.parent)
    assert renamed >= set(map(os.fspath, [users_path(bundle), *bundle.iterdir()]))


KILLED_BEFORE_RENAMING = """
import os, signal, sys

folder, log, last = sys.argv[1:]
target = os.path.join(folder, last)
sys.addaudithook(lambda event, given: event == "os.rename" and given[1] == target and signal.raise_signal(9))
import exporter, trainer

trainer.train(log, recipe="paper", dir=folder)
exporter.export(folder)
"""


@pytest.mark.parametrize("last", [f"aenn/{checkpoint.FILE_NAME}", f"aenn-int8/{MANIFEST}"])
def test_after_a_real_kill_the_old_bundle_serves_and_the_next_run_clears_up(bundle, load, last, tmp_path):
    folder, before = bundle.parent, load(bundle).recommend(NEW, SUNNY)
    SMALL.to_csv(tmp_path / "log.csv", index=False)
    run_python(KILLED_BEFORE_RENAMING, folder, tmp_path / "log.csv", last, status=-signal.SIGKILL)
    assert load(folder).recommend(NEW, SUNNY) == before
    trainer.train(tmp_path / "log.csv", recipe="paper", dir=folder)
    exporter.export(folder)
    listed = [MANIFEST, *(file["name"] for file in read_manifest(bundle)["files"].values())]
    assert {name for name in contents(folder) if not name.endswith(".lock") and "/replaced/" not in name} == {
        "current",
        "aenn-int8.users",
        f"aenn/{checkpoint.FILE_NAME}",
        *(f"aenn-int8/{name}" for name in listed),
    }


def test_near_ties_that_eight_bits_would_reorder_get_sixteen(bundle, load, monkeypatch):
    coarse = QuantisedItems.of

    def with_few_levels(items, kind):
        table = coarse(items, kind)
        return table._replace(values=table.values // 64 * 64) if kind == torch.int8 else table

    monkeypatch.setattr(QuantisedItems, "of", with_few_levels)
    manifest = load(exporter.export(bundle.parent)).bundle.manifest
    assert manifest["plan"]["rows"] == "int16"
    assert manifest["quality"]["top10_overlap_new_only"] > 0.99


def test_a_shortlist_that_misses_too_much_is_replaced_by_a_safer_one(planted_bundle, load, monkeypatch, tmp_path):
    bundle = copy_of(planted_bundle(), tmp_path / "app")
    monkeypatch.setattr("exporter.plan.choose_ready", lambda *_: Ready(size=14, least_listed=0, enough_listed=0))
    manifest = load(exporter.export(bundle.parent)).bundle.manifest
    assert "ready" not in manifest["graphs"] and manifest["quality"]["top10_overlap"] >= 0.97
