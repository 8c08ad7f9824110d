"""A seeded synthetic household with noisy routines, in which one habit changes and one device arrives."""

import tempfile
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import NamedTuple

import numpy as np

import exporter
import runtime

START = datetime(2025, 3, 3, tzinfo=timezone(timedelta(hours=1)))
CHANGE_DAY, ARRIVAL_DAY, DAYS = 42, 56, 70
KEPT, JITTER_MIN, STRAY_USES = 0.85, 15, 3  # of the routines on a day; their spread; other uses on a day
RULES = "[weather]\n[coin]\n"  # the coin matters to nothing


class Routine(NamedTuple):
    hour: float
    item: str
    first_day: int = 0
    last_day: int = DAYS
    if_raining: str | None = None


OLD_HABIT = Routine(7.0, "kettle", last_day=CHANGE_DAY - 1)
NEW_HABIT = Routine(7.0, "coffee machine", first_day=CHANGE_DAY)
NEW_DEVICE = Routine(16.0, "robot vacuum", first_day=ARRIVAL_DAY)
BY_WEATHER = Routine(13.0, "awning", if_raining="dryer")
ROUTINES = (
    Routine(6.3, "bedroom light"),
    OLD_HABIT,
    NEW_HABIT,
    Routine(7.8, "radio"),
    Routine(8.5, "hall light"),
    BY_WEATHER,
    NEW_DEVICE,
    Routine(17.5, "hall light"),
    Routine(18.5, "oven"),
    Routine(20.0, "television"),
    Routine(21.5, "dishwasher"),
    Routine(22.7, "bedroom light"),
)
STRAYS = ("hall light", "radio", "television", "kettle", "coffee machine", "fan", "printer", "oven", "garden light")


class Use(NamedTuple):
    day: int
    item: str
    sensed: dict[str, str]
    routine: Routine | None


def uses(seed: int) -> Iterator[Use]:
    rng = np.random.default_rng(seed)
    for day in range(DAYS):
        weather = rng.choice(["rain", "clear", "cloudy"])
        plan = [(rng.uniform(6, 23), str(rng.choice(STRAYS)), None) for _ in range(rng.poisson(STRAY_USES))]
        for routine in ROUTINES:
            if routine.first_day <= day <= routine.last_day and (rng.random() < KEPT or routine == NEW_DEVICE):
                item = routine.if_raining if routine.if_raining and weather == "rain" else routine.item
                plan.append((routine.hour + _late_h(day) + rng.normal(0, JITTER_MIN / 60), item, routine))
        for hour, item, routine in sorted(plan, key=lambda planned: planned[0]):
            coin = str(rng.choice(["heads", "tails"]))
            time = (START + timedelta(days=day, hours=hour)).isoformat(timespec="seconds")
            yield Use(day, item, {"time": time, "weather": str(weather), "coin": coin}, routine)


def sensed_at(day: int, routine: Routine) -> dict[str, str]:
    return {"time": (START + timedelta(days=day, hours=routine.hour + _late_h(day))).isoformat()}


def application(folder: Path) -> Path:
    (rules := folder / "context.toml").write_text(RULES)
    return exporter.init(folder, context=rules)


def days_to_adapt(seed: int) -> tuple[int, int]:
    """How many days pass until the new habit, and the new device, is first when asked for at its usual time."""
    found, waiting = {}, [(day, routine) for day in range(DAYS) for routine in (NEW_HABIT, NEW_DEVICE)]
    with tempfile.TemporaryDirectory() as scratch, runtime.load(application(Path(scratch))) as rec:
        for use in uses(seed):
            # It is asked before the day's own use, even if that comes early.
            while waiting and (
                sensed_at(*waiting[0])["time"] <= use.sensed["time"] or waiting[0] == (use.day, use.routine)
            ):
                day, routine = waiting.pop(0)
                if day >= routine.first_day and rec.recommend("home", sensed_at(day, routine))[0].item == routine.item:
                    found.setdefault(routine, day - routine.first_day)
            rec.feedback("home", use.item, use.sensed)
    return found.get(NEW_HABIT, DAYS), found.get(NEW_DEVICE, DAYS)


def _late_h(day: int) -> float:
    return 0.5 * (day % 7 >= 5)
