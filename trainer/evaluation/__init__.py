"""Measure, on a user's own log, whether a model and its context beat the simple alternatives."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from trainer.config import Config
from trainer.evaluation.settings import DEFAULT_FOLDS, DEFAULT_K, EvaluationSettings
from trainer.reading.options import DEFAULTS, ReadOptions

if TYPE_CHECKING:
    from pandas import DataFrame

    from trainer.evaluation.output import Evaluation

__all__ = ["evaluate"]


def evaluate(
    data: "str | Path | DataFrame | None",
    model: str = "aenn",
    *,
    recipe: str = "default",
    options: ReadOptions = DEFAULTS,
    items: "str | Path | DataFrame | None" = None,
    seed: int = 0,
    protocols: Sequence[str] = (),
    folds: int = DEFAULT_FOLDS,
    fold_columns: Mapping[str, str] | None = None,
    k: int = DEFAULT_K,
    max_folds: int | None = None,
    max_queries: int | None = None,
    progress: bool = False,
) -> "Evaluation":
    """Test a model on a file, a DataFrame, a public data set or (None) the synthetic sample.

    The keywords are the options of cars-eval. `fold_columns` maps a protocol to the column that holds its folds.
    `progress` shows on standard error what was read and how far the work is.
    """
    config = Config(model=model, recipe=recipe, seed=seed)
    settings = EvaluationSettings(tuple(protocols), folds, dict(fold_columns or {}), k, max_folds, max_queries)

    # These need pandas and torch, which a command's --help must not wait for.
    from trainer.evaluation.run import run
    from trainer.reading import read_log

    reading = read_log(data, options, items=items, keep=list(settings.fold_columns.values()))
    return run(reading, config, settings, progress)
