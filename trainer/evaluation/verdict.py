"""Decides which differences are more than noise, and says what they come to."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from trainer.data.sampling import Rows
from trainer.evaluation.metrics import Sample, effective_units, estimate, unit_shares
from trainer.evaluation.results import NO_CONTEXT, Lead, Outcome, TaskResult

CONFIDENCE = 0.99  # a verdict rests on several tasks; at 95%, one in four would find something in pure noise
FEWEST_UNITS = 8
MODEL_PHRASES: dict[Outcome, str] = {
    "better": "beats every baseline",
    "worse": "loses to a baseline",
    "unclear": "is within noise of a baseline",
}
CONTEXT_PHRASES: dict[Outcome, str] = {
    "better": "helps",
    "worse": "hurts",
    "unclear": "changes no more than noise could",
}


def has_enough_users(users: Rows) -> bool:
    """For a test of these events over their users. It does not if two or three have nearly all of them."""
    shares = np.unique(users, return_counts=True)[1] / len(users)
    return len(shares) >= FEWEST_UNITS and effective_units(shares) >= FEWEST_UNITS / 2


def compare(differences: Sequence[Sample], among: int = 1) -> Lead:
    """Student's t-test of paired differences. It shares the chance of a false alarm `among` so many tests."""
    result, shares = estimate(differences), unit_shares(differences)
    if result.standard_error is None or len(shares) < FEWEST_UNITS:
        return Lead(result.mean, result.standard_error, None, "unclear")
    freedom = max(effective_units(shares) - 1, 1)
    margin = result.standard_error * float(stdtrit(freedom, 1 - (1 - CONFIDENCE) / (2 * among)))
    outcome: Outcome = "better" if result.mean > margin else "worse" if result.mean < -margin else "unclear"
    return Lead(result.mean, result.standard_error, margin, outcome)


def compare_dimensions(losses: dict[str, list[Sample]]) -> dict[str, Lead]:
    """Largest first. Tested one by one, some of many noise dimensions would seem to matter."""
    compared = {name: compare(samples, among=len(losses)) for name, samples in losses.items()}
    return dict(sorted(compared.items(), key=lambda entry: -entry[1].difference))


def against_baselines(task: TaskResult) -> Outcome:
    """To be better the model must beat them all; losing to any is worse."""
    outcomes = {lead.outcome for name, lead in task.model_against.items() if name != NO_CONTEXT}
    return "worse" if "worse" in outcomes else "unclear" if "unclear" in outcomes else "better"


def verdict(results: dict[str, TaskResult]) -> str:
    judged = {name: task for name, task in results.items() if task.is_judged}
    if not judged:
        return (
            "There is no telling whether the model and the context earn their keep: that takes at least "
            f"{FEWEST_UNITS} users with held-out likes or, under live or install, {FEWEST_UNITS} tested days."
        )
    unjudged = [name for name in results if name not in judged]
    tests = "tests that could be judged" if unjudged else "tests"
    sentences = [
        _judge(
            f"By {' and '.join(dict.fromkeys(task.headline for task in judged.values()))}, the model",
            {name: against_baselines(task) for name, task in judged.items()},
            MODEL_PHRASES,
            tests,
        )
    ]
    context = {
        name: task.model_against[NO_CONTEXT].outcome for name, task in judged.items() if NO_CONTEXT in task.metrics
    }
    sentences.append(
        _judge("The context", context, CONTEXT_PHRASES, tests) if context else "The log has no context to judge."
    )
    if over_days := [name for name, task in judged.items() if task.tested_over == "days"]:
        sentences.append(
            f"Under {' and '.join(over_days)} the test is over days, so it speaks for these few users alone."
        )
    if unjudged:
        sentences.append(f"Too few users took part to judge {', '.join(unjudged)}.")
    return " ".join(sentences)


def _judge(subject: str, outcomes: dict[str, Outcome], phrases: dict[Outcome, str], tests: str) -> str:
    seen = set(outcomes.values())
    if "better" not in seen:
        finding = "does not earn its keep" if "worse" in seen else "has not been shown to earn its keep"
    else:
        finding = "earns its keep" if seen == {"better"} else "earns its keep in part"
    if len(seen) == 1 and len(outcomes) > 2:
        return f"{subject} {finding}: it {phrases[seen.pop()]} in all {len(outcomes)} {tests}."
    clauses = [
        f"{phrase} under {', '.join(name for name in outcomes if outcomes[name] == outcome)}"
        for outcome, phrase in phrases.items()
        if outcome in seen
    ]
    return f"{subject} {finding}: it {'; it '.join(clauses)}."
