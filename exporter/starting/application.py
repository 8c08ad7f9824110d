"""Publishes a bundle of the no-log model, for some items and context rules or for none."""

import json
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exporter.draft import Draft, make_current, publish
from exporter.reference import reference_vectors
from exporter.retraining.items import facts_in
from exporter.starting.wire import with_tables
from exporter.tables import Tables
from runtime.bundle.manifest import FORMAT, LOG_PROBABILITIES, MANIFEST, VERSION
from runtime.bundle.opened import Bundle
from runtime.bundle.paths import find_bundle
from runtime.bundle.plan import Thresholds
from runtime.context.rules import KINDS
from runtime.context.spec import check_spec
from runtime.context.values import as_key
from runtime.errors import InputError
from trainer.conditions import Rules, load_rules
from trainer.data.catalogue import FactsByItem, known_tags, tag_rarities, tag_table, unit_positions
from trainer.item_file import read_items, unlisted_note
from trainer.reading.options import DEFAULTS

NO_LOG = "no-log"  # the name of the model, and of its bundle's folder
TEMPLATES, DESCRIPTION = Path(__file__).with_name("graphs"), "description.json"


def init(
    dir: str | Path,
    *,
    items: str | Path | None = None,
    context: str | Path | None = None,
    encoding: str = DEFAULTS.encoding,
    notes: list[str] | None = None,
) -> Path:
    """Make `dir` an application that learns from feedback alone, and return its bundle.

    On such an application, `items` adds to its items or updates them, and `context` replaces its rules.
    """
    directory = Path(dir)
    spec, catalogue = _earlier(directory)
    if context is not None:
        spec = _spec(load_rules(context))
    if items is not None:
        listed = read_items(Path(items), encoding=encoding, notes=notes)
        if notes is not None:
            offered = [item for item, facts in catalogue.items() if not facts.retired]
            notes += unlisted_note(offered, listed, "the application")
        catalogue |= listed
    directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".init-", dir=directory) as staging:
        _write(Path(staging), spec, catalogue)
        publish(Path(staging), directory / NO_LOG)
    make_current(directory / NO_LOG)
    return directory / NO_LOG


def _earlier(directory: Path) -> tuple[dict[str, Any], FactsByItem]:
    if directory.is_file():
        raise InputError(f"{directory} is a file. Name a folder for the application.")
    others = {path.parent for path in (directory / MANIFEST, *directory.glob(f"*/{MANIFEST}")) if path.exists()}
    if (current := find_bundle(directory)) != directory / NO_LOG:
        if others - {directory / NO_LOG} or current != directory:
            raise InputError(f"{directory} already holds a trained model, and was left as it is. Name another folder.")
        return _spec(Rules()), {}
    bundle = Bundle(current)
    return bundle.manifest["context"], facts_in(bundle, ())


def _spec(rules: Rules) -> dict[str, Any]:
    """With no log to take labels from, a dimension has all that its rule can give, or is open to any."""
    dimensions = []
    for name, rule in rules.dimensions.items():
        labels = list({as_key(label): label for label in KINDS[rule["kind"]](rule).outputs if label}.values())
        dimensions.append({"name": name, "labels": labels, "rule": rule} | ({} if labels else {"open": True}))
    check_spec(spec := {"dimensions": dimensions, **rules.zone_spec})
    return spec


def _write(folder: Path, spec: dict[str, Any], catalogue: FactsByItem) -> None:
    model, rows = json.loads((TEMPLATES / DESCRIPTION).read_bytes()), list(catalogue)
    ready = {"ready_from": 0, "ready_until": len(rows) + 1}
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "model": NO_LOG,
        "recipe": "default",
        "precision": "fp32",
        "stamp": NO_LOG,
        "provenance": {"cars_edge": version("cars-edge"), "events": 0, "synthetic": False},
        "personal": None,
        "items": len(rows),
        "scale": None,
        "context": spec,
        "memory": True,
        "calibration": LOG_PROBABILITIES,
        "mean_user_row": [0] * (model["parts"] * (model["heads"] + len(spec["dimensions"]))),
        "plan": {"kind": "exact", **Thresholds.of(ready, len(rows))._asdict()},
        **{key: model[key] for key in ("longest_pause_s", "state_events", "graphs")},
    }
    draft, arrays, tables = Draft(folder, manifest), _arrays(rows, catalogue), Tables()
    for array in arrays.values():
        tables.add(array)
    tables_file = draft.add("tables", "bin", tables.content)
    for role, names in model["tables"].items():
        template, wanted = (TEMPLATES / f"{role}.onnx").read_bytes(), {name: arrays[name] for name in names}
        draft.add(role, "onnx", with_tables(template, wanted, tables, tables_file))
    draft.add_catalogue(rows, catalogue)
    draft.complete(reference_vectors(Bundle(folder)), rows, catalogue)


def _arrays(rows: list[str], catalogue: FactsByItem) -> dict[str, NDArray[Any]]:
    tags, positions = tag_table(rows, catalogue), unit_positions(rows, catalogue)
    tag_sets, sets = np.unique(tags, axis=0, return_inverse=True)  # many items have the same tags
    return {
        "table.tag_sets": tag_sets[None].astype(np.int64),
        "table.sets": sets.reshape(1, -1).astype(np.int64),
        "table.unknown": np.array([len(rows)], np.int64),
        "table.rows": np.arange(len(rows) + 1, dtype=np.int64),
        "table.tags": tags,
        "table.has_tags": np.array([tags.any()], np.float32),
        "table.rarities": tag_rarities(tags, len(known_tags(rows, catalogue))),
        "table.positions": np.zeros((len(rows) + 1, 3), np.float32) if positions is None else positions,
    }
