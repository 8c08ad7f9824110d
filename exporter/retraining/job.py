"""The whole retraining job: gather, compare, publish."""

import os
import shutil
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from exporter.exporting import PRECISION, export
from exporter.retraining.comparison import FEWEST_TELLING, Comparison, compare, replayed_rows
from exporter.retraining.erasing import Erasures
from exporter.retraining.items import as_published, facts_in, with_changes
from exporter.retraining.versions import PREVIOUS, replace_version, working_in
from exporter.starting.application import NO_LOG
from runtime.bundle.manifest import first_scale, read_manifest
from runtime.bundle.opened import Bundle
from runtime.bundle.paths import find_bundle, profiles_path
from runtime.errors import InputError
from runtime.personal.item_changes import ItemChange
from runtime.personal.profiles import Profiles
from trainer import checkpoint as checkpoints
from trainer import training
from trainer.config import Config
from trainer.data.catalogue import FactsByItem
from trainer.data.log import Log
from trainer.job import Data
from trainer.phrases import counted
from trainer.progress import announce
from trainer.reading import ReadOptions, join_logs
from trainer.safekeeping import rows_lacking


class Retrained(NamedTuple):
    published: bool
    comparison: Comparison | None  # None where there were too few new events


class _Gathered(NamedTuple):
    config: Config
    old: Log  # what the current model was trained on, less what has been erased
    log: Log
    catalogue: FactsByItem
    changes: list[ItemChange]
    has_other_changes: bool  # than new events


def retrain(
    dir: str | Path = "models",
    logs: Data | Sequence[Data] = (),
    *,
    profiles: str | Path | None = None,
    items: Data | None = None,
    options: ReadOptions | None = None,
    force: bool = False,
    verbose: bool = False,
) -> Retrained:
    """Train the current model again, on its own events, the profiles' and `logs`. `force` publishes whatever comes."""
    directory, say = Path(dir), print if verbose else lambda _: None
    with working_in(directory) as staging:
        bundle, logs = find_bundle(directory), [logs] if isinstance(logs, Data) else logs
        with closing(_open_profiles(bundle, profiles)) as opened:
            gathered = _gather(directory, opened, logs, items, options or ReadOptions(), say)
        log, is_new = gathered.log, rows_lacking(gathered.log, gathered.old)
        if not (is_new.any() or gathered.has_other_changes or force):
            say(f"Nothing is new since {bundle} was trained, so it stays.")
            return Retrained(False, None)

        say(f"New since the last training: {counted(int(is_new.sum()), 'event')}.")
        is_replayed, comparison = replayed_rows(log, is_new, gathered.old), None
        to_compare = np.count_nonzero(is_replayed & log.liked)
        is_no_log = read_manifest(bundle)["model"] == NO_LOG  # it keeps learning by itself, so doubt speaks for it
        if is_no_log and to_compare < FEWEST_TELLING and not force:
            say(f"They are too few to show that a trained model does as well as {bundle}, so it stays.")
            return Retrained(False, None)
        if to_compare > 1:
            say(f"Training without the latest {is_replayed.sum():,}, to compare the two models on them.")
            earlier = join_logs(log.take(~is_replayed), {}).log  # an item or label of theirs alone stays unknown
            trial = _built(staging / "trial", earlier, gathered, bundle, verbose)
            announce("Replaying the latest events through both bundles")
            comparison = compare(bundle, trial, log, is_replayed, gathered.changes)._replace(
                forgives_noise=not is_no_log
            )
        say(_verdict(comparison))
        if comparison and comparison.is_worse and not force:
            say(f"{bundle} stays, and the new events were not added to its checkpoint. --force publishes anyway.")
            return Retrained(False, comparison)

        say("Training on all events.")
        bundle = replace_version(directory, _built(staging / "new", log, gathered, bundle, verbose).parent, staging)
        say(f"Published {bundle}. To return to the previous one: cars-retrain {directory} --back")
        if reason := read_manifest(bundle)["personal"]:
            say(f"It is personal, because {reason}: keep it to their own devices.")
    return Retrained(True, comparison)


def _open_profiles(bundle: Path, named: str | Path | None) -> Profiles:
    path = profiles_path(bundle, named)
    if (named or os.environ.get("CARS_PROFILES")) and not path.exists():
        raise InputError(f"There are no profiles at {path}. Nothing was changed.")
    return Profiles(path, first_scale(read_manifest(bundle)))


def _gather(
    directory: Path,
    profiles: Profiles,
    logs: Sequence[Data],
    items: Data | None,
    options: ReadOptions,
    say: Callable[[str], None],
) -> _Gathered:
    """Also erases what the profiles ask for from the folder's files, whatever becomes of the new model."""
    bundle = Bundle(find_bundle(directory))
    if bundle.manifest["model"] == NO_LOG:
        config, trained, catalogue = Config(), Log.empty(bundle.manifest["context"]), FactsByItem()
    else:
        path = checkpoints.path_in(directory, bundle.manifest["model"])
        config, (trained, catalogue) = checkpoints.load_config(path), checkpoints.load_log(path)
    if not profiles.path.exists():
        say(f"There are no profiles at {profiles.path}. If they are kept elsewhere, name them with --profiles.")
    announce("Reading the profiles")
    stored = {user: profiles.read(user) for user in profiles.users()}
    erasures = Erasures(
        profiles, {user: {mark.id for mark in own.undone} for user, own in stored.items() if own.undone}
    )
    old = erasures.applied(trained)
    for folder in (directory, directory / PREVIOUS):
        erasures.apply_in(folder)
    if erased := len(trained) - len(old):
        say(f"Erased {counted(erased, 'event')} that were undone or whose user was forgotten.")

    published = catalogue | facts_in(bundle, set(trained.items))
    changes, log, catalogue = profiles.item_changes(), old, published
    if logs:
        reading = join_logs(old, {}, logs, options=options)
        if forgotten := profiles.forgotten_among(reading.log.users):  # their rows make a log seem new that is not
            reading = join_logs(old, {}, logs, options=options, without=forgotten)
        say(reading.summary)
        log, catalogue = erasures.applied(reading.log), reading.catalogue | published
    histories = {user: own.events for user, own in stored.items() if own.events}
    if not (len(log) or histories):
        raise InputError(f"{directory} has no events to learn from yet. Give feedback first, or name a LOG.")
    reading = join_logs(log, catalogue, histories=histories, options=options, items=items)
    if not logs or items is not None:
        say(reading.summary)
    catalogue = with_changes(reading.catalogue, changes)
    differs = (old.users, old.context, old.scale) != (reading.log.users, reading.log.context, reading.log.scale)
    has_other_changes = (
        bool(erased) or differs or as_published(catalogue, log.items) != as_published(published, log.items)
    )
    log = replace(reading.log, source=trained.source) if trained.users else reading.log
    return _Gathered(config, old, log, catalogue, changes, has_other_changes)


def _built(folder: Path, log: Log, gathered: _Gathered, current: Path, verbose: bool) -> Path:
    """A verified bundle of the same kind as the current one, in an application's folder of its own."""
    checkpoints.save(training.train(log, gathered.config, gathered.catalogue, progress=verbose), folder)
    shutil.copytree(current, folder / current.name)  # an export hands on the first scale of the bundle that it replaces
    manifest = read_manifest(current)
    is_exact = manifest["precision"] == PRECISION["none"] and manifest["model"] != NO_LOG
    return export(folder, gathered.config.model, quantize="none" if is_exact else "int8")


def _verdict(comparison: Comparison | None) -> str:
    if comparison is None:
        return "There are too few new events to compare the two models on."
    events, old, new, noise, _ = comparison
    outcome = "worse" if comparison.is_worse else "better" if new > old + noise else "no worse"
    caveat = " So few events say little." if events < FEWEST_TELLING else ""
    figures = f"old {old:.3f}, new {new:.3f}, noise {noise:.3f}"
    return f"MRR@10 on {events:,} events: {figures}. The new model is {outcome}.{caveat}"
