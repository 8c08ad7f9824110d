"""The HTML report: one file, with no script and nothing to fetch."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from runtime.files import replacing
from runtime.text import printable
from trainer.evaluation import bars, text
from trainer.evaluation.results import (
    FRECENCY,
    MODEL,
    MOST_POPULAR,
    MOST_RECENT,
    NO_CONTEXT,
    OWN_HISTORY,
    SAME_HOUR,
    Findings,
    TaskResult,
)
from trainer.evaluation.tally import COVERAGE
from trainer.evaluation.verdict import CONFIDENCE, FEWEST_UNITS

SYSTEMS = {
    MODEL: "The model under test.",
    NO_CONTEXT: "The same model, trained and asked without the dimensions. It keeps the order and times of events.",
    MOST_RECENT: "The user's own items, the latest first.",
    FRECENCY: "The user's own items by their count, in which older events weigh less.",
    SAME_HOUR: "The user's own items by their count near this time of day.",
    OWN_HISTORY: "The user's own items, best rated or else most used first.",
    MOST_POPULAR: "The items with the most likes. They also fill the other baselines' lists.",
}


def save_report(evaluation: Findings, path: Path) -> None:
    environment = Environment(
        loader=PackageLoader(__package__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        difference=text.difference,
        outcome=text.outcome,
        dimension_outcome=text.dimension_outcome,
        extent=text.extent,
        printable=printable,
    )
    shown = {system for task in evaluation.results.values() for system in task.metrics}
    page = environment.get_template("report.html").render(
        evaluation=evaluation,
        systems={name: meaning for name, meaning in SYSTEMS.items() if name in shown},
        system_bars=bars.system_bars,
        dimension_bars=bars.dimension_bars,
        fewest_units=FEWEST_UNITS,
        confidence=f"{CONFIDENCE:.0%}",
        best_figures=_best_figures,
    )
    with replacing(path, personal=evaluation.personal is not None) as draft:
        draft.write_text(page, encoding="utf-8")


def _best_figures(task: TaskResult) -> dict[str, float]:
    """Coverage has no best: showing more of the catalogue is not always better."""
    return {
        metric: (min if metric in ("RMSE", "MAE") else max)(metrics[metric].mean for metrics in task.metrics.values())
        for metric in task.metrics[MODEL]
        if metric != COVERAGE
    }
