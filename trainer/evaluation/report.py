"""The HTML report: one file, with no script and nothing to fetch."""

from base64 import b64encode
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from runtime.files import replacing
from runtime.text import printable
from trainer.evaluation import plots, text
from trainer.evaluation.results import MODEL, Findings, TaskResult
from trainer.evaluation.tally import COVERAGE
from trainer.evaluation.verdict import CONFIDENCE


def save_report(evaluation: Findings, path: Path) -> None:
    environment = Environment(
        loader=PackageLoader(__package__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        difference=text.difference, outcome=text.outcome, extent=text.extent, printable=printable, image=_image
    )
    page = environment.get_template("report.html").render(
        evaluation=evaluation,
        systems_plot=plots.systems_plot(evaluation),
        dimensions_plot=plots.dimensions_plot(evaluation),
        dimensions_shown=plots.DIMENSIONS_SHOWN,
        colours=plots.SYSTEM_COLOURS,
        confidence=f"{CONFIDENCE:.0%}",
        best_figures=_best_figures,
    )
    with replacing(path, personal=evaluation.personal is not None) as draft:
        draft.write_text(page, encoding="utf-8")


def _image(svg: bytes) -> str:
    """As an image, an SVG can run nothing, whatever its labels say."""
    return f"data:image/svg+xml;base64,{b64encode(svg).decode()}"


def _best_figures(task: TaskResult) -> dict[str, float]:
    """Coverage has no best: showing more of the catalogue is not always better."""
    return {
        metric: (min if metric in ("RMSE", "MAE") else max)(metrics[metric].mean for metrics in task.metrics.values())
        for metric in task.metrics[MODEL]
        if metric != COVERAGE
    }
