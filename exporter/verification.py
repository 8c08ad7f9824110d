"""Runs a bundle through the runtime on real requests and compares it with the torch model."""

from typing import Any

import numpy as np

from exporter.plan import TIE
from exporter.queries import own_items, sample_requests
from runtime.recommender import Recommender
from runtime.serving.ranking import TOP
from trainer.scoring import Scorer

REQUESTS = 300
MIN_OVERLAP = 0.97
MAX_RATING_ERROR = 0.01  # mean, as a share of the scale


def measure(recommender: Recommender, scorer: Scorer, items: list[str]) -> dict[str, Any]:
    """An item that ties with the torch model's tenth counts as one of its top 10."""
    log, number_of = scorer.histories.log, {item: number for number, item in enumerate(items)}
    overlaps: dict[bool, list[float]] = {False: [], True: []}
    errors: list[float] = []
    for user, conditions in zip(*sample_requests(scorer, REQUESTS), strict=True):
        name, sensed = log.users[user], recommender.bundle.labels(conditions)
        scores = scorer.scores(user, conditions[None])[0]
        for new_only in (False, True):
            if new_only:
                scores[own_items(scorer, user).numpy()] = -np.inf
            if wanted := min(TOP, int(np.isfinite(scores).sum())):
                got = [number_of[each.item] for each in recommender.recommend(name, sensed, TOP, new_only=new_only)]
                overlaps[new_only].append((scores[got] >= np.partition(scores, -wanted)[-wanted] - TIE).sum() / wanted)
        if log.scale:
            asked = np.append(own_items(scorer, user).numpy()[:2], scorer.histories.rng.integers(len(items), size=3))
            expected = scorer.ratings(user, asked, np.tile(conditions, (len(asked), 1)))
            errors.extend(
                np.abs(expected - recommender.predict(name, [items[each] for each in asked], sensed)).tolist()
            )
    figures = {
        "top10_overlap": np.mean(overlaps[False]) if overlaps[False] else 0.0,
        "top10_overlap_new_only": np.mean(overlaps[True]) if overlaps[True] else None,
        "rating_error_mean": np.mean(errors) if errors else None,
        "rating_error_max": np.max(errors) if errors else None,
    }
    return {"requests": REQUESTS} | {
        name: round(float(value), 5) for name, value in figures.items() if value is not None
    }


def shortfall(quality: dict[str, Any], scale_width: float) -> str | None:
    overlap = min(quality["top10_overlap"], quality.get("top10_overlap_new_only", 1.0))
    error, allowed = quality.get("rating_error_mean", 0.0), MAX_RATING_ERROR * max(scale_width, 1e-3)
    if not overlap >= MIN_OVERLAP:
        return f"its top 10 overlaps the model's by {overlap:.3f}, under the required {MIN_OVERLAP}"
    if not error <= allowed:
        return f"its ratings are {error:.4f} off the model's on average, over the allowed {allowed:.4f}"
    return None
