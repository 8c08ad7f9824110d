"""Measure the exported int8 bundles on the fixed folds, beside the best peer of each cell if it is known.

CARS_DATA=... python -m benchmarks.quality --jobs 2 --json quality.json

\b
cells      MAP@10, P@10 and RMSE of six data sets under both protocols (Frappe: fold 0)
context    Frappe with context against the same model trained without it
new-users  Frappe's users held out of training, and told of through feedback()
export     the int8 bundle against the torch model, on Frappe
time       training on Frappe, on one thread; use --jobs 1 for a figure to quote
"""

import statistics
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
import pandas as pd

import exporter
import runtime
from benchmarks.folds import (
    FOLDS,
    TITLES,
    Figures,
    Fold,
    K,
    Ranker,
    best_of,
    folds_option,
    jobs_option,
    peers,
    run_jobs,
    seed_option,
    torch_ranker,
)
from benchmarks.report import SHOW_DEFAULTS, json_option, report
from runtime.recommender import Recommender
from trainer import checkpoint, train
from trainer.config import MODELS

PARTS = ("cells", "context", "new-users", "export", "time")
PROTOCOLS = ("repeat", "discover")
MAP = "MAP@10"
FEEDBACK_CALLS = 20


class Job(NamedTuple):
    model: str
    seed: int
    data_set: str = "frappe"
    protocol: str = "repeat"
    fold: int = 0
    context: bool = True
    held_out: int | None = None  # which fifth of the users training leaves out


Results = Callable[[Job], Figures]
Rows = list[dict[str, Any]]


def bundle_ranker(recommender: Recommender, context: bool = True) -> Ranker:
    return lambda user, sensed, excluded: [
        result.item for result in recommender.recommend(user, sensed if context else {}, k=K, exclude=excluded)
    ]


def history_ranker(crowd: pd.DataFrame, history: pd.DataFrame) -> Ranker:
    """A user's own items, most used first, then the most popular. With no history it is most-popular."""
    items = list(dict.fromkeys([*crowd["item"].value_counts().index, *history["item"]]))
    rank = {item: row for row, item in enumerate(items)}
    own: dict[str, Counter[int]] = defaultdict(Counter)
    for user, item in zip(history["user"], history["item"], strict=True):
        own[user][rank[item]] += 1

    def ranker(user: str, sensed: dict[str, str], excluded: set[str]) -> list[str]:
        counts = own[user]
        rest = (row for row in range(K + len(counts)) if row not in counts)
        return best_of(items, [*sorted(counts, key=lambda row: (-counts[row], row)), *rest], excluded)

    return ranker


def fifth_of_users(fold: Fold, number: int) -> set[str]:
    return set(np.random.default_rng(0).permutation(sorted(set(fold.train.user)))[number::FOLDS].tolist())


def measure(job: Job) -> Figures:
    fold = Fold.load(job.data_set, job.protocol, job.fold)
    held_out = set() if job.held_out is None else fifth_of_users(fold, job.held_out)
    events = fold.train[~fold.train.user.isin(held_out)].drop(columns=[] if job.context else fold.dimensions)
    with tempfile.TemporaryDirectory() as folder:
        wall, cpu = time.perf_counter(), time.process_time()
        train(events, job.model, seed=job.seed, dir=folder)
        figures = {"wall_s": time.perf_counter() - wall, "cpu_s": time.process_time() - cpu}
        # An app lists its whole catalogue, with the items that only the held-out users have met.
        catalogue = pd.DataFrame({"item": sorted(set(fold.train["item"]))}) if held_out else None
        bundle = exporter.export(folder, model=job.model, quantize="int8", items=catalogue)
        if held_out:
            return measure_new_users(fold, held_out, bundle, Path(folder))
        with runtime.load(bundle, Path(folder, "profiles.sqlite")) as recommender:
            ranker = bundle_ranker(recommender, job.context)
            figures |= fold.ranking(ranker)
            if "rating" in fold.test:
                ratings = [
                    recommender.predict(user, [item], sensed)[0] for user, item, sensed in fold.events(fold.test)
                ]
                figures |= fold.rating_errors(ratings)
            if job == Job(job.model, job.seed):
                trained = checkpoint.load(folder, job.model)
                known = set(trained.log.users)
                figures["torch"] = fold.ranking(torch_ranker(trained), known)[MAP]
                figures["int8"] = fold.ranking(ranker, known)[MAP]
                figures |= {f"fifth {n}": fold.ranking(ranker, fifth_of_users(fold, n))[MAP] for n in range(FOLDS)}
    return figures


def measure_new_users(fold: Fold, users: set[str], bundle: Path, folder: Path) -> Figures:
    """Tell one recommender of the users in three steps: nothing, their first events, then the rest."""
    crowd, theirs = fold.train[~fold.train.user.isin(users)], fold.train[fold.train.user.isin(users)]
    is_first = theirs.groupby("user").cumcount() < FEEDBACK_CALLS
    first = theirs[is_first]
    with_enough = {str(user) for user, events in first.user.value_counts().items() if events == FEEDBACK_CALLS}
    figures = {}
    with runtime.load(bundle, folder / "profiles.sqlite") as recommender:
        ranker = bundle_ranker(recommender)

        def tell(rows: pd.DataFrame) -> None:
            for user, item, sensed in fold.events(rows):
                recommender.feedback(user, item, sensed)

        untold = replace(fold, train=crowd)
        figures["none"] = untold.ranking(ranker, users)[MAP]
        figures["most-popular"] = untold.ranking(history_ranker(crowd, first[:0]), users)[MAP]
        tell(first)
        told = replace(fold, train=pd.concat([crowd, first]))
        figures["first"] = told.ranking(ranker, with_enough)[MAP]
        figures["own-history"] = told.ranking(history_ranker(crowd, first), with_enough)[MAP]
        tell(theirs[~is_first])
        figures["whole"] = fold.ranking(ranker, users)[MAP]
    return figures


class Study(NamedTuple):
    """Each method builds one part's tables from `results`."""

    models: tuple[str, ...]
    data_sets: tuple[str, ...]
    folds: int
    seed: int

    def cells(self, results: Results) -> dict[str, Rows]:
        tables: dict[str, Rows] = {MAP: [], "P@10": [], "RMSE": []}
        known = peers()
        for protocol, name in product(PROTOCOLS, (name for name in TITLES if name in self.data_sets)):
            folds = range(1 if name == "frappe" else self.folds)
            rivals = known[(known.protocol == protocol) & (known.dataset == name)].set_index("system")
            for metric, rows in tables.items():
                if (name, metric) == ("frappe", "RMSE"):  # it has no ratings
                    continue
                row: dict[str, Any] = {"Protocol": protocol, "Data set": TITLES[name]}
                if len(figures := rivals[metric].dropna().sort_values(ascending=metric == "RMSE")):
                    row |= {"Best peer": figures.index[0], "Peer": float(figures.iloc[0])}
                for model in self.models:
                    jobs = [Job(model, self.seed, name, protocol, fold) for fold in folds]
                    row[model] = statistics.fmean(results(job)[metric] for job in jobs)
                    if "Peer" in row:
                        row[f"{model} ratio"] = row[model] / row["Peer"]
                rows.append(row)
        if not all("Peer" in row for row in tables[MAP]):
            return tables
        overall = [
            {
                "Model": model,
                "Cells": len(tables[MAP]),
                "Cells won": sum(row[model] > row["Peer"] for row in tables[MAP]),
                "Worst difference": min(row[model] - row["Peer"] for row in tables[MAP]),
                "Geometric mean ratio": statistics.geometric_mean(row[f"{model} ratio"] for row in tables[MAP]),
            }
            for model in self.models
        ]
        return {**tables, f"{MAP} over all cells": overall}

    def context(self, results: Results) -> dict[str, Rows]:
        rows = []
        for model in self.models:
            for protocol in PROTOCOLS:
                job = Job(model, self.seed, protocol=protocol)
                figures = {"With": results(job)[MAP], "Without": results(job._replace(context=False))[MAP]}
                rows.append({"Model": model, "Protocol": protocol, **with_ratio(figures)})
        return {f"Frappe: {MAP} with and without context": rows}

    def new_users(self, results: Results) -> dict[str, Rows]:
        rows = []
        for model in self.models:
            base = Job(model, self.seed)
            fifths = [
                results(base._replace(held_out=n)) | {"trained": results(base)[f"fifth {n}"]} for n in range(self.folds)
            ]
            for given, against, ours, theirs in (
                ("nothing", "most-popular", "none", "most-popular"),
                (f"{FEEDBACK_CALLS} events", "own history, then popularity", "first", "own-history"),
                ("their whole history", "the same users, trained on", "whole", "trained"),
            ):
                means = [statistics.fmean(fifth[key] for fifth in fifths) for key in (ours, theirs)]
                figures = with_ratio({"Held out": means[0], "Other": means[1]})
                rows.append({"Model": model, "Feedback": given, "Against": against, **figures})
        return {f"Frappe: {MAP} of users held out of training": rows}

    def export(self, results: Results) -> dict[str, Rows]:
        rows = [
            {"Model": model, **with_ratio({name: results(Job(model, self.seed))[name] for name in ("int8", "torch")})}
            for model in self.models
        ]
        return {f"Frappe: {MAP} of the bundle and of the model it came from": rows}

    def time(self, results: Results) -> dict[str, Rows]:
        timings = {model: results(Job(model, self.seed)) for model in self.models}
        rows = [{"Model": model, "Wall, s": of["wall_s"], "CPU, s": of["cpu_s"]} for model, of in timings.items()]
        return {"Frappe: reading, training and saving on one thread": rows}

    def tables(self, parts: tuple[str, ...], results: Results) -> dict[str, Rows]:
        builders = dict(zip(PARTS, (self.cells, self.context, self.new_users, self.export, self.time), strict=True))
        return {title: rows for part in parts for title, rows in builders[part](results).items() if rows}


def with_ratio(figures: Figures) -> Figures:
    ours, theirs = figures.values()
    return {**figures, "Ratio": ours / theirs}


@click.command(help=__doc__, context_settings=SHOW_DEFAULTS)
@click.option("--part", "parts", type=click.Choice(PARTS), multiple=True, default=PARTS, help="Repeatable.")
@click.option("--model", "models", type=click.Choice(MODELS), multiple=True, default=MODELS, help="Repeatable.")
@click.option("--data-set", "data_sets", type=click.Choice(TITLES), multiple=True, help="For cells. Without it, all.")
@folds_option
@jobs_option
@seed_option
@json_option
def main(
    parts: tuple[str, ...],
    models: tuple[str, ...],
    data_sets: tuple[str, ...],
    folds: int,
    jobs: int,
    seed: int,
    json_file: Path | None,
) -> None:
    peers()  # a wrong CARS_DATA fails here, and not in a worker
    study = Study(models, data_sets or tuple(TITLES), folds, seed)
    # A dry run finds the trainings that the tables need, so that one serves every part that wants it.
    needed: dict[Job, Figures] = defaultdict(lambda: defaultdict(lambda: 1.0))
    study.tables(parts, needed.__getitem__)
    longest_first = sorted(needed, key=lambda job: job.data_set != "frappe")
    tables = study.tables(parts, run_jobs(measure, longest_first, jobs).__getitem__)
    heading = f"Default recipe, int8 bundles, {folds} of {FOLDS} fixed folds, seed {seed}."
    report(heading, tables, json_file, folds=folds, seed=seed)


if __name__ == "__main__":
    main()
