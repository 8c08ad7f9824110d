"""An application's current bundle with its users file and checkpoint, and the one version that is kept before it."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from exporter.draft import make_current, publish
from runtime.bundle.manifest import read_manifest
from runtime.bundle.opened import Bundle
from runtime.bundle.paths import CURRENT, find_bundle, users_path
from runtime.errors import InputError
from trainer.checkpoint import path_in
from trainer.config import MODELS
from trainer.directory import claimed

PREVIOUS = "previous"


@contextmanager
def working_in(directory: Path) -> Iterator[Path]:
    """Claim an application's folder, and yield an empty one inside it."""
    if not (directory / CURRENT).is_file():
        raise InputError(
            f"{directory} is not an application's folder: it has no file named {CURRENT}. "
            "Name the DIR of cars-init, or the --dir of cars-train and cars-export."
        )
    with claimed(directory), ExitStack() as claims:
        for model in MODELS:
            if (directory / model).is_dir():
                claims.enter_context(claimed(directory / model))
        staging = directory / ".retrain"
        shutil.rmtree(staging, ignore_errors=True)  # what a killed run left
        staging.mkdir()
        claims.callback(shutil.rmtree, staging, ignore_errors=True)
        yield staging


def copy_version(directory: Path, target: Path) -> Path:
    """Make `target` an application's folder with the current version of `directory` alone."""
    bundle = find_bundle(directory)
    shutil.copytree(bundle, target / bundle.name)
    for path in filter(Path.exists, _personal_files(directory)):
        (copy := target / path.relative_to(directory)).parent.mkdir(exist_ok=True)
        shutil.copy(path, copy)
    make_current(target / bundle.name)
    return target


def replace_version(directory: Path, new: Path, staging: Path) -> Path:
    """Publish the version in `new`, and keep the one that it replaces. Returns the bundle."""
    _keep(copy_version(directory, staging / "replaced"), directory)
    return _install(new, directory)


def go_back(directory: str | Path) -> Path:
    """Publish the previous version again. The current one takes its place, so a second call returns to that."""
    with working_in(directory := Path(directory)) as staging:
        if not (directory / PREVIOUS / CURRENT).is_file():
            raise InputError(f"{directory} has no previous bundle. cars-retrain keeps one when it publishes.")
        Bundle(find_bundle(directory / PREVIOUS))  # a damaged one must not replace a sound one
        left = copy_version(directory, staging / "replaced")
        bundle = _install(copy_version(directory / PREVIOUS, staging / PREVIOUS), directory)
        _keep(left, directory)
    return bundle


def _personal_files(directory: Path) -> list[Path]:
    bundle = find_bundle(directory)
    return [path_in(directory, read_manifest(bundle)["model"]), directory / users_path(bundle).name]


def _install(source: Path, directory: Path) -> Path:
    """As an export does it, so that a kill leaves a whole bundle and a running recommender follows."""
    bundle = find_bundle(source)
    for path in filter(Path.exists, _personal_files(source)):
        (target := directory / path.relative_to(source)).parent.mkdir(exist_ok=True)
        path.replace(target)
    publish(bundle, directory / bundle.name)
    make_current(directory / bundle.name)
    return directory / bundle.name


def _keep(version: Path, directory: Path) -> None:
    if (directory / PREVIOUS).exists():
        if not (directory / PREVIOUS / CURRENT).is_file():
            raise InputError(f"{directory / PREVIOUS} is in the way of the previous bundle. Move it elsewhere.")
        (directory / PREVIOUS).replace(version.with_name("dropped"))
    version.replace(directory / PREVIOUS)
