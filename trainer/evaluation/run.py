"""Trains on each split of a log and has every task scored."""

import re
import sys
from itertools import islice, zip_longest

import numpy as np
from tqdm import tqdm

from runtime.errors import InputError
from trainer.checkpoint import Checkpoint
from trainer.config import Config
from trainer.data.catalogue import FactsByItem
from trainer.data.log import Log
from trainer.data.sampling import Rows
from trainer.evaluation.output import Evaluation
from trainer.evaluation.queries import ask, spread_over_users
from trainer.evaluation.replay import Replay
from trainer.evaluation.replay_tally import WITHHELD_PASSES, ReplayTally
from trainer.evaluation.results import MODEL, MOST_POPULAR, NO_CONTEXT, OWN_HISTORY
from trainer.evaluation.settings import (
    RANDOM_ROW_PROTOCOLS,
    REPLAYED_PROTOCOLS,
    ROWS_OVER_FOLDS,
    TIMED_PROTOCOLS,
    EvaluationSettings,
)
from trainer.evaluation.splits import Mask, ProtocolSplits, Split, Task, divide, group_numbers
from trainer.evaluation.systems import MostPopular, OwnHistory, System, TrainedModel, TrainingCounts
from trainer.evaluation.tally import Tally
from trainer.evaluation.verdict import verdict
from trainer.phrases import counted, quoted
from trainer.privacy import why_personal
from trainer.progress import announce, print_step, reporting
from trainer.reading import Reading
from trainer.training import train


def run(reading: Reading, config: Config, settings: EvaluationSettings, progress: bool) -> Evaluation:
    log = reading.log
    settings = settings.sized_for(len(log), len(log.items), config.recipe)
    situation = group_numbers(log.user, *log.conditions.T)
    by_protocol, notes = _plan(reading, situation, settings, config.seed)
    if progress:
        print(reading.summary, *notes, sep="\n", end="\n\n", file=sys.stderr)

    # Fold by fold across the protocols, so that two which train on the same rows follow each other.
    rounds = zip_longest(*(islice(each.splits, settings.max_folds) for each in by_protocol.values()))
    splits = (split for same_fold in rounds for split in same_fold if split)
    total = sum(min(each.folds, settings.max_folds or 0) for each in by_protocol.values())
    scorer = SplitScorer(log, situation, reading.catalogue, config, settings)
    with tqdm(splits, "Evaluating", total, leave=False, unit="fold", disable=None if progress else True) as bar:
        for number, split in enumerate(bar, 1):
            if progress and bar.disable:  # a log file gets lines, and not every redrawing of a bar
                print_step(f"Fold {number} of {total}: {split.tasks[0].description}")
            is_long = progress and len(log) >= ROWS_OVER_FOLDS
            with reporting(bar.set_postfix_str if not bar.disable else print_step if is_long else None):
                scorer.score(split)

    tallies = scorer.replay_tallies | scorer.tallies
    results = {name: tally.result() for name, tally in tallies.items() if tally.folds}
    if not results:
        raise InputError(
            f"{log.source} is too small to evaluate: no held-out event is a like of an item that training saw."
        )
    for name in tallies:
        if name not in results:
            notes.append(f"{name} is left out: the log has too few users or events for it.")
    if any(task.queries < task.queries_available or task.ratings < task.ratings_available for task in results.values()):
        notes.append(
            f"Scored a random sample of at most {settings.max_queries:,} queries and ratings per fold. "
            "--max-queries raises that."
        )
    return Evaluation(
        source=log.source,
        summary=reading.summary,
        model=config.model,
        recipe=config.recipe,
        seed=config.seed,
        k=settings.k,
        trainings=scorer.trainings,
        verdict=verdict(results),
        results=results,
        notes=notes,
        personal=why_personal(log),
    )


def _plan(
    reading: Reading, situation: Rows, settings: EvaluationSettings, seed: int
) -> tuple[dict[str, ProtocolSplits], list[str]]:
    log, by_protocol, notes = reading.log, {}, []
    untimed = int(np.isnan(log.time_s).sum())
    for protocol in settings.protocols_for(is_timed=log.is_timed, has_ratings=log.scale is not None):
        if protocol in TIMED_PROTOCOLS and untimed == len(log):
            if settings.protocols or protocol in settings.fold_columns:
                raise InputError(f"The {protocol} protocol needs timestamps, and {log.source} has none.")
            notes.append("live, install and time are left out: the log has no timestamps.")
            continue
        if protocol in TIMED_PROTOCOLS and untimed:
            notes.append(f"{protocol} does not test {counted(untimed, 'row')} without a timestamp.")
        if protocol in RANDOM_ROW_PROTOCOLS and log.is_timed:
            notes.append(f"{protocol} holds out random rows, so every system sees the users' future. live does not.")
        cells = reading.kept[settings.fold_columns[protocol]] if protocol in settings.fold_columns else None
        if cells is not None and (blank := int((cells == "").sum())):
            notes.append(f"{protocol} always trains on {counted(blank, 'row')} without a fold.")
        by_protocol[protocol] = divide(protocol, log, situation, settings, cells, seed)
    if settings.max_folds and any(each.folds > settings.max_folds for each in by_protocol.values()):
        notes.append(f"Only {counted(settings.max_folds, 'fold')} of each protocol ran. --max-folds raises that.")
    for name in log.dimensions:
        if re.search(r"(^|[\W_])fold($|[\W_])", name, re.IGNORECASE):
            notes.append(f"{quoted(name)} counts as context. If it holds folds, pass it to --fold-column or --ignore.")
    return by_protocol, notes


def _train_models(part: Log, config: Config, catalogue: FactsByItem, *, has_context: bool) -> dict[str, Checkpoint]:
    parts = {MODEL: part, NO_CONTEXT: part.without_context()} if has_context else {MODEL: part}
    return {name: train(each, config, catalogue) for name, each in parts.items()}


class FittedSystems:
    """Everything learned from one training part."""

    def __init__(self, log: Log, rows: Mask, catalogue: FactsByItem, config: Config) -> None:
        part = log.take(rows)
        self.rows, self.crowd = rows, TrainingCounts(part)
        self.checkpoints = _train_models(part, config, catalogue, has_context=bool(log.conditions.any()))

    def systems(self, history: Log) -> dict[str, System]:
        models = {name: TrainedModel(trained, history, self.crowd.known) for name, trained in self.checkpoints.items()}
        return {**models, OWN_HISTORY: OwnHistory(self.crowd, history), MOST_POPULAR: MostPopular(self.crowd, history)}


class SplitScorer:
    """Trains only when a task has a query to ask, and holds one training at a time."""

    def __init__(
        self, log: Log, situation: Rows, catalogue: FactsByItem, config: Config, settings: EvaluationSettings
    ) -> None:
        assert settings.max_queries
        self.log, self.situation, self.catalogue, self.config = log, situation, catalogue, config
        self.k, self.cap = settings.k, settings.max_queries
        self.tallies: dict[str, Tally] = {}
        self.replay_tallies: dict[str, ReplayTally] = {}
        self.trainings = 0
        self._fitted: FittedSystems | None = None

    def score(self, split: Split) -> None:
        log = self.log
        known = log.items_in(split.train)
        teaching = log.liked if log.scale is None else ~np.isnan(log.rating)
        can_train = (teaching & split.train).any()
        for task in split.tasks:
            if task.name in REPLAYED_PROTOCOLS:
                replay_tally = self.replay_tallies.setdefault(task.name, ReplayTally(task.description, self.k))
                if can_train:
                    self._replay(Replay(log, split), replay_tally)
            else:
                tally = self.tallies.setdefault(task.name, Tally(task.description, self.k))
                if can_train:
                    self._query(split, task, known, tally)

    def _replay(self, replay: Replay, tally: ReplayTally) -> None:
        if not len(replay.queries):
            return
        self._fitted = None
        has_context = bool(self.log.conditions.any())
        checkpoints = _train_models(replay.training_part, self.config, self.catalogue, has_context=has_context)
        self.trainings += len(checkpoints)
        announce("Replaying the held-out events")
        tally.add(replay, checkpoints, self.cap, np.random.default_rng([self.config.seed, tally.folds]))

    def _query(self, split: Split, task: Task, known: Mask, tally: Tally) -> None:
        log, rng = self.log, np.random.default_rng([self.config.seed, tally.folds])
        queries, available = ask(log, self.situation, task, known, self.cap, rng)
        if not available:
            return
        tally.queries_available += available
        rated = np.flatnonzero(task.test & ~np.isnan(log.rating) & (log.scale is not None))
        tally.ratings_available += len(rated)
        rated = rng.permutation(rated)[: self.cap]
        rated = rated[np.argsort(log.user[rated], kind="stable")]

        # These protocols list only trained items, so events on the others are left out.
        asked = np.isin(log.user, np.append(queries.user, log.user[rated]))
        systems = self._fit(split.train).systems(log.take(task.history & asked & known[log.item]))
        announce("Scoring the held-out events")
        with_all = tally.add_rankings(systems, queries, int(known.sum()))
        if len(rated):
            tally.add_ratings(systems, log.take(rated))
        if NO_CONTEXT in systems and task is split.tasks[0]:
            some = spread_over_users(queries.user, max(WITHHELD_PASSES * self.cap // len(log.dimensions), 1), rng)
            tally.add_withheld(systems[MODEL], queries.take(some), with_all[some], log.dimensions)

    def _fit(self, rows: Mask) -> FittedSystems:
        if self._fitted is None or not np.array_equal(self._fitted.rows, rows):
            self._fitted = None  # freed before the next one is made
            self._fitted = FittedSystems(self.log, rows, self.catalogue, self.config)
            self.trainings += len(self._fitted.checkpoints)
        return self._fitted
