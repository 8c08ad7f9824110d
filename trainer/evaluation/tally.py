"""Scores every system on one task, fold after fold, and sums it up."""

from collections import defaultdict

import numpy as np

from trainer.data.log import Log
from trainer.evaluation.metrics import Sample, Values, coverage, estimate, ranking_metrics, rating_metrics, unit_shares
from trainer.evaluation.queries import Queries
from trainer.evaluation.results import MODEL, TaskResult
from trainer.evaluation.systems import System
from trainer.evaluation.verdict import compare, compare_dimensions

COVERAGE = "Coverage"


class Tally:
    def __init__(self, description: str, k: int) -> None:
        self.description, self.k, self.headline = description, k, f"MAP@{k}"
        self.samples: dict[str, dict[str, list[Sample]]] = defaultdict(lambda: defaultdict(list))  # system, metric
        self.losses: dict[str, list[Sample]] = defaultdict(list)  # by the dimension withheld
        self.folds = self.queries = self.queries_available = self.ratings = self.ratings_available = 0

    def add_rankings(self, systems: dict[str, System], queries: Queries, catalogue_size: int) -> Values:
        """Returns the model's headline metric for each query."""
        for name, system in systems.items():
            lists = system.lists(queries, self.k)
            for metric, values in ranking_metrics(lists, queries.relevant).items():
                self.samples[name][metric].append(Sample.over_users(queries.user, values))
            self.samples[name][COVERAGE].append(coverage(lists, catalogue_size, self.folds))
        self.folds += 1
        self.queries += len(queries)
        return self.samples[MODEL][self.headline][-1].value

    def add_ratings(self, systems: dict[str, System], events: Log) -> None:
        for name, system in systems.items():
            errors = system.ratings(events).astype(np.float64) - events.rating
            for metric, sample in rating_metrics(events.user, errors).items():
                self.samples[name][metric].append(sample)
        self.ratings += len(events)

    def add_withheld(self, model: System, queries: Queries, with_all: Values, dimensions: list[str]) -> None:
        """What the model loses when one dimension goes missing from the request."""
        losses = np.zeros(queries.conditions.shape)
        query, withheld = np.nonzero(queries.conditions)  # a user's variants stay together, and share a pass over items
        if len(query):
            variants = queries.take(query)
            variants.conditions[np.arange(len(query)), withheld] = 0
            without = ranking_metrics(model.lists(variants, self.k), variants.relevant)[self.headline]
            losses[query, withheld] = with_all[query] - without
        for name, loss in zip(dimensions, losses.T, strict=True):
            self.losses[name].append(Sample.over_users(queries.user, loss))

    def result(self) -> TaskResult:
        headlines = {name: metrics[self.headline] for name, metrics in self.samples.items()}
        model = headlines.pop(MODEL)
        return TaskResult(
            description=self.description,
            headline=self.headline,
            tested_over="users",
            folds=self.folds,
            users=len(unit_shares(model)),
            days=None,
            queries=self.queries,
            queries_available=self.queries_available,
            ratings=self.ratings,
            ratings_available=self.ratings_available,
            metrics={
                name: {metric: estimate(samples) for metric, samples in metrics.items()}
                for name, metrics in self.samples.items()
            },
            model_against={
                name: compare([ours - theirs for ours, theirs in zip(model, rival, strict=True)])
                for name, rival in headlines.items()
            },
            dimensions=compare_dimensions(self.losses),
            baseline_settings={},
        )
