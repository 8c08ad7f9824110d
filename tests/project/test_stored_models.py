"""Checkpoints and bundles of the first release. Every later release must open them, so they are never written again."""

import json
import shutil

import pytest

import exporter
from runtime.diagnostics.verify import verify
from tests.fixtures.models import SHOWN, answers
from tests.programs import ROOT
from tests.reading import rows_of
from tests.synthetic import BEST, KNOWN, MODELS, RECIPES
from trainer import checkpoint

pytestmark = [pytest.mark.parametrize("model", MODELS), pytest.mark.parametrize("recipe", RECIPES)]


@pytest.fixture
def folder(model, recipe, tmp_path):
    return shutil.copytree(ROOT / "tests" / "fixtures" / "v1" / f"{model}-{recipe}", tmp_path / "app")


def stored_answers(folder, kind):
    stored = json.loads((folder / "answers.json").read_text())[kind]
    return {request: pytest.approx(figures, abs=5e-3) for request, figures in stored.items()}


def test_a_version_1_bundle_gives_its_answers(folder, model):
    assert verify(folder / f"{model}-int8")
    assert answers(folder / f"{model}-int8") == stored_answers(folder, "bundle")


def test_a_version_1_checkpoint_exports(folder, model, recipe, capsys):
    before = checkpoint.load_log(checkpoint.path_in(folder, model))
    got, stored = answers(exporter.export(folder, model, quantize="none")), stored_answers(folder, "checkpoint")
    assert ("trained again" in capsys.readouterr().err) == (recipe == "default")
    if recipe == "paper":
        assert got == stored
        return
    for weather, best in BEST.items():
        scores = got[f"{KNOWN}, {weather}, scores"]
        assert SHOWN[scores.index(max(scores))] == best
    after = checkpoint.load(folder, model)
    assert (rows_of(after.log), after.catalogue, capsys.readouterr().err) == (rows_of(before[0]), before[1], "")
