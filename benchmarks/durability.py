"""Kill a process that is giving feedback, over and over, and count the acknowledged events that are lost.

python -m benchmarks.durability models/aenn-int8
"""

import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import click

from runtime.personal.profiles import Profiles

MOST_EVENTS_BEFORE_THE_WAIT = 5
LONGEST_WAIT_S = 0.03
WRITER = """
import itertools, sys
import runtime
bundle, profiles, user = sys.argv[1:]
recommender = runtime.load(bundle, profiles)
items = recommender.bundle.items
for number in itertools.count():
    recommender.feedback(user, items[number % len(items)], {})
    print(number, flush=True)
"""


class Outcome(NamedTuple):
    acknowledged: int
    lost: int
    duplicated: int
    kills_inside_a_write: int


def kill_during_feedback(bundle: Path, kills: int, seed: int = 0) -> Outcome:
    """Every writer uses the same profiles file, so each but the first starts from what a kill left behind."""
    rng = random.Random(seed)
    acknowledged: Counter[str] = Counter()
    inside_a_write = 0
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "profiles.sqlite")
        for user in map(str, range(kills)):
            command = [sys.executable, "-c", WRITER, str(bundle), str(path), user]
            with subprocess.Popen(command, stdout=subprocess.PIPE) as writer:
                assert writer.stdout is not None
                heard = rng.randint(1, MOST_EVENTS_BEFORE_THE_WAIT)
                if not all(writer.stdout.readline() for _ in range(heard)):
                    raise RuntimeError("The writer stopped before it was killed.")
                time.sleep(rng.uniform(0, LONGEST_WAIT_S))
                writer.kill()
                acknowledged[user] = heard + writer.stdout.read().count(b"\n")
            inside_a_write += Path(f"{path}-journal").exists()
        with closing(Profiles(path)) as profiles:
            profiles.check()
            stored = Counter({user: len(profiles.read(user).events) for user in acknowledged})
    # A writer may die after its last commit and before it says so, which leaves one event more.
    duplicated = sum(extra - 1 for extra in (stored - acknowledged).values())
    return Outcome(acknowledged.total(), (acknowledged - stored).total(), duplicated, inside_a_write)


@click.command(help=__doc__)
@click.argument("bundle", type=click.Path(exists=True, path_type=Path))
@click.option("--kills", type=click.IntRange(1), default=200, show_default=True)
def main(bundle: Path, kills: int) -> None:
    outcome = kill_during_feedback(bundle, kills)
    click.echo(
        f"{kills} kills, {outcome.kills_inside_a_write} of them inside a write: {outcome.acknowledged:,} events "
        f"acknowledged, {outcome.lost} lost, {outcome.duplicated} stored twice."
    )
    sys.exit(1 if outcome.lost or outcome.duplicated else 0)


if __name__ == "__main__":
    main()
