"""Checkpoints and bundles of the first release. Every later release must open them, so they are never written again."""

import json
import shutil

import pytest

import exporter
from runtime.diagnostics.verify import verify
from tests.fixtures.models import answers
from tests.programs import ROOT
from tests.synthetic import MODELS, RECIPES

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


def test_a_version_1_checkpoint_exports_and_gives_its_answers(folder, model):
    assert answers(exporter.export(folder, model, quantize="none")) == stored_answers(folder, "checkpoint")
