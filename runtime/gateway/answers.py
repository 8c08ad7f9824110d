"""Results and explanations as plain JSON values."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from runtime.results import Explanation, Result


def result_as_json(result: "Result") -> dict[str, Any]:
    entries = [
        {
            "item": item,
            "score": score,
            "title": title,
            "probability": probability,
            "tags": list(tags),
            "position": position and list(position),
            "distance_m": distance_m,
        }
        for (item, title), score, (probability, tags, position, distance_m) in zip(
            result.named, result.scores, result.details(), strict=True
        )
    ]
    return {
        "items": entries,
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
