"""The wheel, installed outside the checkout beside the device's dependencies and nothing else."""

import json
import os
import shutil
import sys
import sysconfig
import venv
import zipfile
from importlib.metadata import distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.bundles import ids
from tests.programs import ROOT, run

PACKAGES = ("runtime", "trainer", "exporter")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    source = tmp_path_factory.mktemp("source")
    for name in PACKAGES:
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", cwd=source)
    return next((source / "dist").glob("*.whl"))


def base_dependencies(name):
    for requirement in map(Requirement, distribution(name).requires or ()):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            yield requirement.name
            yield from base_dependencies(requirement.name)


@pytest.fixture(scope="module")
def device(wheel, tmp_path_factory):
    """Its commands' folder. The dependencies are linked in from this environment, so no network is needed."""
    home = tmp_path_factory.mktemp("device")
    venv.create(home, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": home}))
    for installed in map(distribution, set(base_dependencies("cars-edge"))):
        for entry in {file.parts[0] for file in installed.files} - {"..", "__pycache__"}:
            (site / entry).symlink_to(installed.locate_file(entry))
    run(sys.executable, "-m", "pip", "--python", home / "bin" / "python", "install", "--no-index", wheel, cwd=home)
    return home / "bin"


@pytest.fixture(autouse=True)
def _outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)


def test_the_wheel_has_every_file_of_the_packages(wheel):
    files = (path for name in PACKAGES for path in (ROOT / name).rglob("*") if path.is_file())
    wanted = {path.relative_to(ROOT).as_posix() for path in files if path.suffix != ".pyc" and path.name[0] != "."}
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == wanted


def test_it_recommends_without_the_training_stack(device, sample_bundle, load):
    report = run(
        device / "python",
        "-c",
        "import importlib.util, runtime\n"
        "print(runtime.__file__, *filter(importlib.util.find_spec, ['torch', 'pandas', 'onnx']))",
    )
    assert report.startswith(os.fspath(device.parent))
    assert report.endswith("__init__.py\n")
    answer = json.loads(run(device / "cars-recommend", sample_bundle, "1", "weather=61", "--json"))
    assert [entry["item"] for entry in answer["items"]] == ids(load(sample_bundle).recommend("1", {"weather": 61}))
    assert "give the right answer" in run(device / "cars-bench", sample_bundle, "--verify")


def test_it_starts_with_no_log_without_the_training_stack(device):
    Path("items.csv").write_text("My devices\n\nItem;Title;Tags\nkettle;Kettle;kitchen\nlamp;Desk lamp;study\n")
    run(device / "cars-init", "home", "--items", "items.csv", "--context", ROOT / "examples/gateway/context.toml")
    assert "Desk lamp" in run(device / "cars-recommend", "home", "ana", "weather=rainy", "--tag", "study")
    assert "give the right answer" in run(device / "cars-bench", "home", "--verify")


@pytest.mark.parametrize("command", ["cars-train", "cars-export", "cars-eval"])
def test_a_desktop_command_says_how_to_get_the_extra(device, command):
    (line,) = run(device / command, status=1).splitlines()
    assert 'pip install ".[train]"' in line


def test_so_does_cars_serve(device, sample_bundle):
    (line,) = run(device / "cars-serve", sample_bundle, status=1).splitlines()
    assert 'pip install ".[gateway]"' in line
