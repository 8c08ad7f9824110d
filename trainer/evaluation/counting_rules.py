"""The baselines of a replay: rules that count a user's earlier events, each at its best setting."""

from collections.abc import Sequence
from functools import cache
from math import inf
from typing import Literal, NamedTuple

import numpy as np

from runtime.context.clock import DAY_S
from trainer.data.sampling import Rows, ragged_range
from trainer.evaluation.metrics import Values
from trainer.evaluation.replay import Batch, Replay
from trainer.evaluation.results import FRECENCY, MOST_POPULAR, MOST_RECENT, SAME_HOUR
from trainer.evaluation.splits import Mask, latest_of_each_user

HOUR_S = 3_600
HALF_LIVES = {
    "5 minutes": 300,
    "an hour": HOUR_S,
    "6 hours": 6 * HOUR_S,
    "a day": DAY_S,
    "a week": 7 * DAY_S,
    "30 days": 30 * DAY_S,
    "180 days": 180 * DAY_S,
}
HALF_LIVES_IN_EVENTS = {f"{events} events": events for events in (2, 6, 20, 60)}
HOUR_WIDTHS = (0.25, 0.6, 1.5, 4.0)
LEFT_OUT = ("nothing", "the last item", "the last half hour's items", "every item met")
UNKNOWN_AGE_S = 3_650 * DAY_S
TUNING_EVENTS, MOST_IN_A_BATCH = 2_000, 1_024


class Weighting(NamedTuple):
    """How a user's own items are ordered. The items with the most likes fill the list, and settle ties."""

    by: Literal["nothing", "order", "count"]
    half_life: str | None = None
    width_hours: float = inf  # an event this far from the present time of day counts 0.6


class CountingRule(NamedTuple):
    weighting: Weighting
    left_out: str

    def __str__(self) -> str:
        _, half_life, width_hours = self.weighting
        parts = [f"within about {width_hours:g} h"] if width_hours < inf else []
        parts += [f"half-life of {half_life}"] if half_life else []
        return ", ".join([*parts, f"leaves out {self.left_out}"])


WEIGHTINGS = {
    MOST_RECENT: [Weighting("order")],
    FRECENCY: [Weighting("count", half_life) for half_life in (None, *HALF_LIVES, *HALF_LIVES_IN_EVENTS)],
    SAME_HOUR: [Weighting("count", life, width) for life in (None, "30 days", "a week") for width in HOUR_WIDTHS],
    MOST_POPULAR: [Weighting("nothing")],
}


def tuned_rules(replay: Replay, k: int, rng: np.random.Generator) -> dict[str, CountingRule]:
    """Each baseline's setting with the best MRR over the end of the training part."""
    log, trained = replay.log, np.flatnonzero(replay.trained)
    is_later = np.zeros(len(log), bool)
    is_later[trained] = latest_of_each_user(replay.training_part)
    events = rng.permutation(np.flatnonzero(is_later & log.liked))[:TUNING_EVENTS]
    choices = {
        name: [CountingRule(each, out) for each in some for out in LEFT_OUT] for name, some in WEIGHTINGS.items()
    }
    rules = [rule for some in choices.values() for rule in some]
    merit = dict(zip(rules, (1 / rule_ranks(replay, rules, events, replay.trained & ~is_later, k)).sum(1), strict=True))
    return {name: max(some, key=merit.__getitem__) for name, some in choices.items()}


def rule_ranks(replay: Replay, rules: Sequence[CountingRule], events: Rows, crowd: Mask, k: int) -> Values:
    """[rules, events] ranks, infinite past k. Popularity is counted over the rows of `crowd`."""
    log = replay.log
    is_known = log.items_in(crowd)
    likes = np.bincount(log.item[crowd & log.liked], minlength=len(log.items))
    popular_place = np.argsort(np.argsort(-likes - is_known, kind="stable"))
    ranks = np.full((len(rules), len(events)), inf)
    for batch in replay.batches(events, MOST_IN_A_BATCH):
        own = _OwnItems(replay, batch, popular_place, is_known)
        scores, left_out = cache(own.scores), cache(own.left_out)
        ranks[:, batch.places] = [own.ranks(scores(rule.weighting), left_out(rule.left_out)) for rule in rules]
    return np.where(ranks <= k, ranks, inf)


class _OwnItems:
    """A *pair* is a request of the batch and an item in its history. Ranks are counted, so nothing is sorted."""

    def __init__(self, replay: Replay, batch: Batch, popular_place: Rows, is_known: Mask) -> None:
        log, (rows, lengths), items = replay.log, batch.before, len(replay.log.items)
        request, offset = ragged_range(lengths)
        keys, self.pair = np.unique(request * items + log.item[rows], return_inverse=True)
        self.owner, item = np.divmod(keys, items)
        self.is_disliked = np.isin(keys, batch.disliked[0] * items + batch.disliked[1])

        now = batch.events[request]
        self.liked = replay.liked[rows]
        self.events_ago = lengths[request] - offset
        elapsed_s = log.time_s[now] - log.time_s[rows]
        self.age_s = np.nan_to_num(elapsed_s, nan=UNKNOWN_AGE_S)
        apart_s = np.nan_to_num(elapsed_s + (log.offset_s[now] - log.offset_s[rows]), nan=DAY_S / 2) % DAY_S
        self.hours_apart = np.minimum(apart_s, DAY_S - apart_s) / HOUR_S

        chosen = log.item[batch.events]
        self.is_chosen = item == chosen[self.owner]
        self.is_more_popular = popular_place[item] < popular_place[chosen][self.owner]
        self.popular_rank = np.where(is_known[chosen], popular_place[chosen] + 1, inf)

    def scores(self, weighting: Weighting) -> Values:
        """Of each pair; NaN for one that gets no place among the user's own."""
        scores = np.zeros(len(self.owner))
        if weighting.by == "nothing":
            return scores * np.nan
        if weighting.by == "order":
            np.maximum.at(scores, self.pair, self.liked / self.events_ago)
        else:
            life = weighting.half_life or ""
            halvings = self.age_s / HALF_LIVES.get(life, inf) + self.events_ago / HALF_LIVES_IN_EVENTS.get(life, inf)
            weights = np.exp(-np.log(2) * halvings - (self.hours_apart / weighting.width_hours) ** 2 / 2)
            scores += np.bincount(self.pair, weights * self.liked, len(scores))
        return np.where(self._pairs_with(self.liked), scores, np.nan)

    def left_out(self, what: str) -> Mask:
        events = (self.events_ago < 1, self.events_ago == 1, self.age_s <= HOUR_S / 2, self.events_ago >= 1)
        return self._pairs_with(events[LEFT_OUT.index(what)]) | self.is_disliked

    def ranks(self, scores: Values, left_out: Mask) -> Values:
        def count(pairs: Mask) -> Rows:
            return np.bincount(self.owner[pairs], minlength=len(self.popular_rank))

        is_own = ~np.isnan(scores) & ~left_out
        to_beat = np.zeros(len(self.popular_rank))
        to_beat[self.owner[self.is_chosen]] = scores[self.is_chosen]
        lead = scores - to_beat[self.owner]
        among_own = 1 + count(is_own & ((lead > 0) | ((lead == 0) & self.is_more_popular)))
        after_own = count(is_own) + self.popular_rank - count((is_own | left_out) & self.is_more_popular)
        ranks = np.where(count(self.is_chosen & is_own), among_own, after_own)
        return np.where(count(self.is_chosen & left_out), inf, ranks)

    def _pairs_with(self, events: Mask) -> Mask:
        return np.bincount(self.pair[events], minlength=len(self.owner)) > 0
