"""Regenerate Tables 2 and 3 of the AE+NN paper (doi:10.3390/app12010045), and test its claims against them.

CARS_DATA=... python -m benchmarks.paper_tables --jobs 2
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import click
import numpy as np
import pandas as pd
import surprise  # type: ignore[import-untyped]
from numpy.typing import NDArray
from scipy.special import stdtrit

from benchmarks.folds import (
    FOLDS,
    TITLES,
    Figures,
    Fold,
    Ranker,
    best_of,
    folds_option,
    jobs_option,
    peers,
    run_jobs,
    seed_option,
    torch_ranker,
)
from benchmarks.report import SHOW_DEFAULTS, markdown
from trainer.config import Config
from trainer.reading import read_log
from trainer.training import train

DATA_SETS = MUSIC, RESTAURANT, MOVIE = "incarmusic", "tijuana", "depaulmovie"  # in the paper's order
METRICS = {"P@10": "Table 2", "MAP@10": "Table 3"}

PROPOSED, NN, CAW, SPLITTING = (
    "AE+NN, paper recipe",
    "NN, no autoencoder",
    "CAW-NeuMF, paper recipe",
    "ItemSplitting-BiasedMF",
)
UNRATED = ", unrated as lowest"  # the other reading of the paper recipe
CAW_ABLATIONS = {
    "CAW-GMF alone": Config("caw-neumf", "paper", mlp=False),
    "CAW-MLP alone": Config("caw-neumf", "paper", gmf=False),
    "CAW-NeuMF, equal context weights": Config("caw-neumf", "paper", context_weights=False),
}
DEFAULTS = {"AE+NN, default recipe": Config("aenn"), "CAW-NeuMF, default recipe": Config("caw-neumf")}
OURS = {
    NN: Config("aenn", "paper", autoencoder=False),
    PROPOSED: Config("aenn", "paper"),
    NN + UNRATED: Config("aenn", "paper", autoencoder=False, unrated_as_lowest=True),
    PROPOSED + UNRATED: Config("aenn", "paper", unrated_as_lowest=True),
    **CAW_ABLATIONS,
    CAW: Config("caw-neumf", "paper"),
    CAW + UNRATED: Config("caw-neumf", "paper", unrated_as_lowest=True),
    **DEFAULTS,
}
LIBRARY = ("UserKNN", "SVD++", "PMF")
QUOTED = {name: f"CARSKit {name}" for name in ("CAMF_CI", SPLITTING, "CSLIM_CI")} | {"FM": "DeepCARSKit FM"}
TUNED = {f"{name}, tuned": f"CARSKit {name} (tuned)" for name in ("SVD++", "CAMF_CI", SPLITTING, "CSLIM_CI")}

# The paper's figures: P@10 for music, restaurant and movie, then MAP@10 for the same.
PUBLISHED = {
    "UserKNN": (0.010082, 0.062889, 0.063732, 0.036538, 0.110237, 0.107568),
    "SVD++": (0.045452, 0.062174, 0.059719, 0.171105, 0.17123, 0.070776),
    "CAMF_CI": (0.024234, 0.050423, 0.058384, 0.070767, 0.121712, 0.087723),
    SPLITTING: (0.045365, 0.06249, 0.054859, 0.188662, 0.175772, 0.07685),
    "CSLIM_CI": (0.003996, 0.012763, 0.004598, 0.006741, 0.066281, 0.011318),
    "PMF": (0.048151, 0.068362, 0.06807, 0.179647, 0.203266, 0.095294),
    "FM": (0.010663, 0.047136, 0.027956, 0.037309, 0.086927, 0.073874),
    NN: (0.050387, 0.059913, 0.076811, 0.147583, 0.175486, 0.224978),
    PROPOSED: (0.056760, 0.072748, 0.102263, 0.196248, 0.190286, 0.268133),
}
PUBLISHED |= {method + UNRATED: PUBLISHED[method] for method in (NN, PROPOSED)}
MARGINS_IN_THE_TEXT = (
    (MUSIC, "P@10", "PMF"),
    (MUSIC, "MAP@10", SPLITTING),
    (MOVIE, "P@10", "PMF"),
    (MOVIE, "MAP@10", "UserKNN"),
    (RESTAURANT, "P@10", "PMF"),
    (RESTAURANT, "MAP@10", SPLITTING),
)
NOTES = """\
A cell is the figure on the fixed folds, then the paper's in brackets. "n/a": peers.csv has no such figure.
UserKNN (10 neighbours, Pearson), SVD++ (50 factors) and PMF (100 factors; the paper also says 50) run through
scikit-surprise with its other defaults, on each user's mean rating of an item. Quoted figures are means of five folds.
"Unrated as lowest" also trains one sampled unrated pair per rating, as the lowest rating. The paper leaves that open.
The paper's restaurant set has Tijuana's size but not its description, so those figures are not strictly comparable.
"Holds" and "fails" mean that the 95% interval over the folds leaves out a tie; a quoted figure counts as exact.
"""

Cells = dict[tuple[str, str, str], NDArray[np.float64]]  # method, data set, metric -> a figure per fold, or one quoted


class Job(NamedTuple):
    method: str
    data_set: str
    fold: int
    seed: int


def library_ranker(method: str, events: pd.DataFrame, seed: int) -> Ranker:
    algorithm: Any = {
        "UserKNN": surprise.KNNWithMeans(k=10, sim_options={"name": "pearson"}, verbose=False),
        "SVD++": surprise.SVDpp(n_factors=50, random_state=seed),
        "PMF": surprise.SVD(n_factors=100, biased=False, random_state=seed),
    }[method]
    pairs = events.groupby(["user", "item"], as_index=False)[["rating"]].mean()
    reader = surprise.Reader(rating_scale=(events.rating.min(), events.rating.max()))
    algorithm.fit(surprise.Dataset.load_from_df(pairs, reader).build_full_trainset())
    items = sorted(set(events["item"]))

    @cache
    def order(user: str) -> NDArray[np.intp]:
        return np.argsort([-algorithm.predict(user, item, clip=False).est for item in items], kind="stable")

    return lambda user, sensed, excluded: best_of(items, order(user), excluded)


def measure(job: Job) -> Figures:
    fold = Fold.load(job.data_set, "repeat", job.fold)
    if job.method in LIBRARY:
        return fold.ranking(library_ranker(job.method, fold.train, job.seed))
    log = read_log(fold.train).log
    log = replace(log, users=log.users + sorted(set(fold.test.user) - set(log.users)))
    return fold.ranking(torch_ranker(train(log, replace(OURS[job.method], seed=job.seed))))


def published(method: str, data_set: str, metric: str) -> float:
    return PUBLISHED[method][list(METRICS).index(metric) * len(DATA_SETS) + DATA_SETS.index(data_set)]


def table(cells: Cells, data_sets: list[str], metric: str) -> str:
    def cell(method: str, data_set: str) -> str:
        figures = cells.get((method, data_set, metric))
        ours = "n/a" if figures is None else f"{figures.mean():.3f}"
        return ours + (f" ({published(method, data_set, metric):.3f})" if method in PUBLISHED else "")

    sources = dict.fromkeys(LIBRARY, "scikit-surprise")
    sources |= {method: f"quoted: {system.split()[0]}" for method, system in (QUOTED | TUNED).items()}
    sources |= dict.fromkeys(OURS, "cars-edge")
    rows = [[method, source, *(cell(method, name) for name in data_sets)] for method, source in sources.items()]
    return markdown(f"{METRICS[metric]}: {metric}", ["Method", "From", *map(TITLES.__getitem__, data_sets)], rows)


def finding(ours: NDArray[np.float64], theirs: NDArray[np.float64]) -> str:
    leads = ours - theirs
    if len(leads) < 2:
        return "needs more folds"
    margin = stdtrit(len(leads) - 1, 0.975) * leads.std(ddof=1) / math.sqrt(len(leads))
    return "holds" if leads.mean() > margin else "fails" if leads.mean() < -margin else "within noise"


def claims(cells: Cells, data_sets: list[str]) -> Iterator[str]:
    every = [(data_set, metric) for data_set in data_sets for metric in METRICS]

    def compared(method: str, data_set: str, metric: str, rivals: list[str]) -> list[str]:
        """The method against the best of some rivals, in the paper and here."""
        ours = cells[method, data_set, metric]
        rival = max(
            (r for r in rivals if (r, data_set, metric) in cells), key=lambda r: cells[r, data_set, metric].mean()
        )
        theirs, in_paper = cells[rival, data_set, metric], ""
        if method in PUBLISHED and all(name in PUBLISHED for name in rivals):
            best = max(published(name, data_set, metric) for name in rivals)
            in_paper = f"{published(method, data_set, metric) / best:.2f}x"
        return [TITLES[data_set], metric, rival, in_paper, f"{ours.mean() / theirs.mean():.2f}x", finding(ours, theirs)]

    header = ["Data set", "Metric", "Against", "Paper", "Here", "Finding"]
    methods = [*LIBRARY, *QUOTED]
    for reading in ("", UNRATED):
        proposed = PROPOSED + reading
        for title, rivals in (
            ("AE+NN beats the best of the compared methods", methods),
            ("It still does when those are tuned", [*methods, *TUNED]),
            ("The autoencoder improves on the network alone", [NN + reading]),
        ):
            yield markdown(title + reading, header, [compared(proposed, *cell, rivals) for cell in every])
        margins = [
            compared(proposed, name, metric, [rival])
            for name, metric, rival in MARGINS_IN_THE_TEXT
            if (rival, name, metric) in cells
        ]
        yield markdown("The leads that the paper's text names" + reading, header, margins)

        if len(data_sets) == len(DATA_SETS):
            rows = []
            for metric in METRICS:
                leads = [compared(proposed, name, metric, methods)[3:5] for name in (RESTAURANT, MOVIE, MUSIC)]
                in_paper, here = zip(*leads, strict=True)
                grows = list(here) == sorted(set(here), key=lambda ratio: float(ratio[:-1]))
                rows.append(
                    [metric, ", ".join(in_paper), ", ".join(here), "in that order" if grows else "not in that order"]
                )
            title = "The lead grows with the dimensions (1, 3, 8)"
            yield markdown(title + reading, ["Metric", "Paper", "Here", "Finding"], rows)

    rows = []
    for method in (PROPOSED, PROPOSED + UNRATED, *DEFAULTS):
        for data_set, metric in every:
            ours, target = cells[method, data_set, metric], np.array([published(PROPOSED, data_set, metric)])
            ratio = f"{ours.mean() / target[0]:.2f}x"
            rows.append([method, TITLES[data_set], metric, ratio, finding(ours, target)])
    yield markdown("Above the paper's own figures", ["Method", "Data set", "Metric", "Ratio", "Finding"], rows)

    ablations = [compared(CAW, name, "MAP@10", [rival]) for rival in CAW_ABLATIONS for name in data_sets]
    without_paper = [row[:3] + row[4:] for row in (header, *ablations)]
    yield markdown("CAW-NeuMF beats each of its ablations", without_paper[0], without_paper[1:])


@click.command(help=__doc__, context_settings=SHOW_DEFAULTS)
@click.option("--data-set", "chosen", type=click.Choice(DATA_SETS), multiple=True, help="Repeatable. Without it, all.")
@folds_option
@jobs_option
@seed_option
def main(chosen: tuple[str, ...], folds: int, jobs: int, seed: int) -> None:
    data_sets = [name for name in DATA_SETS if name in (chosen or DATA_SETS)]
    quoted = peers().query("protocol == 'repeat'").set_index(["system", "dataset"])
    methods = [(method, name) for method in (*LIBRARY, *OURS) for name in data_sets]
    results = run_jobs(measure, [Job(*pair, fold, seed) for pair in methods for fold in range(folds)], jobs)

    cells: Cells = {}
    for metric in METRICS:
        for method, name in methods:
            cells[method, name, metric] = np.array([results[Job(method, name, f, seed)][metric] for f in range(folds)])
        figures = quoted[metric].to_dict()
        for method, system in (QUOTED | TUNED).items():
            cells |= {
                (method, name, metric): np.array([figures[system, name]])
                for name in data_sets
                if (system, name) in figures
            }
    click.echo(f"Repeat protocol, {folds} of {FOLDS} fixed folds, seed {seed}.\n{NOTES}")
    click.echo("\n".join([*(table(cells, data_sets, metric) for metric in METRICS), *claims(cells, data_sets)]))


if __name__ == "__main__":
    main()
