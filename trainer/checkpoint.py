"""A trained model with the events that it learned from, in one safetensors file. It is personal."""

import json
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError

from runtime.errors import StorageError
from runtime.personal.events import Scale, as_record, events_in
from trainer.config import Config
from trainer.contract import Model, Shape
from trainer.data.catalogue import FactsByItem, ItemFacts, tag_numbers
from trainer.data.log import EVENT_FIELDS, Log
from trainer.data.version_1 import version_1_log
from trainer.directory import claimed
from trainer.progress import announce
from trainer.recipes import build_model
from trainer.tensor_files import read_header, read_tensors, write_tensors

FORMAT = "cars-edge checkpoint"
VERSION = 2
FILE_NAME = "checkpoint.safetensors"


@dataclass(frozen=True)
class Checkpoint:
    model: Model
    config: Config
    log: Log
    catalogue: FactsByItem
    tags: list[str]  # the tags that the model has vectors for
    stamp: str = ""  # the file's checksum, once loaded

    def item_tags(self, items: list[str], catalogue: FactsByItem) -> list[list[int]]:
        """A trained item keeps the tags that it was trained with; `catalogue` speaks for the others."""
        trained = len(self.log.items)
        as_trained = tag_numbers(items[:trained], self.catalogue, self.tags)
        return as_trained + tag_numbers(items[trained:], catalogue, self.tags)


def path_in(directory: Path, model: str) -> Path:
    return directory / model / FILE_NAME


def pack(log: Log, config: Config, catalogue: FactsByItem, tags: list[str]) -> dict[str, torch.Tensor]:
    """Everything that training starts from."""
    description = {
        "config": asdict(config),
        "scale": log.scale._asdict() if log.scale else None,
        "log": {name: getattr(log, name) for name in ("users", "items", "context", "source", "synthetic")},
        "feedback": log.feedback,
        "catalogue": catalogue,
        "tags": tags,
    }
    # A tensor and not the header, which has a size limit that a million IDs can pass.
    packed = np.frombuffer(zlib.compress(json.dumps(description).encode(), 1), np.uint8).copy()
    events = {
        f"log.{name}": torch.from_numpy(np.require(getattr(log, name), None, ("C", "W"))) for name in EVENT_FIELDS
    }
    return {"description": torch.from_numpy(packed), **events}


def save(checkpoint: Checkpoint, directory: str | Path) -> Path:
    announce("Writing the checkpoint")
    tensors = pack(checkpoint.log, checkpoint.config, checkpoint.catalogue, checkpoint.tags)
    tensors |= {f"model.{name}": tensor for name, tensor in checkpoint.model.state_dict().items()}
    path = path_in(Path(directory), checkpoint.config.model)
    write_tensors(
        path, tensors, {"format": FORMAT, "version": str(VERSION), "synthetic": str(checkpoint.log.synthetic)}
    )
    return path.parent


def save_log(log: Log, path: Path) -> None:
    """Events without a model, which `load_log` reads."""
    write_tensors(path, pack(log, Config(), {}, []), {"format": FORMAT, "version": str(VERSION)})


@contextmanager
def _reporting_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except SafetensorError as error:
        raise StorageError(f"The checkpoint {path} is damaged ({error}). Move it away and train again.") from None


def checked_header(path: Path) -> dict[str, str]:
    with _reporting_damage(path):
        header = read_header(path)
    if header.get("format") != FORMAT:
        raise StorageError(f"{path} is not a cars-edge checkpoint.")
    if header.get("version") not in [str(number) for number in range(1, VERSION + 1)]:
        raise StorageError(
            f"The checkpoint {path} has format version {header.get('version')}, and this release reads up "
            f"to {VERSION}. Upgrade cars-edge."
        )
    return header


def load(directory: str | Path, model: str) -> Checkpoint:
    path = path_in(Path(directory), model)
    if not path.exists():
        raise StorageError(f"There is no trained {model} model in {directory}. Run cars-train --model {model} first.")
    announce("Reading the checkpoint")
    is_current = checked_header(path)["version"] == str(VERSION)
    with _reporting_damage(path):
        tensors, header = read_tensors(path)
        try:
            description, log, catalogue = _unpack_log(tensors)
            config, tags = Config(**description["config"]), description["tags"]
            trained = build_model(Shape.of(log, len(tags)), config)
            if fits := is_current or config.recipe == "paper":
                trained.load_state_dict({name[6:]: each for name, each in tensors.items() if name.startswith("model.")})
        except (LookupError, TypeError, ValueError, RuntimeError, zlib.error) as error:
            raise SafetensorError("its parts do not make up a model of this release") from error
    if config.model != model:
        raise StorageError(f"{path} holds a {config.model} model, not {model}.")
    if not fits:
        return _refitted(Path(directory), log, config, catalogue, header["sha256"])
    return Checkpoint(trained.requires_grad_(False), config, log, catalogue, tags, header["sha256"])


def _refitted(directory: Path, log: Log, config: Config, catalogue: FactsByItem, stamp: str) -> Checkpoint:
    """Version 1's default recipe had other layers. The new file holds all that the old one did but their weights."""
    from trainer.training import train  # which makes checkpoints

    path = path_in(directory, config.model)
    print(
        f"{path} is from version 1, so its model is trained again from its own events, settings and items.",
        file=sys.stderr,
    )
    checkpoint = train(log, config, catalogue)
    with suppress(OSError, StorageError), claimed(path.parent):  # on read-only media it is trained at each load
        if read_header(path)["sha256"] == stamp:
            save(checkpoint, directory)
            stamp = read_header(path)["sha256"]
    return replace(checkpoint, stamp=stamp)


def load_log(path: Path) -> tuple[Log, FactsByItem]:
    """A checkpoint's events and items, whatever its model."""
    if not path.is_file():
        raise StorageError(f"There is no checkpoint at {path}.")
    announce("Reading the checkpoint's events")
    checked_header(path)
    with _reporting_damage(path):
        tensors, _ = read_tensors(path)
        try:
            return _unpack_log(tensors)[1:]
        except (LookupError, TypeError, ValueError, zlib.error) as error:
            raise SafetensorError("its parts do not make up a log") from error


def load_config(path: Path) -> Config:
    with _reporting_damage(path):
        return Config(**_unpack_log(read_tensors(path)[0])[0]["config"])


def replace_log(path: Path, log: Log) -> None:
    """Give a checkpoint other events, in which users and items keep their numbers. Its weights and version stay."""
    with _reporting_damage(path):
        tensors, header = read_tensors(path)
        description, _, catalogue = _unpack_log(tensors)
    weights = {name: tensor for name, tensor in tensors.items() if name.startswith("model.")}
    del header["sha256"]
    write_tensors(path, pack(log, Config(**description["config"]), catalogue, description["tags"]) | weights, header)


def _unpack_log(tensors: dict[str, torch.Tensor]) -> tuple[dict[str, Any], Log, FactsByItem]:
    description = json.loads(zlib.decompress(tensors["description"].numpy().tobytes()))
    events: dict[str, Any] = {name: tensors[f"log.{name}"].numpy() for name in EVENT_FIELDS if f"log.{name}" in tensors}
    events |= description["log"] | {"scale": description["scale"] and Scale(**description["scale"])}
    if "feedback" in description:
        log = Log(**events, feedback=events_in(as_record(description["feedback"])))
    else:
        log = version_1_log(events)
    catalogue = {
        item: ItemFacts(title, tuple(tags), position and (position[0], position[1]), *retired)
        for item, (title, tags, position, *retired) in description["catalogue"].items()
    }
    return description, log, catalogue
