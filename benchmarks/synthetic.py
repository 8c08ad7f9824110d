"""Seeded synthetic usage logs with long-tailed popularity, taste clusters, context effects, habits,
sequences and drift.

python -m benchmarks.synthetic ITEMS EVENTS FILE.csv
"""

from pathlib import Path

import click
import numpy as np
import pandas as pd

DIMENSIONS = {"weather": 5, "activity": 4, "place": 6}
TASTES_PER_USER, EVENTS_PER_USER = 3, 40
REPEAT_SHARE, SEQUENCE_SHARE = 0.3, 0.15
START_S, DAY_S, DAYS = 1_735_689_600, 86_400, 180
EVENTS_PER_VISIT, VISIT_STEP_S = 3, 120


def synthetic_log(items: int, events: int, seed: int = 0) -> pd.DataFrame:
    """Each user has three taste clusters, and the context leans towards one. It also favours one of each cluster's
    four moods. Halfway through, one of the three gives way to another. An item that chance left unused takes over one
    event, so every item is used at least once.
    """
    rng = np.random.default_rng(seed)
    users, clusters = max(events // EVENTS_PER_USER, 1), max(round(items**0.5 / 4), 4)
    per_mood = items // (clusters * 4)
    activity = rng.lognormal(0, 1, users)
    user = np.sort(rng.choice(users, events, p=activity / activity.sum()))
    conditions = {name: rng.integers(size, size=events) for name, size in DIMENSIONS.items()}
    time_s = _times_s(user, rng)
    part_of_day = np.searchsorted([6, 12, 18, 22], time_s % DAY_S // 3_600, "right") % 4

    appeal = np.arange(1, clusters + 1) ** -0.5
    tastes = rng.choice(clusters, (users, TASTES_PER_USER + 1), p=appeal / appeal.sum())
    leaning = np.where(rng.random(events) < 0.6, conditions["place"], rng.integers(6, size=events)) % TASTES_PER_USER
    leaning[(leaning == 0) & (time_s > START_S + DAYS * DAY_S // 2)] = TASTES_PER_USER
    cluster = tastes[user, leaning]
    cue = np.where(cluster % 2, part_of_day, conditions["weather"] % 4)
    mood = np.where(rng.random(events) < 0.7, cue, rng.integers(4, size=events))
    rank = ((per_mood + 1) ** rng.random(events)).astype(np.int64) - 1  # Zipf's law within a mood
    group = cluster * 4 + mood
    item = rank * clusters * 4 + group

    # A repeat takes the item of an earlier event of the same user in the same part of the day.
    order = np.lexsort((part_of_day, user))
    run = (user * 4 + part_of_day)[order]
    first = np.searchsorted(run, run)
    earlier = order[first + (rng.random(events) * (np.arange(events) - first)).astype(np.int64)]
    repeats = rng.random(events) < REPEAT_SHARE
    item[order[repeats]] = item[earlier[repeats]]

    # Each item has a partner, in another mood of its cluster, that tends to come next.
    follows = np.flatnonzero((rng.random(events - 1) < SEQUENCE_SHARE) & (user[1:] == user[:-1])) + 1
    item[follows] = item[follows - 1] ^ 1

    unused = np.setdiff1d(np.arange(items), item)
    spare = rng.permutation(np.setdiff1d(np.arange(events), np.unique(item, return_index=True)[1]))[: len(unused)]
    by_group = unused[np.argsort(unused % (clusters * 4), kind="stable")]
    item[spare[np.argsort(group[spare], kind="stable")]] = by_group[: len(spare)]

    labels = {
        name: pd.Categorical.from_codes(codes, [f"{name}-{'abcdef'[code]}" for code in range(DIMENSIONS[name])])
        for name, codes in conditions.items()
    }
    log = pd.DataFrame({"user": user, "item": rng.permutation(items)[item], "time": time_s, **labels})
    return log.sort_values("time", kind="stable")


def _times_s(user: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Unix times that rise within each user's rows, in visits of a few events each."""
    starts_visit = (rng.random(len(user)) < 1 / EVENTS_PER_VISIT) | (np.diff(user, prepend=-1) != 0)
    visit = np.cumsum(starts_visit) - 1
    steps = np.arange(len(user)) - np.flatnonzero(starts_visit)[visit]
    time_s = START_S + rng.integers(DAYS * DAY_S, size=visit[-1] + 1)[visit] + steps * VISIT_STEP_S
    return time_s[np.lexsort((time_s, user))]


@click.command(help=__doc__)
@click.argument("items", type=click.IntRange(16))  # one for each mood of the fewest clusters
@click.argument("events", type=click.IntRange(1))
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True)
def main(items: int, events: int, file: Path, seed: int) -> None:
    if events < items:
        raise click.UsageError("Every item is used at least once, so EVENTS cannot be less than ITEMS.")
    synthetic_log(items, events, seed).to_csv(file, index=False)


if __name__ == "__main__":
    main()
