"""An evaluation in words and figures: for the terminal, and the phrases that the report shares."""

import textwrap

from runtime.text import printable
from trainer.evaluation.metrics import Figure
from trainer.evaluation.results import MODEL, Findings, Lead, TaskResult
from trainer.phrases import counted

WIDTH = 118
DIMENSIONS_SHOWN = 8
OUTCOMES = {"better": "better", "worse": "worse", "unclear": "within noise"}


def figure(value: Figure) -> str:
    return f"{value.mean:.3f}{_error(value.standard_error)}"


def difference(lead: Lead) -> str:
    return f"{lead.difference:+z.3f}{_error(lead.standard_error)}"


def outcome(lead: Lead, task: TaskResult) -> str:
    return f"not tested: too few {task.tested_over}" if lead.margin is None else OUTCOMES[lead.outcome]


def dimension_outcome(loss: Lead, task: TaskResult) -> str:
    if loss.difference == loss.margin == 0:
        return "changes nothing"
    return {"better": "matters", "worse": "misleads"}.get(loss.outcome) or outcome(loss, task)


def extent(task: TaskResult) -> str:
    def part(scored: int, available: int, one: str, many: str) -> str:
        return f"{scored:,}{f' of {available:,}' if scored < available else ''} {one if available == 1 else many}"

    parts = [counted(task.folds, "fold"), counted(task.users, "user")]
    if task.days is None:
        parts.append(part(task.queries, task.queries_available, "query", "queries"))
    else:
        parts += [counted(task.days, "day"), part(task.queries, task.queries_available, "event", "events")]
    if task.ratings:
        parts.append(part(task.ratings, task.ratings_available, "rating", "ratings"))
    return ", ".join(parts)


def as_text(evaluation: Findings) -> str:
    lines = [f"{evaluation.model}, {evaluation.recipe} recipe, on {evaluation.source}. Figures are ± a standard error."]
    for name, task in evaluation.results.items():
        lines += ["", f"{name}: {task.description} ({extent(task)})", *_table(task)]
        for system, lead in task.model_against.items():
            lines.append(f"  {task.headline} against {system:<14}{difference(lead)}  {outcome(lead, task)}")
        mattering = [
            f"{dimension} {difference(loss)}" for dimension, loss in task.dimensions.items() if loss.outcome == "better"
        ]
        if mattering:
            more = ", ..." if mattering[DIMENSIONS_SHOWN:] else ""
            lines.append(f"  Dimensions that matter: {', '.join(mattering[:DIMENSIONS_SHOWN])}{more}")
    if evaluation.notes:
        lines += ["", *evaluation.notes]
    lines += ["", *textwrap.wrap(evaluation.verdict, WIDTH, break_on_hyphens=False)]
    return "\n".join(map(printable, lines))


def _table(task: TaskResult) -> list[str]:
    rows = [["", *task.metrics[MODEL]]]
    rows += [[system, *map(figure, metrics.values())] for system, metrics in task.metrics.items()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _error(standard_error: float | None) -> str:
    return "" if standard_error is None else f" ±{standard_error:.3f}"
