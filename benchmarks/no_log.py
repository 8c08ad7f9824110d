"""An application made by cars-init, with no items and no rules: on new installs, and in a simulated home.

CARS_DATA=... python -m benchmarks.no_log
"""

import tempfile
from collections import Counter, defaultdict
from datetime import datetime, timedelta
from pathlib import Path

import click
import numpy as np

import exporter
from benchmarks import simulated_home as home
from benchmarks.live import LOGS, MRR, live_table, replay, replayed
from benchmarks.report import SHOW_DEFAULTS, Row, json_option, report


class HomeAssistantRule:
    """Its "common controls": a user's counts over 30 days, in four parts of the day."""

    def __init__(self) -> None:
        self._uses = defaultdict[tuple[str, int], list[tuple[datetime, str]]](list)

    def top10(self, user: str, sensed: dict[str, str]) -> list[str]:
        now = datetime.fromisoformat(sensed["time"])
        counts = Counter(item for time, item in self._uses[user, _part(now)] if now - time <= timedelta(days=30))
        return [item for item, _ in counts.most_common(10)]

    def feedback(self, user: str, item: str, sensed: dict[str, str]) -> None:
        now = datetime.fromisoformat(sensed["time"])
        self._uses[user, _part(now)].append((now, item))


def _part(time: datetime) -> int:
    return sum(time.hour >= start for start in (6, 12, 18, 22)) % 4


@click.command(help=__doc__, context_settings=SHOW_DEFAULTS)
@click.option("--homes", type=click.IntRange(1), default=20, help="Seeds of the simulated home.")
@json_option
def main(homes: int, json_file: Path | None) -> None:
    installs: list[Row] = []
    with tempfile.TemporaryDirectory() as scratch:
        bundle = exporter.init(scratch)
        for log in LOGS:
            rule, (mrr, error) = HomeAssistantRule(), replayed(bundle, log, "install")
            by_rule = replay().replay(live_table(log), "install", rule.top10, rule.feedback)[MRR]
            installs.append({"Log": log, MRR: f"{mrr:.4f}", "Home Assistant's rule": by_rule, "Calibration": error})
    days = np.array([home.days_to_adapt(seed) for seed in range(homes)])
    adapting: list[Row] = [
        {"Days of use until it is first": name, "Median": np.median(column), "Most": int(column.max())}
        | {"Homes within the target": f"{(column <= target).sum()}, at {target} days"}
        for name, target, column in zip(("A changed habit", "A new device"), (7, 3), days.T, strict=True)
    ]
    report("No log, no items.", {"Install": installs, f"{homes} synthetic homes": adapting}, json_file)


if __name__ == "__main__":
    main()
