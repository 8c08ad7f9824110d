"""A trained model with the events that it learned from, in one safetensors file. It is personal."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError

from runtime.errors import StorageError
from trainer.config import Config
from trainer.contract import Model, Shape
from trainer.data.catalogue import FactsByItem, ItemFacts, tag_numbers
from trainer.data.log import EVENT_FIELDS, Log, Scale
from trainer.recipes import build_model
from trainer.tensor_files import read_header, read_tensors, write_tensors

FORMAT = "cars-edge checkpoint"
VERSION = 1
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
        return tag_numbers(items[:trained], self.catalogue, self.tags) + tag_numbers(
            items[trained:], catalogue, self.tags
        )


def path_in(directory: Path, model: str) -> Path:
    return directory / model / FILE_NAME


def pack(log: Log, config: Config, catalogue: FactsByItem, tags: list[str]) -> dict[str, torch.Tensor]:
    """Everything that training starts from."""
    description = {
        "config": asdict(config),
        "scale": log.scale and asdict(log.scale),
        "log": {name: getattr(log, name) for name in ("users", "items", "context", "source", "synthetic")},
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
    tensors = pack(checkpoint.log, checkpoint.config, checkpoint.catalogue, checkpoint.tags)
    tensors |= {f"model.{name}": tensor for name, tensor in checkpoint.model.state_dict().items()}
    path = path_in(Path(directory), checkpoint.config.model)
    write_tensors(
        path, tensors, {"format": FORMAT, "version": str(VERSION), "synthetic": str(checkpoint.log.synthetic)}
    )
    return path.parent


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
    if header.get("version") != str(VERSION):
        raise StorageError(
            f"The checkpoint {path} has format version {header.get('version')}, and this release reads {VERSION}. "
            "Upgrade cars-edge."
        )
    return header


def load(directory: str | Path, model: str) -> Checkpoint:
    path = path_in(Path(directory), model)
    if not path.exists():
        raise StorageError(f"There is no trained {model} model in {directory}. Run cars-train --model {model} first.")
    checked_header(path)
    with _reporting_damage(path):
        tensors, header = read_tensors(path)
        try:
            checkpoint = _unpack(tensors, header["sha256"])
        except (LookupError, TypeError, ValueError, RuntimeError, zlib.error) as error:
            raise SafetensorError("its parts do not make up a model of this release") from error
    if checkpoint.config.model != model:
        raise StorageError(f"{path} holds a {checkpoint.config.model} model, not {model}.")
    return checkpoint


def _unpack(tensors: dict[str, torch.Tensor], stamp: str) -> Checkpoint:
    description = json.loads(zlib.decompress(tensors["description"].numpy().tobytes()))
    config = Config(**description["config"])
    tensors.setdefault("log.offset_s", torch.full_like(tensors["log.uses"], torch.nan))  # version 1 had none
    events: dict[str, Any] = {name: tensors[f"log.{name}"].numpy() for name in EVENT_FIELDS}
    log = Log(**description["log"], scale=description["scale"] and Scale(**description["scale"]), **events)
    trained = build_model(Shape.of(log, len(description["tags"])), config)
    trained.load_state_dict({name[6:]: tensor for name, tensor in tensors.items() if name.startswith("model.")})
    catalogue = {
        item: ItemFacts(title, tuple(tags), position and (position[0], position[1]))
        for item, (title, tags, position) in description["catalogue"].items()
    }
    return Checkpoint(trained.requires_grad_(False), config, log, catalogue, description["tags"], stamp)
