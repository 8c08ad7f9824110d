"""Where the report's bars lie. The page draws them beside real text, so they suit any width and either theme."""

from collections.abc import Mapping
from typing import NamedTuple

from trainer.evaluation.results import TaskResult


class Bar(NamedTuple):
    """In percent of the plot's width."""

    zero: float
    value: float
    whisker_from: float
    whisker_to: float


def system_bars(task: TaskResult) -> dict[str, Bar]:
    figures = {system: metrics[task.headline] for system, metrics in task.metrics.items()}
    return _bars({system: (figure.mean, figure.standard_error or 0) for system, figure in figures.items()})


def dimension_bars(task: TaskResult) -> dict[str, Bar]:
    return _bars({name: (loss.difference, loss.margin or 0) for name, loss in task.dimensions.items()})


def _bars(figures: Mapping[str, tuple[float, float]]) -> dict[str, Bar]:
    """From each one's value and the reach of its whisker, on one axis."""
    points = {name: (0, value, value - reach, value + reach) for name, (value, reach) in figures.items()}
    low, high = min(map(min, points.values())), max(map(max, points.values()))
    width = (high - low) or 1
    return {name: Bar(*(round(100 * (at - low) / width, 2) for at in each)) for name, each in points.items()}
