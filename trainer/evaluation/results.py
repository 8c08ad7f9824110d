"""What an evaluation found. The JSON output is these classes, field for field."""

from dataclasses import dataclass
from typing import Literal

from trainer.evaluation.metrics import Figure

MODEL, NO_CONTEXT, OWN_HISTORY, MOST_POPULAR = "model", "no-context", "own-history", "most-popular"
MOST_RECENT, FRECENCY, SAME_HOUR = "most-recent", "frecency", "same-hour"

Outcome = Literal["better", "worse", "unclear"]


@dataclass(frozen=True)
class Lead:
    """How far the model is ahead in the headline metric, on the same queries."""

    difference: float
    standard_error: float | None
    margin: float | None  # half the width of the confidence interval; None: not tested, for too few users or days
    outcome: Outcome


@dataclass(frozen=True)
class TaskResult:
    description: str
    headline: str  # the metric of the comparisons
    tested_over: Literal["users", "days"]
    folds: int
    users: int
    days: int | None  # None where the events are not replayed
    queries: int
    queries_available: int
    ratings: int
    ratings_available: int
    metrics: dict[str, dict[str, Figure]]  # by system, then metric
    model_against: dict[str, Lead]  # by system
    dimensions: dict[str, Lead]  # the model with each dimension against without it, largest first
    baseline_settings: dict[str, list[str]]  # by system, then fold

    @property
    def is_judged(self) -> bool:
        return all(lead.margin is not None for lead in self.model_against.values())


@dataclass(frozen=True)
class Findings:
    source: str
    summary: str  # what was understood of the log
    model: str
    recipe: str
    seed: int
    k: int
    trainings: int
    verdict: str
    results: dict[str, TaskResult]
    notes: list[str]
    personal: str | None = None  # why the summary gives someone away, if it does
