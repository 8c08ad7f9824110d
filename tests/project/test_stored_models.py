"""Checkpoints and bundles of each format. Every later release must open them, so they are never written again."""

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

pytestmark = [
    pytest.mark.parametrize("version", [1, 2]),
    pytest.mark.parametrize("model", MODELS),
    pytest.mark.parametrize("recipe", RECIPES),
]


@pytest.fixture
def folder(version, model, recipe, tmp_path):
    return shutil.copytree(ROOT / "tests" / "fixtures" / f"v{version}" / f"{model}-{recipe}", tmp_path / "app")


def stored_answers(folder, kind):
    stored = json.loads((folder / "answers.json").read_text())[kind]
    return {request: pytest.approx(figures, abs=5e-3) for request, figures in stored.items()}


def test_a_stored_bundle_gives_its_answers(folder, model):
    assert verify(folder / f"{model}-int8")
    assert answers(folder / f"{model}-int8") == stored_answers(folder, "bundle")


def test_a_stored_checkpoint_exports(folder, version, model, recipe, capsys):
    before = checkpoint.load_log(checkpoint.path_in(folder, model))
    got, stored = answers(exporter.export(folder, model, quantize="none")), stored_answers(folder, "checkpoint")
    is_refitted = (version, recipe) == (1, "default")
    assert ("trained again" in capsys.readouterr().err) == is_refitted
    if not is_refitted:
        assert got == stored
        return
    for weather, best in BEST.items():
        scores = got[f"{KNOWN}, {weather}, scores"]
        assert SHOWN[scores.index(max(scores))] == best
    after = checkpoint.load(folder, model)
    assert (rows_of(after.log), after.catalogue, capsys.readouterr().err) == (rows_of(before[0]), before[1], "")
