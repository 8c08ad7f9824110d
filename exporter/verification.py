"""Runs a bundle through the runtime on real requests and compares it with the torch model."""

from datetime import datetime, timedelta, timezone
from typing import Any

import numpy as np

from exporter.queries import Requests, as_asked, own_items, sample_requests
from exporter.recall import DEPTH, TIE
from runtime.bundle.plan import TOP
from runtime.context.clock import EARLIEST_S
from runtime.recommender import Recommender
from trainer.scoring import Scorer

REQUESTS = 300
MIN_OVERLAP = 0.97
MAX_RATING_ERROR = 0.01  # mean, as a share of the scale


def measure(recommender: Recommender, scorer: Scorer) -> dict[str, Any]:
    """An item that ties with the torch model's tenth counts as one of its top 10."""
    log, items = scorer.histories.log, scorer.items
    number_of = {item: number for number, item in enumerate(items)}
    overlaps: dict[bool, list[float]] = {False: [], True: []}
    errors: list[float] = []
    requests = sample_requests(scorer, REQUESTS)
    for number, user in enumerate(requests.users):
        name, sensed = log.users[user], _sensed(recommender, requests, number)
        conditions = requests.conditions[number]
        conditions[:] = recommender.bundle.context.read(sensed).conditions  # the time may have filled some in
        request = as_asked(scorer, requests, np.array([number]))
        scores = scorer.final_scores(scorer.whole_state(np.array([user])), request, DEPTH)[0].numpy()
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


def _sensed(recommender: Recommender, requests: Requests, number: int) -> dict[str, Any]:
    """Without a time the device would take its own clock, so an unknown one is given as long ago."""
    sensed: dict[str, Any] = recommender.bundle.context.labels(requests.conditions[number].tolist())
    time_s, local_s = requests.time_s[number], requests.local_s[number]
    if np.isnan(local_s):
        time_s = local_s = EARLIEST_S
        requests.pause_s[number] = np.nan
    zone = timezone(timedelta(minutes=round((local_s - time_s) / 60)))
    return {"time": datetime.fromtimestamp(time_s, zone)} | sensed if recommender.bundle.is_timed else sensed


def shortfall(quality: dict[str, Any], scale_width: float) -> str | None:
    overlap = min(quality["top10_overlap"], quality.get("top10_overlap_new_only", 1.0))
    error, allowed = quality.get("rating_error_mean", 0.0), MAX_RATING_ERROR * max(scale_width, 1e-3)
    if not overlap >= MIN_OVERLAP:
        return f"its top 10 overlaps the model's by {overlap:.3f}, under the required {MIN_OVERLAP}"
    if not error <= allowed:
        return f"its ratings are {error:.4f} off the model's on average, over the allowed {allowed:.4f}"
    return None
