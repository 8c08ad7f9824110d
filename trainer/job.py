"""The whole training job: read, train, store."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd

from runtime.errors import InputError, StorageError
from trainer import checkpoint, training
from trainer.config import Config
from trainer.data.catalogue import FactsByItem
from trainer.data.log import Log
from trainer.directory import claimed
from trainer.reading import Reading, ReadOptions, read_log
from trainer.reading.logs import as_sources
from trainer.safekeeping import set_aside

Data = str | Path | pd.DataFrame


def train(
    data: Data | Sequence[Data] | None = None,
    model: str = "aenn",
    *,
    recipe: str = "default",
    options: ReadOptions | None = None,
    items: Data | None = None,
    seed: int = 0,
    dir: str | Path = "models",
    verbose: bool = False,
) -> Path:
    """Train on `data`, which is one log or a list, or on the synthetic sample. Return the checkpoint's folder."""
    config, directory = Config(model, recipe, seed), Path(dir)
    path = checkpoint.path_in(directory, model)
    reading = _read(data, options or ReadOptions(), items, _application_log(path))
    if verbose:
        print(reading.summary, flush=True)
    if reading.log.synthetic:
        _require_no_real_model(directory)
    with claimed(path.parent):
        resume = path.parent / "unfinished"
        trained = training.train(reading.log, config, reading.catalogue, progress=verbose, resume=resume)
        notes = set_aside(path, reading.log) if path.exists() else []
        checkpoint.save(trained, directory)
        shutil.rmtree(resume, ignore_errors=True)
    if verbose and notes:
        print(*notes, sep="\n")
    return path.parent


def _read(
    data: Data | Sequence[Data] | None, options: ReadOptions, items: Data | None, replacing: Log | None
) -> Reading:
    """A checkpoint is a log too, and brings what it knows of the items."""
    if data is None:
        return read_log(None, options, items=items)
    sources, catalogue = as_sources(data), FactsByItem()
    for at, source in enumerate(sources):
        if isinstance(source, str | Path) and Path(source).suffix == ".safetensors":
            sources[at], facts = checkpoint.load_log(Path(source))
            catalogue |= facts
    reading = read_log(sources, options, items=items, replacing=replacing)
    return replace(reading, catalogue=catalogue | reading.catalogue)


def _application_log(path: Path) -> Log | None:
    """That of the checkpoint at `path`, which must be readable to be replaced, or else of another model beside it."""
    log = checkpoint.load_log(path)[0] if path.exists() else None
    for other in sorted(path.parents[1].glob(f"*/{path.name}")) if log is None else ():
        with suppress(StorageError):
            log = checkpoint.load_log(other)[0]
    return None if log is None or log.synthetic else log


def _require_no_real_model(directory: Path) -> None:
    """Under any model's name: exporting the sample would take over as the application's current bundle."""
    for path in directory.glob(f"*/{checkpoint.FILE_NAME}"):
        if checkpoint.checked_header(path).get("synthetic") != str(True):
            raise InputError(
                f"{path.parent} was trained on real data, and the sample never replaces that. "
                "Name your data, or choose another --dir."
            )
