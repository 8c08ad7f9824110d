"""One request's list: the ranker's, with the user's dislikes and skips applied."""

import time

import numpy as np

from runtime.bundle.plan import TOP
from runtime.context import Situation
from runtime.graphs import Moment, Ranked
from runtime.results import Reason
from runtime.serving.ranking import Choice, Ranker
from runtime.serving.refusals import Refusals, label_keys

DISLIKE_PENALTY = 10.0  # taken from a listed dislike's score, with whatever it leads the last other item by


def listed(
    ranker: Ranker,
    refusals: Refusals | None,
    situation: Situation,
    moment: Moment,
    k: int,
    choice: Choice,
    *,
    has_only: bool,
) -> Ranked:
    if refusals is None:
        return ranker.top(moment, k, choice)
    disliked = ranker.rows(refusals.disliked_items(label_keys(situation.recordable)))
    penalties = {ranker.row(item): penalty for item, penalty in _skip_penalties(refusals, situation).items()}

    # Skips only reorder the top 10, so they cannot push a wanted item out of it.
    without_disliked = choice._replace(excluded=[*choice.excluded, *disliked]) if disliked else choice
    rows, scores = ranker.top(moment, max(k, TOP) if penalties else k, without_disliked)
    if penalties:
        lowered = [score - penalties.get(row, 0) for row, score in zip(rows, scores, strict=True)]
        best = sorted(range(len(rows)), key=lambda place: -lowered[place])[:k]
        rows, scores = [rows[place] for place in best], [lowered[place] for place in best]

    if disliked and len(rows) < k and (has_only or len(rows) >= TOP):
        mask = np.zeros(ranker.row_count, bool)
        mask[disliked] = True if choice.allowed is None else choice.allowed[disliked]
        last_rows, last_scores = ranker.top(moment, k - len(rows), choice._replace(allowed=mask))
        drop = DISLIKE_PENALTY + (max(last_scores[0] - scores[-1], 0) if scores and last_scores else 0)
        return rows + last_rows, scores + [score - drop for score in last_scores]
    return rows, scores


def with_new(usual: Ranked, new: Ranked, k: int) -> Ranked:
    """All of the `new` list, and the best of the usual one in the other places."""
    chosen = dict(zip(*new, strict=True))
    for row, score in zip(*usual, strict=True):
        if len(chosen) < k:
            chosen.setdefault(row, score)
    rows = sorted(chosen, key=lambda row: -chosen[row])
    return rows, [chosen[row] for row in rows]


def refusal_reasons(refusals: Refusals, situation: Situation, item: str) -> list[Reason]:
    if item in refusals.disliked_items(label_keys(situation.recordable)):
        return [Reason("dislike", "You disliked it", -DISLIKE_PENALTY)]
    penalty = _skip_penalties(refusals, situation).get(item)
    return [Reason("skip", "You skipped it a short while ago", -penalty)] if penalty else []


def _skip_penalties(refusals: Refusals, situation: Situation) -> dict[str, float]:
    if not refusals.skips:
        return {}
    return refusals.penalties(label_keys(situation.recordable), situation.time_s or time.time())
