"""What the tests of the evaluation share: a synthetic log, and a model that trains in no time."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix


def planted_log(users=40, events=24, *, context_matters=True, seed=0):
    """Synthetic: people pick and like items 0-19 in the rain and 20-39 in the sun. `noise` decides nothing."""
    rng = np.random.default_rng(seed)
    rows = users * events
    sunny = rng.integers(2, size=rows)
    fits = rng.random(rows) < 0.85
    half = np.where(fits, sunny, 1 - sunny) if context_matters else rng.integers(2, size=rows)
    return pd.DataFrame(
        {
            "user": [f"u{number}" for number in np.repeat(np.arange(users), events)],
            "item": [f"i{number}" for number in half * 20 + rng.integers(20, size=rows)],
            "rating": np.where(fits, rng.integers(4, 6, rows), rng.integers(1, 3, rows)),
            "weather": np.array(["rain", "sun"])[sunny],
            "noise": rng.choice(["a", "b"], rows),
        }
    )


def timed_log(users=10, events=40, *, items=12, seed=0):
    """Synthetic: five events a day for each user, whose items are random. The weather decides nothing."""
    rng = np.random.default_rng(seed)
    rows = users * events
    minutes = np.tile(np.arange(events), users) * 288 + rng.integers(280, size=rows)
    return pd.DataFrame(
        {
            "user": [f"u{number}" for number in np.repeat(np.arange(users), events)],
            "item": [f"i{number}" for number in rng.integers(items, size=rows)],
            "weather": rng.choice(["rain", "sun"], rows),
            "time": pd.Timestamp("2024-03-04") + pd.to_timedelta(minutes, "min"),
        }
    )


class CountingScorer:
    """Scores an item by its likes in training under the first dimension's condition, and rates everything 3."""

    def __init__(self, checkpoint, history):
        log = checkpoint.log.take(checkpoint.log.liked)
        shape = (1 + sum(log.label_counts), len(log.items))
        self.likes = csr_matrix((np.ones(len(log), np.float32), (self._first(log.conditions), log.item)), shape)
        self.tie_breaker = np.linspace(0, 0.5, len(log.items), dtype=np.float32)

    @staticmethod
    def _first(conditions):
        return conditions[:, :1].sum(1)

    def scores(self, user, conditions):
        return self.likes[self._first(conditions)].toarray() + self.tie_breaker

    def ratings(self, user, items, conditions):
        return np.full(len(items), 3, np.float32)


class CountingReplay:
    """The counting scorer in a replay."""

    def __init__(self, checkpoint, replay):
        self.replay, self.dimensions = replay, len(checkpoint.log.dimensions)
        self.scorer = CountingScorer(checkpoint, None)

    def ranks(self, events, situations, k):
        ranks = []
        for conditions in situations:
            lists = np.argsort(-self.scorer.scores(None, conditions[:, : self.dimensions]))[:, :k]
            hits = lists == self.replay.log.item[events, None]
            ranks.append(np.where(hits.any(1), hits.argmax(1) + 1, np.inf))
        return np.array(ranks)


def use_counting_model(monkeypatch):
    """Returns the list that every training's log is appended to."""
    trained_on = []

    def train(log, config, catalogue):
        trained_on.append(log)
        return SimpleNamespace(log=log)

    monkeypatch.setattr("trainer.evaluation.run.train", train)
    monkeypatch.setattr("trainer.evaluation.systems.Scorer", CountingScorer)
    monkeypatch.setattr("trainer.evaluation.replay_tally.ReplayedModel", CountingReplay)
    return trained_on
