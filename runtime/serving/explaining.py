"""Reasons as real score differences: the item is scored again with one condition, or one past event, taken away."""

import numpy as np

from runtime.context import Situation
from runtime.results import ConditionEffect, EventEffect, Explanation
from runtime.serving.history import History, Rows
from runtime.serving.ranking import Ranker

EVENTS_TRIED = 32
EVENTS_SHOWN = 5


def explain(ranker: Ranker, situation: Situation, row: int) -> Explanation:
    bundle, history, present = ranker.bundle, ranker.history, situation.conditions
    score = ranker.score(present, row)
    conditions = [
        ConditionEffect(name, label, score - ranker.score([*present[:index], 0, *present[index + 1 :]], row))
        for index, condition in enumerate(present)
        for name, label in bundle.labels([condition]).items()
    ]
    events = []
    for event in _likely_events(ranker, present, row) if bundle.manifest["memory"] else ():
        without = Ranker(bundle, history.take(np.arange(len(history.rows)) != event), ranker.user_row)
        rating = float(str(history.figures[0, event]))  # the shortest decimal, as the user gave it
        events.append(
            EventEffect(
                bundle.items[history.rows[event]],
                bundle.labels(history.conditions[:, event]),
                None if np.isnan(rating) else rating,
                score - without.score(present, row),
            )
        )
    conditions.sort(key=lambda each: -abs(each.effect))
    events.sort(key=lambda each: -abs(each.effect))
    return Explanation(bundle.items[row], score, conditions, events[:EVENTS_SHOWN])


def _likely_events(ranker: Ranker, present: list[int], row: int) -> Rows:
    """All of a short history. Of a long one: the item's own events most like now, then those on related items."""
    history = ranker.history
    if len(history.rows) <= EVENTS_TRIED:
        return np.arange(len(history.rows))
    on_item = np.flatnonzero(history.rows == row)[::-1]
    shared = np.equal(history.conditions[:, on_item].T, present).sum(1)
    on_item = on_item[np.argsort(-shared, kind="stable")][: EVENTS_TRIED * 3 // 4]

    # An item is related if using the explained one moves its score. One event among many on it moves little.
    others, latest, repeats = np.unique(history.rows[::-1], return_index=True, return_counts=True)
    used_once = History(np.array([row]), history.conditions[:, :1], np.array([[np.nan], [1], [0]], np.float32))
    moved = _scores(Ranker(ranker.bundle, used_once), present, others) - _scores(
        Ranker(ranker.bundle, history.take(slice(0))), present, others
    )
    order = np.argsort(-np.abs(moved) / repeats, kind="stable")
    related = len(history.rows) - 1 - latest[order[others[order] != row]]
    return np.concatenate((on_item, related))[:EVENTS_TRIED]


def _scores(ranker: Ranker, present: list[int], sorted_rows: Rows) -> np.ndarray:
    allowed = np.zeros(len(ranker.bundle.items), bool)
    allowed[sorted_rows] = True
    rows, scores = ranker.top(present, len(sorted_rows), allowed=allowed, exact=True)
    return np.array(scores)[np.argsort(rows)]
