"""Results and explanations as plain JSON values."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from runtime.results import Explanation, Result


def result_as_json(result: "Result") -> dict[str, Any]:
    return {
        "items": [{"item": entry.item, "score": entry.score, "title": entry.title} for entry in result],
        "context": dict(result.context),
        "ignored": dict(result.ignored),
    }


def explanation_as_json(explanation: "Explanation") -> dict[str, Any]:
    return {
        "item": explanation.item,
        "score": explanation.score,
        "conditions": [condition._asdict() for condition in explanation.conditions],
        "events": [{**event._asdict(), "conditions": dict(event.conditions)} for event in explanation.events],
        "reasons": [reason._asdict() for reason in explanation.reasons],
    }
