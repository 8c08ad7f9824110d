"""The state of an unfinished training run, a file per stage, so that repeating the command resumes it."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors import SafetensorError
from torch import Tensor

from trainer.tensor_files import read_tensors, write_tensors

Groups = dict[str, dict[str, Tensor]]


class Snapshot(NamedTuple):
    position: dict[str, Any]
    groups: Groups


class Snapshots:
    """`run` identifies the data and the settings. Another run's snapshots, or damaged ones, are passed over."""

    def __init__(self, folder: Path, run: str) -> None:
        self._folder, self._run = folder, run

    def save(self, stage: int, position: dict[str, Any], groups: Groups) -> None:
        tensors = {f"{group}/{name}": tensor for group, named in groups.items() for name, tensor in named.items()}
        write_tensors(self._path(stage), tensors, {"run": self._run, "position": json.dumps(position)})

    def load(self, stage: int, device: torch.device) -> Snapshot | None:
        try:
            tensors, header = read_tensors(self._path(stage))
        except (FileNotFoundError, SafetensorError):
            return None
        if header.get("run") != self._run:
            return None
        groups: Groups = defaultdict(dict)
        for key, tensor in tensors.items():
            group, name = key.split("/")
            groups[group][name] = tensor.to(device, copy=True)
        return Snapshot(json.loads(header["position"]), groups)

    def _path(self, stage: int) -> Path:
        return self._folder / f"stage-{stage}.safetensors"
