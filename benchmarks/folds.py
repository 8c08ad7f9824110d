"""What the benchmarks of quality share: the fixed folds under $CARS_DATA, and how a system is scored on them.

$CARS_DATA holds folds/NAME.csv, which benchmarks.rebuild writes, and may hold the peers' scores in peers.csv.
"""

import math
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import TypeVar

import click
import numpy as np
import pandas as pd
from tqdm import tqdm

from runtime.context import ContextReader
from trainer.checkpoint import Checkpoint
from trainer.scoring import Scorer

FOLDS = 5
K = 10
LIKED_FROM = 4
FOLD_COLUMNS = {"repeat": "fold", "discover": "pair_fold"}
TITLES = {
    "depaulmovie": "DePaulMovie",
    "incarmusic": "InCarMusic",
    "tijuana": "Tijuana",
    "tijuana_q8": "Tijuana Q8",
    "frappe": "Frappe",
    "tripadvisor": "TripAdvisor",
}

Figures = dict[str, float]
Ranker = Callable[[str, dict[str, str], set[str]], Sequence[str]]  # user, conditions, excluded items -> best items
Job = TypeVar("Job")

folds_option = click.option("--folds", type=click.IntRange(1, FOLDS), default=FOLDS, help="How many folds to run.")
jobs_option = click.option("--jobs", type=click.IntRange(1), default=1, help="Processes, of one thread each.")
seed_option = click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0)


def data_folder() -> Path:
    if not os.environ.get("CARS_DATA"):
        raise click.ClickException("Set CARS_DATA to the folder that holds folds/. benchmarks.rebuild makes one.")
    folder = Path(os.environ["CARS_DATA"]).resolve()
    if not (folder / "folds").exists():
        raise click.ClickException(f"{folder / 'folds'} does not exist. Is CARS_DATA right?")
    return folder


def peers() -> pd.DataFrame:
    """It has no rows where $CARS_DATA lacks the peers' scores."""
    path = data_folder() / "peers.csv"
    columns = ["dataset", "protocol", "system", "P@10", "MAP@10", "NDCG@10", "RMSE", "MAE"]
    return pd.read_csv(path) if path.exists() else pd.DataFrame(columns=columns)


def context_columns(table: pd.DataFrame) -> list[str]:
    return [name for name in table.columns if name not in ("user", "item", "rating", "count", *FOLD_COLUMNS.values())]


@dataclass(frozen=True)
class Fold:
    train: pd.DataFrame
    test: pd.DataFrame
    dimensions: list[str]
    protocol: str

    @classmethod
    def load(cls, data_set: str, protocol: str, number: int) -> "Fold":
        path = data_folder() / "folds" / f"{data_set}.csv"
        table = pd.read_csv(path, dtype=str, keep_default_na=False)
        table = table.astype({name: int for name in ("rating", "count") if name in table})
        is_test = table[FOLD_COLUMNS[protocol]] == str(number)
        events = table.drop(columns=list(FOLD_COLUMNS.values()))
        train, test = (events[rows].reset_index(drop=True) for rows in (~is_test, is_test))
        return cls(train, test, context_columns(table), protocol)

    def sensed(self, labels: Iterable[str]) -> dict[str, str]:
        return {name: label for name, label in zip(self.dimensions, labels, strict=True) if label}

    def events(self, rows: pd.DataFrame) -> list[tuple[str, str, dict[str, str]]]:
        cells = rows[["user", "item", *self.dimensions]].itertuples(index=False)
        return [(user, item, self.sensed(labels)) for user, item, *labels in cells]

    def ranking(self, ranker: Ranker, users: set[str] | None = None) -> Figures:
        """P@10, MAP@10 and NDCG@10 over the test part, or over some users' share of it.

        A query is a user in a context, with their liked test items that training has. Every user counts the same.
        """
        test = self.test if users is None else self.test[self.test.user.isin(users)]
        liked = test[test["item"].isin(self.train["item"]) & (test.get("rating", LIKED_FROM) >= LIKED_FROM)]
        situation = ["user", *self.dimensions]
        excluded_within = situation if self.protocol == "repeat" else ["user"]
        met = _items_by(self.train, excluded_within)
        rows = []
        for query, wanted in _items_by(liked, situation).items():
            excluded = met[query[: len(excluded_within)]]
            best = list(ranker(query[0], self.sensed(query[1:]), excluded))[:K]
            if len(set(best) - excluded) < len(best):
                raise ValueError(f"The list for {query[0]} has an item twice, or an excluded one.")
            ranks = [rank for rank, item in enumerate(best, 1) if item in wanted]
            rows.append((query[0], *_list_metrics(ranks, len(wanted))))
        by_user = pd.DataFrame(rows, columns=["user", "P@10", "MAP@10", "NDCG@10"]).groupby("user").mean()
        return {name: float(by_user[name].mean()) for name in by_user.columns}

    def rating_errors(self, predicted: Sequence[float]) -> Figures:
        errors = self.test["rating"].to_numpy(float) - np.array(predicted)
        return {"RMSE": math.sqrt(np.mean(errors**2)), "MAE": float(np.mean(np.abs(errors)))}


def _items_by(rows: pd.DataFrame, columns: list[str]) -> dict[tuple[str, ...], set[str]]:
    items = defaultdict(set)
    for key, item in zip(rows[columns].itertuples(index=False, name=None), rows["item"], strict=True):
        items[key].add(item)
    return items


def _list_metrics(ranks: list[int], wanted: int) -> tuple[float, float, float]:
    """Precision, average precision and NDCG of a list with hits at these ranks."""

    def gain(ranks: Iterable[int]) -> float:
        return sum(1 / math.log2(rank + 1) for rank in ranks)

    average_precision = sum(hits / rank for hits, rank in enumerate(ranks, 1)) / wanted
    return len(ranks) / K, average_precision, gain(ranks) / gain(range(1, min(wanted, K) + 1))


def best_of(items: Sequence[str], order: Iterable[int], excluded: set[str]) -> list[str]:
    best = []
    for row in order:
        if items[row] not in excluded:
            best.append(items[row])
            if len(best) == K:
                break
    return best


def torch_ranker(checkpoint: Checkpoint) -> Ranker:
    """The model as trained, with no export in between. Every user asked about must be in its log."""
    log = checkpoint.log
    reader = ContextReader(log.context)
    number = {user: row for row, user in enumerate(log.users)}
    scorer = Scorer(checkpoint, log)

    def ranker(user: str, sensed: dict[str, str], excluded: set[str]) -> list[str]:
        scores = scorer.scores(number[user], np.array([reader.read(sensed).conditions], np.int32))[0]
        return best_of(log.items, np.argsort(-scores, kind="stable"), excluded)

    return ranker


def run_jobs(measure: Callable[[Job], Figures], jobs: Sequence[Job], processes: int) -> dict[Job, Figures]:
    """Each process has one thread: the libraries read these settings when a new process first imports them."""
    os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"))
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    with ProcessPoolExecutor(processes, get_context("spawn")) as pool:
        results = tqdm(pool.map(measure, jobs), total=len(jobs), unit="training", leave=False, disable=None)
        return dict(zip(jobs, results, strict=True))
