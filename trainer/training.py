"""From a log to a checkpoint."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

from runtime.errors import InputError
from trainer.checkpoint import Checkpoint, pack
from trainer.config import Config
from trainer.contract import Shape
from trainer.data.catalogue import FactsByItem, known_tags, tag_numbers, unit_positions
from trainer.data.histories import Histories
from trainer.data.log import Log
from trainer.fitting.loop import Loop
from trainer.fitting.snapshots import Snapshots
from trainer.progress import announce
from trainer.recipes import build_model
from trainer.recipes.default.fit.stages import fit_default
from trainer.recipes.paper import PaperModel, fit_paper
from trainer.tensor_files import checksum

NEGLIGIBLE = 1e-9


@contextmanager
def _without_subnormals() -> Iterator[None]:
    """Penalties drive unused weights to where arithmetic is a hundred times slower."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@_without_subnormals()
def train(
    log: Log, config: Config, catalogue: FactsByItem | None = None, progress: bool = False, resume: Path | None = None
) -> Checkpoint:
    """`resume` is a folder for snapshots. The same data and settings carry on from those that it holds."""
    if config.recipe == "paper" and log.scale is None:
        raise InputError(f"The paper recipe needs ratings, and {log.source} is a usage log. Use the default recipe.")
    announce("Preparing the histories")
    catalogue = catalogue or {}
    tags = known_tags(log.items, catalogue)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(config.seed)
    model = build_model(Shape.of(log, len(tags)), config).to(device)
    histories = Histories(log, config.seed, device)
    snapshots = Snapshots(resume, checksum(pack(log, config, catalogue, tags), {})) if resume else None
    loop = Loop(histories.rng, config.seed, progress=progress, snapshots=snapshots)
    if isinstance(model, PaperModel):
        fit_paper(model, histories, loop, config)
    else:
        placed = unit_positions(log.items, catalogue)
        positions = None if placed is None else histories.tensors(placed)[0]
        fit_default(model, histories, loop, tag_numbers(log.items, catalogue, tags), positions)
    for weights in model.parameters():
        weights.data[weights.abs() < NEGLIGIBLE] = 0  # their products would be subnormal wherever the model runs
    return Checkpoint(model.cpu().requires_grad_(False), config, log, catalogue, tags)
