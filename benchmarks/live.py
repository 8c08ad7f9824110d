"""Replay timestamped logs through the exported int8 bundles, beside the best peer of each cell.

CARS_DATA=... python -m benchmarks.live --jobs 2 --ablation

$CARS_DATA/live holds the logs and peers.csv, and the replay is $CARS_DATA/../tools/replay.py.
"""

import runpy
import statistics
import tempfile
import time
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import click
import numpy as np
import pandas as pd

import exporter
import runtime
from benchmarks.folds import Figures, data_folder, jobs_option, run_jobs, seed_option
from benchmarks.report import SHOW_DEFAULTS, Row, json_option, report
from trainer import checkpoint, training
from trainer.config import MODELS, Config
from trainer.reading import read_log

LOGS = ("desktop-apps", "foursquare-nyc", "online-retail")
MRR = "MRR@10"
GROUPS = 8


class Job(NamedTuple):
    log: str
    config: Config
    keep_in: Path | None


@cache
def replay() -> SimpleNamespace:
    return SimpleNamespace(**runpy.run_path(str(data_folder().parent / "tools" / "replay.py")))


def live_table(log: str) -> pd.DataFrame:
    return replay().load(data_folder() / "live" / f"{log}.csv.gz")


def calibration_error(chances_and_hits: list[tuple[float, bool]]) -> float:
    """The top item's, as the mean over equal groups."""
    groups = np.array_split(np.array(sorted(chances_and_hits, key=lambda pair: pair[0])), GROUPS)
    return float(np.mean([abs(np.subtract(*group.mean(0))) for group in groups]))


def replayed(bundle: Path, log: str, protocol: str) -> tuple[float, float]:
    """MRR@10 and the calibration error, from empty profiles."""
    tops, outcomes = [], list[tuple[float, bool]]()
    with tempfile.TemporaryDirectory() as scratch, runtime.load(bundle, Path(scratch, "profiles.sqlite")) as rec:

        def top10(user: str, sensed: dict[str, str]) -> list[str]:
            tops[:] = rec.recommend(user, sensed)
            return [entry.item for entry in tops]

        def feedback(user: str, item: str, sensed: dict[str, str]) -> None:
            outcomes.extend((top.probability, top.item == item) for top in tops[:1])
            rec.feedback(user, item, sensed)

        return replay().replay(live_table(log), protocol, top10, feedback)[MRR], calibration_error(outcomes)


def measure(job: Job) -> Figures:
    table, items = live_table(job.log), data_folder() / "live" / f"{job.log}.items.csv.gz"
    with tempfile.TemporaryDirectory() as scratch:
        folder = job.keep_in / job.log if job.keep_in and job.config.network else Path(scratch)
        start_s = time.process_time()
        reading = read_log(replay().training_log(table), items=items if items.exists() else None)
        checkpoint.save(training.train(reading.log, job.config, reading.catalogue), folder)
        figures = {"training_s": time.process_time() - start_s}
        bundle = exporter.export(folder, job.config.model)
        for protocol in replay().PROTOCOLS:
            figures[protocol], figures[f"{protocol} error"] = replayed(bundle, job.log, protocol)
    return figures


@click.command(help=__doc__, context_settings=SHOW_DEFAULTS)
@click.option("--log", "logs", type=click.Choice(LOGS), multiple=True, default=LOGS, help="Repeatable.")
@click.option("--model", "models", type=click.Choice(MODELS), multiple=True, default=MODELS, help="Repeatable.")
@click.option("--ablation", is_flag=True, help="Also train each model with a linear score in its network's place.")
@click.option("--keep-in", type=click.Path(file_okay=False, path_type=Path), help="Leave the applications here.")
@jobs_option
@seed_option
@json_option
def main(
    logs: tuple[str, ...],
    models: tuple[str, ...],
    ablation: bool,
    keep_in: Path | None,
    jobs: int,
    seed: int,
    json_file: Path | None,
) -> None:
    peers = pd.read_csv(data_folder() / "live" / "peers.csv").groupby(["dataset", "protocol"])[MRR].max()
    configs = {model: Config(model, seed=seed) for model in models}
    configs |= {f"{model}, linear": Config(model, seed=seed, network=False) for model in models if ablation}
    results = run_jobs(measure, [Job(log, config, keep_in) for config in configs.values() for log in logs], jobs)

    cells = [(log, protocol) for protocol in replay().PROTOCOLS for log in logs]
    rows: list[Row] = [{"System": "best peer", **{" ".join(cell): f"{peers[cell]:.4f}" for cell in cells}}]
    for name, config in configs.items():
        figures = {cell: results[Job(cell[0], config, keep_in)][cell[1]] for cell in cells}
        ratios = [figures[cell] / peers[cell] for cell in cells]
        row: Row = {"System": name, **{" ".join(cell): f"{figures[cell]:.4f}" for cell in cells}}
        rows.append(row | {"Geometric mean ratio": statistics.geometric_mean(ratios), "Worst ratio": min(ratios)})
    times = [
        {"System": name, **{log: results[Job(log, config, keep_in)]["training_s"] for log in logs}}
        for name, config in configs.items()
    ]
    errors: list[Row] = [
        {
            "System": name,
            **{" ".join(cell): results[Job(cell[0], config, keep_in)][f"{cell[1]} error"] for cell in cells},
        }
        for name, config in configs.items()
    ]
    tables = {MRR: rows, "The top item's calibration error": errors, "Training, CPU seconds": times}
    report(f"Default settings, int8 bundles, seed {seed}.", tables, json_file)


if __name__ == "__main__":
    main()
