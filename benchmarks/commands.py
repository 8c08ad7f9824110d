"""Time each command in a process of its own, with its peak memory. Linux only.

python -m benchmarks.commands DIR --model aenn -- DATA --ignore COL

What follows "--" goes to cars-train and cars-eval. With it, the model is trained and exported into DIR, where the other
benchmarks find it. Without it DIR must hold an export, unless --part asks for training, which then uses the sample.
The parts export-fp32 and eval run only when they are named.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator, Sequence
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

import click

from benchmarks.report import SHOW_DEFAULTS, Row, json_option, report
from benchmarks.workload import (
    bundle_in,
    compile_byte_code,
    directory_argument,
    real_requests,
    store,
    synthetic_history,
)
from runtime.bundle.opened import Bundle
from runtime.commands import clear_errors
from runtime.diagnostics.bench import hardware_name
from trainer.commands.shared import items_option, model_option

PARTS = ("help", "train", "export-fp32", "export", "eval", "recommend", "profiles")
PROFILE_USERS, PROFILE_EVENTS = 100, 100
STREAM_REQUESTS = 20_000

# A child's peak starts at its parent's, so the parent is a bare interpreter and not this process.
_LAUNCHER = """
import os, sys, time
start_s = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print("\\n", time.perf_counter() - start_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Run(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float
    output: str


def run(command: Sequence[object], lines: str = "") -> Run:
    name, *arguments = map(str, command)
    program = Path(sysconfig.get_path("scripts"), name)
    with tempfile.TemporaryFile("w+") as source, tempfile.TemporaryFile("w+") as sink:
        source.write(lines)
        source.seek(0)
        launch = [sys.executable, "-S", "-c", _LAUNCHER, str(program), *arguments]
        environment = {**os.environ, "TQDM_DISABLE": "1"}
        done = subprocess.run(launch, stdin=source, stdout=sink, stderr=subprocess.PIPE, text=True, env=environment)
        *messages, figures = done.stderr.splitlines()
        if done.returncode:
            raise click.ClickException("\n".join([f"{name} ended with status {done.returncode}.", *messages]).strip())
        sink.seek(0)
        wall_s, cpu_s, peak_kib = map(float, figures.split())
        return Run(wall_s, cpu_s, peak_kib * 1024 / 1e6, sink.read())


def as_row(name: str, runs: Sequence[Run]) -> Row:
    return {
        "Command": name,
        "Wall, s": statistics.median(each.wall_s for each in runs),
        "CPU, s": statistics.median(each.cpu_s for each in runs),
        "Peak memory, MB": max(each.peak_mb for each in runs),
    }


def helps(repeats: int) -> Iterator[Row]:
    for name in sorted(distribution("cars-edge").entry_points.select(group="console_scripts").names):
        yield as_row(f"{name} --help", [run([name, "--help"]) for _ in range(repeats)])


def recommending(folder: Path, scratch: Path, repeats: int) -> Iterator[Row]:
    requests, _ = real_requests(folder, random.Random(0))
    command = ["cars-recommend", folder, "--profiles", scratch / "none.sqlite"]
    user, sensed = requests[0]
    once = [*command, "--", user, *(f"{name}={label}" for name, label in sensed.items())]
    yield as_row("cars-recommend", [run(once) for _ in range(repeats)])

    drawn = random.Random(0).choices(requests, k=STREAM_REQUESTS)
    lines = [json.dumps({"type": "recommend", "user": user, "context": sensed}) + "\n" for user, sensed in drawn]
    first, every = (run([*command, "--stream"], "".join(some)) for some in (lines[:1], lines))
    if (answered := sum(json.loads(line)["ok"] for line in every.output.splitlines())) != len(lines):
        raise click.ClickException(f"The stream answered {answered:,} of {len(lines):,} requests.")
    rate = (len(lines) - 1) / (every.wall_s - first.wall_s)
    yield as_row(f"cars-recommend --stream, {len(lines):,} requests", [every]) | {"Requests a second": rate}


def profiles(folder: Path, scratch: Path) -> Iterator[Row]:
    rng, bundle = random.Random(0), Bundle(folder)
    requests, _ = real_requests(folder, rng)
    users = [f"synthetic user {number}" for number in range(PROFILE_USERS)]
    full, empty, log = (scratch / name for name in ("full.sqlite", "empty.sqlite", "feedback.csv"))
    store(full, {user: synthetic_history(bundle, requests, PROFILE_EVENTS, PROFILE_EVENTS, rng) for user in users})
    for action, file, arguments in (("list", full, []), ("export", full, [log]), ("import", empty, [log])):
        done = run(["cars-profiles", action, folder, *arguments, "--profiles", file])
        yield as_row(f"cars-profiles {action}, {PROFILE_USERS * PROFILE_EVENTS:,} events", [done])


@click.command(help=__doc__, context_settings=SHOW_DEFAULTS)
@directory_argument
@click.argument("data", nargs=-1)
@model_option
@items_option
@click.option("--part", "parts", type=click.Choice(PARTS), multiple=True, help="Repeatable.")
@click.option("--repeats", type=click.IntRange(1), default=3, help="Runs of each quick command. The median counts.")
@click.option("--eval-folds", type=click.IntRange(1), default=1, help="cars-eval's --max-folds.")
@json_option
def main(
    directory: Path,
    data: tuple[str, ...],
    model: str,
    items: Path | None,
    parts: tuple[str, ...],
    repeats: int,
    eval_folds: int,
    json_file: Path | None,
) -> None:
    parts = parts or ("help", "recommend", "profiles", *(("train", "export") if data else ()))
    compile_byte_code()
    folder, which = bundle_in(directory, model), ["--model", model, *(["--items", items] if items else [])]
    desktop = {  # int8 is exported last, which leaves it the current bundle
        "train": ("cars-train", [*data, "--dir", directory]),
        "export-fp32": ("cars-export --quantize none", ["--dir", directory]),
        "export": ("cars-export", ["--dir", directory]),
        "eval": (f"cars-eval --max-folds {eval_folds}", [*data]),
    }
    rows: list[Row] = []
    try:
        with clear_errors(), tempfile.TemporaryDirectory() as scratch:
            rows += helps(repeats) if "help" in parts else ()
            for part, (name, arguments) in desktop.items():
                if part in parts:
                    done = run([*name.split(), *which, *arguments])
                    click.echo(done.output, err=True)
                    rows.append(as_row(name, [done]))
            rows += recommending(folder, Path(scratch), repeats) if "recommend" in parts else ()
            rows += profiles(folder, Path(scratch)) if "profiles" in parts else ()
    finally:  # a late failure does not cost the figures of a long training
        if rows:
            threads = os.environ.get("OMP_NUM_THREADS", "not set")
            heading = f"{model}. {hardware_name()}, {os.cpu_count()} cores, OMP_NUM_THREADS {threads}."
            report(heading, {"Commands": rows}, json_file, model=model)


if __name__ == "__main__":
    main()
