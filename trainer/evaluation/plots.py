"""The report's plots, as SVG."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from matplotlib import style
from matplotlib.figure import Figure

from runtime.text import printable
from trainer.evaluation.results import MODEL, MOST_POPULAR, NO_CONTEXT, OWN_HISTORY, Findings

SYSTEM_COLOURS = {MODEL: "#1f5fbf", NO_CONTEXT: "#8fb6ec", OWN_HISTORY: "#e39a2d", MOST_POPULAR: "#a5adb8"}
OUTCOME_COLOURS = {"better": "#1f5fbf", "worse": "#c2452d", "unclear": "#c5cbd3"}
WIDTH_INCHES = 9.6
DIMENSIONS_SHOWN = 15
LABEL_CHARS = 28
WHISKERS = {"ecolor": "#222b36", "elinewidth": 0.9}
STYLE = {
    "text.parse_math": False,  # a dollar sign in a dimension's name is a dollar sign
    "svg.fonttype": "none",  # the browser draws the text, in whatever script it is
    "svg.hashsalt": "cars-edge",  # the same results give the same file
    "font.size": 9.5,
    "axes.titlesize": 10.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#8892a0",
    "axes.axisbelow": True,
    "grid.color": "#e6e9ee",
}


def systems_plot(evaluation: Findings) -> bytes:
    """MAP of every system in every task."""
    metric, tasks = f"MAP@{evaluation.k}", evaluation.results
    systems = list(next(iter(tasks.values())).metrics)
    with _figure(3.4) as figure:
        axes = figure.subplots()
        width = 0.8 / len(systems)
        for number, system in enumerate(systems):
            values = [task.metrics[system][metric] for task in tasks.values()]
            axes.bar(
                np.arange(len(tasks)) + (number - (len(systems) - 1) / 2) * width,
                [value.mean for value in values],
                width * 0.92,
                yerr=[value.standard_error or np.nan for value in values],
                error_kw=WHISKERS,
                color=SYSTEM_COLOURS[system],
                label=system,
            )
        axes.set_xticks(range(len(tasks)), list(tasks))
        margin = max(0.55, (4 - len(tasks)) / 2)  # a lone task keeps bars of the usual width
        axes.set(ylabel=metric, xlim=(-margin, len(tasks) - 1 + margin), ylim=(0, None))
        axes.grid(axis="y")
        figure.legend(loc="outside upper center", ncols=len(systems), frameon=False)
        return _svg(figure)


def dimensions_plot(evaluation: Findings) -> bytes | None:
    """MAP lost without each dimension, a panel per protocol. None where the log has no context."""
    panels = {name: task.dimensions for name, task in evaluation.results.items() if task.dimensions}
    if not panels:
        return None
    names = sorted(
        next(iter(panels.values())), key=lambda name: -sum(panel[name].difference for panel in panels.values())
    )[:DIMENSIONS_SHOWN]
    with _figure(1.1 + 0.3 * len(names)) as figure:
        row = figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)[0]
        for axes, (title, panel) in zip(row, panels.items(), strict=True):
            losses = [panel[name] for name in names]
            axes.barh(
                range(len(names)),
                [loss.difference for loss in losses],
                0.66,
                xerr=[loss.margin or np.nan for loss in losses],
                error_kw=WHISKERS,
                color=[OUTCOME_COLOURS[loss.outcome] for loss in losses],
            )
            axes.axvline(0, color="#8892a0", linewidth=0.8)
            axes.locator_params(axis="x", nbins=4)
            axes.tick_params(axis="y", length=0)
            axes.spines["left"].set_visible(False)
            axes.set_title(title)
            axes.grid(axis="x")
        row[0].set_yticks(range(len(names)), [_label(name) for name in names])
        row[0].invert_yaxis()
        figure.supxlabel(f"MAP@{evaluation.k} lost when the dimension is withheld", fontsize="medium")
        return _svg(figure)


@contextmanager
def _figure(height_inches: float) -> Iterator[Figure]:
    with style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")  # only measured
        yield Figure((WIDTH_INCHES, height_inches), layout="constrained")


def _label(name: str) -> str:
    text = printable(name)
    return text if len(text) <= LABEL_CHARS else text[: LABEL_CHARS - 1] + "…"


def _svg(figure: Figure) -> bytes:
    drawing = io.BytesIO()
    figure.savefig(drawing, format="svg", metadata={"Date": None})
    return drawing.getvalue()
