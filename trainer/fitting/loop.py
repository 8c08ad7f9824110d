"""The one training loop: every stage of every recipe runs through it."""

import math
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from runtime.errors import CarsError
from trainer.fitting.optimiser import LazyAdam
from trainer.fitting.snapshots import Snapshots
from trainer.progress import announce, print_step

SAVE_EVERY_S = 30.0


@dataclass(frozen=True)
class Schedule:
    name: str
    steps: int
    learning_rate: float
    penalties: dict[str, float]  # see LazyAdam
    checks: int = 10  # of the validation loss, over the whole schedule
    patience: int = 4  # checks without a gain before stopping
    min_gain: float = 0.0  # how much better an earlier check must be, as a share, to be preferred to a later one
    anneal: bool = True  # lower the learning rate evenly to zero
    stop_after: int | None = None


@dataclass
class Position:
    step: int = 0
    best_step: int = 0
    best_loss: float = math.inf
    done: bool = False


class Loop:
    """Runs one model's stages in order. `rng` is the source of all their randomness.

    Each step reseeds it, so a run that resumes from `snapshots` ends with the model of one that never stopped.
    """

    def __init__(self, rng: np.random.Generator, seed: int, *, progress: bool, snapshots: Snapshots | None) -> None:
        self._rng, self._seed, self._progress, self._snapshots = rng, seed, progress, snapshots
        self._stage = 0
        self.step = 0  # of the stage that is running, from 1
        self._saved_at = time.monotonic()

    def fit(
        self,
        module: nn.Module,
        batch_loss: Callable[[], Tensor],
        validation_loss: Callable[[], Tensor] | None,
        schedule: Schedule,
    ) -> int:
        """Leave `module` at its best on validation, and return the step at which it was."""
        self._stage += 1
        optimiser, at, best = LazyAdam(module, schedule.penalties), Position(), {}
        if self._snapshots and (saved := self._snapshots.load(self._stage, next(module.parameters()).device)):
            at, best, optimiser.state = Position(**saved.position), saved.groups["best"], saved.groups["optimiser"]
            module.load_state_dict(saved.groups["module"])
        last_step, check_every = schedule.stop_after or schedule.steps, max(schedule.steps // schedule.checks, 1)
        name = f"{schedule.name} (resumed)" if at.step else schedule.name
        hidden = not (self._progress and sys.stderr.isatty())
        if hidden:  # a log file gets a line per stage, not every redrawing of a bar
            (print_step if self._progress else announce)(f"Training: {name}")
        with tqdm(total=last_step, initial=at.step, desc=name, unit="step", disable=hidden) as bar:
            while not at.done:
                self.step = at.step = at.step + 1
                self._reseed(at.step)
                loss = batch_loss()
                if not loss.isfinite():
                    raise CarsError(f"Training the {schedule.name} diverged at step {at.step}. Try another --seed.")
                loss.backward()
                optimiser.step(
                    at.step, schedule.learning_rate * (1 - (at.step - 1) / schedule.steps if schedule.anneal else 1)
                )
                at.done = at.step == last_step
                if validation_loss and (last_step - at.step) % check_every == 0:
                    self.reseed_for_validation()
                    with torch.no_grad():
                        value = float(validation_loss())
                    bar.set_postfix_str(f"validation loss {value:.4f}", refresh=False)
                    if value <= at.best_loss + schedule.min_gain * abs(at.best_loss) or not best:
                        at.best_loss, at.best_step = min(value, at.best_loss), at.step
                        best = {key: tensor.clone() for key, tensor in module.state_dict().items()}
                    at.done |= at.step - at.best_step >= schedule.patience * check_every
                if at.done and best:
                    module.load_state_dict(best)
                self._save(module, optimiser, best, at)
                bar.update()
            bar.total = at.step
        self._reseed(schedule.steps + 1)
        return at.best_step or at.step

    def reseed_for_validation(self) -> None:
        """Every check draws the same sample, so that two differ only by the model."""
        self._rng.bit_generator.state = np.random.PCG64(self._seed).state

    def _reseed(self, step: int) -> None:
        self._rng.bit_generator.state = np.random.PCG64((self._seed, self._stage, step)).state

    def _save(self, module: nn.Module, optimiser: LazyAdam, best: dict[str, Tensor], at: Position) -> None:
        overdue = time.monotonic() - self._saved_at > SAVE_EVERY_S
        if self._snapshots and (overdue or at.done):
            going_on = {"best": best, "optimiser": optimiser.state} if not at.done else {}
            self._snapshots.save(self._stage, asdict(at), {"module": module.state_dict(), **going_on})
            self._saved_at = time.monotonic()
