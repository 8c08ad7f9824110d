"""From a checkpoint to a verified, published bundle and its users file."""

import shutil
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

import runtime
from exporter.draft import Draft, make_current, publish
from exporter.graphs import GraphWriter
from exporter.onnx_graph import GraphDraft
from exporter.plan import choose_plan
from exporter.reference import reference_vectors
from exporter.tables import Tables
from exporter.verification import measure, shortfall
from runtime.bundle.manifest import FORMAT, VERSION, first_scale, read_manifest
from runtime.bundle.paths import find_bundle, users_path
from runtime.errors import CarsError, InputError, StorageError
from runtime.limits import STATE_EVENTS
from runtime.personal.users_writer import write_users_file
from runtime.text import printable
from trainer import checkpoint as checkpoints
from trainer.checkpoint import Checkpoint
from trainer.data.catalogue import FactsByItem
from trainer.data.log import EVENT_FIELDS, Log
from trainer.directory import claimed
from trainer.item_file import unlisted_note
from trainer.privacy import why_personal
from trainer.progress import announce
from trainer.reading import ReadOptions, read_catalogue
from trainer.scoring import Scorer

PRECISION = {"int8": "int8", "none": "fp32"}


def export(
    dir: str | Path = "models",
    model: str = "aenn",
    *,
    quantize: str = "int8",
    items: str | Path | pd.DataFrame | None = None,
    options: ReadOptions | None = None,
    verbose: bool = False,
) -> Path:
    """Publish the trained `model` in `dir` and return the bundle's folder.

    `items`, read with `options`, adds to and updates its catalogue. `verbose` prints what was understood of it.
    """
    if quantize not in PRECISION:
        raise InputError(f"Unknown quantize {quantize!r}. Choose from: {', '.join(PRECISION)}.")
    directory = Path(dir)
    checkpoint = checkpoints.load(directory, model)
    notes = list[str]()
    listed = {} if items is None else read_catalogue(items, options or ReadOptions(), notes=notes)
    notes += [] if items is None else unlisted_note(checkpoint.log.items, listed)
    catalogue = checkpoint.catalogue | listed
    announce("Computing the item vectors")
    scorer = Scorer(checkpoint, checkpoint.log, catalogue)
    if added := len(scorer.items) - len(checkpoint.log.items):
        notes.append(f"Items without events, which are ranked by their tags: {added:,}.")
    if retired := sum(facts.retired for facts in catalogue.values()):
        notes.append(f"Retired items, which are never listed: {retired:,}.")
    if verbose and notes:
        print(*map(printable, notes), sep="\n", flush=True)
    bundle = directory / f"{model}-{PRECISION[quantize]}"

    with claimed(directory):
        staging = directory / ".export"
        shutil.rmtree(staging, ignore_errors=True)  # what a killed export left
        (staging / bundle.name).mkdir(parents=True)
        try:
            announce("Writing the users file")
            rows = None if scorer.user_rows is None else scorer.user_rows.numpy()
            write_users(users_path(staging / bundle.name), checkpoint.log, checkpoint.stamp, rows)
            description = _describe(checkpoint, scorer, PRECISION[quantize])
            description["first_scale"] = _earlier_scale(bundle) or description["scale"]
            draft = _verified_draft(staging / bundle.name, description, scorer, catalogue)
            users_path(draft.folder).replace(users_path(bundle))
            publish(draft.folder, bundle)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
        make_current(bundle)
    return bundle


def _describe(checkpoint: Checkpoint, scorer: Scorer, precision: str) -> dict[str, Any]:
    log = checkpoint.log
    return {
        "format": FORMAT,
        "version": VERSION,
        "model": checkpoint.config.model,
        "recipe": checkpoint.config.recipe,
        "precision": precision,
        "stamp": checkpoint.stamp,
        "provenance": {
            "cars_edge": version("cars-edge"),
            "events": len(log),
            "synthetic": log.synthetic,
            "seed": checkpoint.config.seed,
        },
        "personal": why_personal(log),
        "items": len(scorer.items),
        "scale": log.scale._asdict() if log.scale else None,
        "context": log.context,
        "memory": checkpoint.model.has_memory,
        "longest_pause_s": checkpoint.model.longest_pause_s,
        "calibration": checkpoint.model.calibration,
        "state_events": STATE_EVENTS,
        "mean_user_row": scorer.mean_row.tolist(),
    }


def _earlier_scale(bundle: Path) -> dict[str, float] | None:
    """The first scale of the application's current bundle, else of the one about to be replaced."""
    for folder in (bundle.parent, bundle):
        with suppress(StorageError):
            return first_scale(read_manifest(find_bundle(folder)))._asdict()
    return None


def _verified_draft(folder: Path, description: dict[str, Any], scorer: Scorer, catalogue: FactsByItem) -> Draft:
    """Where near ties leave 8 bits short, the few rows that a request rescores get 16. The scan stays int8.

    Where that is not enough either, the shortlist must be at fault, and the last try has a safer one.
    """
    quantised, scale = description["precision"] == "int8", scorer.histories.log.scale
    announce("Choosing how to search the catalogue")
    quickest, kinds = choose_plan(scorer, quantised=quantised), ("int8", "int16") if quantised else ("float32",)
    for plan, kind in [*((quickest, kind) for kind in kinds), (quickest.safer(), kinds[-1])]:
        draft = Draft(folder, description | {"plan": plan.describe() | {"rows": kind}})
        announce(f"Writing the {kind} graphs")
        graphs = GraphWriter(scorer, plan, getattr(torch, kind)).write()
        rows = [scorer.items[number] for number in plan.order.tolist()]
        _write_model(draft, graphs, rows, catalogue)
        announce("Checking the bundle against the model")
        with runtime.load(folder, folder.with_name("no-profiles")) as recommender:
            draft.manifest["quality"] = measure(recommender, scorer)
            if fault := shortfall(draft.manifest["quality"], scale.high - scale.low if scale else 0):
                continue
            vectors = reference_vectors(recommender.bundle)
        draft.complete(vectors, rows, catalogue)
        return draft
    advice = " Try --quantize none." if quantised else ""
    raise CarsError(f"The bundle was not published: {fault}. Any earlier bundle stays.{advice}")


def _write_model(draft: Draft, graphs: dict[str, GraphDraft], rows: list[str], catalogue: FactsByItem) -> None:
    tables = Tables()
    for graph in graphs.values():
        graph.finish(tables)
    tables_file = draft.add("tables", "bin", tables.content)
    for role, graph in graphs.items():
        draft.add(role, "onnx", graph.serialise(tables_file))
    draft.manifest["graphs"] = {role: graph.describe() for role, graph in graphs.items()}
    draft.add_catalogue(rows, catalogue)


def write_users(path: Path, log: Log, stamp: str, rows: NDArray[np.float32] | None) -> None:
    write_users_file(
        path,
        stamp=stamp,
        users=log.users,
        items=log.items,
        context=log.context,
        rows=rows,
        scale=log.event_scale,
        feedback=log.feedback,
        **{name: getattr(log, name) for name in EVENT_FIELDS},
    )
