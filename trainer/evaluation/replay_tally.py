"""Scores every system on the replays of one protocol, and sums them up as one run of events."""

from collections import defaultdict

import numpy as np

from runtime.context.clock import DAY_S
from trainer.checkpoint import Checkpoint
from trainer.data.sampling import Rows
from trainer.evaluation.counting_rules import rule_ranks, tuned_rules
from trainer.evaluation.metrics import Sample, Values, estimate, next_event_metrics
from trainer.evaluation.replay import Replay
from trainer.evaluation.replayed_model import ReplayedModel
from trainer.evaluation.results import MODEL, NO_CONTEXT, TaskResult
from trainer.evaluation.splits import Mask
from trainer.evaluation.verdict import compare, compare_dimensions, has_enough_users

WITHHELD_PASSES = 4  # withholding dimensions may score this many times the cap on queries


class ReplayTally:
    """Each list has an array per fold."""

    def __init__(self, description: str, k: int) -> None:
        self.description, self.k = description, k
        self.folds = self.queries_available = 0
        self.users: list[Rows] = []
        self.days: list[Rows] = []
        self.ranks: dict[str, list[Values]] = defaultdict(list)  # by system
        self.is_withheld: list[Mask] = []
        self.losses: dict[str, list[Values]] = defaultdict(list)  # by dimension, for the events that are withheld
        self.settings: dict[str, list[str]] = defaultdict(list)  # by baseline

    def add(self, replay: Replay, checkpoints: dict[str, Checkpoint], cap: int, rng: np.random.Generator) -> None:
        log, events = replay.log, rng.permutation(replay.queries)[:cap]
        self.folds += 1
        self.queries_available += len(replay.queries)
        self.users.append(log.user[events])
        self.days.append(((log.time_s[events] + np.nan_to_num(log.offset_s[events])) // DAY_S).astype(np.int64))

        dimensions = log.dimensions if NO_CONTEXT in checkpoints else []
        self._add_model(ReplayedModel(checkpoints[MODEL], replay), events, dimensions, cap)
        if NO_CONTEXT in checkpoints:
            blind = ReplayedModel(checkpoints[NO_CONTEXT], replay)
            self.ranks[NO_CONTEXT].append(blind.ranks(events, log.conditions[None, events], self.k)[0])
        rules = tuned_rules(replay, self.k, rng)
        ranks_by_rule = rule_ranks(replay, list(rules.values()), events, replay.trained, self.k)
        for name, ranks in zip(rules, ranks_by_rule, strict=True):
            self.ranks[name].append(ranks)
            self.settings[name].append(str(rules[name]))

    def _add_model(self, model: ReplayedModel, events: Rows, dimensions: list[str], cap: int) -> None:
        """The first events are also asked for without each dimension, from the same folded history."""
        conditions = model.replay.log.conditions[events]
        count = max(WITHHELD_PASSES * cap // len(dimensions), 1) if dimensions else 0
        kept = ~np.eye(len(dimensions) + 1, conditions.shape[1], -1, bool)
        varied = model.ranks(events[:count], conditions[:count] * kept[:, None], self.k)
        others = model.ranks(events[count:], conditions[None, count:], self.k)
        self.ranks[MODEL].append(np.append(varied[0], others[0]))
        self.is_withheld.append(np.arange(len(events)) < count)
        for name, without in zip(dimensions, varied[1:], strict=True):
            self.losses[name].append(1 / varied[0] - 1 / without)

    def result(self) -> TaskResult:
        users, days = np.concatenate(self.users), np.concatenate(self.days)
        is_withheld = np.concatenate(self.is_withheld)
        over_users = has_enough_users(users)
        unit, headline = users if over_users else days, f"MRR@{self.k}"
        samples = {
            name: {
                metric: Sample.over_events(unit, values)
                for metric, values in next_event_metrics(np.concatenate(ranks), self.k).items()
            }
            for name, ranks in self.ranks.items()
        }
        losses = {
            name: [Sample.over_events(unit[is_withheld], np.concatenate(each))] for name, each in self.losses.items()
        }
        return TaskResult(
            description=self.description,
            headline=headline,
            tested_over="users" if over_users else "days",
            folds=self.folds,
            users=len(np.unique(users)),
            days=len(np.unique(days)),
            queries=len(users),
            queries_available=self.queries_available,
            ratings=0,
            ratings_available=0,
            metrics={name: {metric: estimate([each[metric]]) for metric in each} for name, each in samples.items()},
            model_against={
                name: compare([samples[MODEL][headline] - each[headline]])
                for name, each in samples.items()
                if name != MODEL
            },
            dimensions=compare_dimensions(losses),
            baseline_settings=dict(self.settings),
        )
