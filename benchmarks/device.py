"""Measure what a device sees: start-up, size, raw readings, filters, long histories, the other calls, and memory.

python -m benchmarks.device DIR --calls 1000000

DIR is an application. An fp32 export beside its current bundle gives the ratio of their sizes.
 Feedback is written under $TMPDIR.
"""

import random
from functools import partial
from pathlib import Path
from typing import Any

import click

import runtime
from benchmarks import footprint
from benchmarks.report import SHOW_DEFAULTS, Row, Tables, json_option, report
from benchmarks.timing import Route, compared, interleaved, percentiles, times_us
from benchmarks.workload import (
    Request,
    bundle_in,
    describe,
    directory_argument,
    in_use,
    real_requests,
    store,
    synthetic_history,
    synthetic_requests,
)
from runtime.bundle.manifest import read_manifest
from runtime.bundle.opened import Bundle
from runtime.bundle.paths import find_bundle, users_path
from runtime.commands import clear_errors
from runtime.context.places import POSITION, Position
from runtime.recommender import Recommender

PARTS = ("start-up", "size", "raw", "filters", "history", "calls", "idle", "memory")
ROUNDS = 5
LISTS = 20  # different lists for each filter
HISTORY_EVENTS, HISTORY_ITEMS = (100, 10_000), 2_000
SLOW_CALLS = 50


def positions_of(bundle: Bundle, rng: random.Random) -> list[Position]:
    """Of some of the items."""
    drawn = (bundle.catalogue.facts[rng.randrange(len(bundle.items))][1] for _ in range(LISTS))
    return list(filter(None, drawn))


class Device:
    """Each public method makes one table."""

    def __init__(self, recommender: Recommender, profiles: Path, requests: list[Request]) -> None:
        self.recommender, self.bundle, self.profiles = recommender, recommender.bundle, profiles
        self.requests, self.rng = requests, random.Random(0)

    def raw_readings(self) -> list[Row]:
        """Both rows have the same conditions, so they differ by the cost of the rules alone."""
        context = self.bundle.context
        if not any(dimension.rule for dimension in context.dimensions):
            return []
        raw = [Request(request.user, context.example(self.rng, True)) for request in self.requests]
        labels = [Request(user, context.read(sensed).labels) for user, sensed in raw]
        rows = self._side_by_side({"labels": self._top(labels), "raw readings": self._top(raw)})
        return [row | {"More, µs": row["p50, µs"] - rows[0]["p50, µs"]} for row in rows]

    def filters(self, within_m: float) -> list[Row]:
        requests, rng = self.requests, self.rng
        routes = {"unfiltered": self._top(requests), "new_only": self._top(requests, "new_only", [True])}
        routes["min_new, 3"] = self._top(requests, "min_new", [3])
        for option, count in (("exclude", 10), ("exclude", 100), ("only", 100), ("only", 1_000)):
            if count < len(self.bundle.items):
                lists = [self._items(count) for _ in range(LISTS)]
                routes[f"{option}, {count:,} items"] = self._top(requests, option, lists)
        if tags := list(self.bundle.catalogue.tag_keys):
            routes["tags, one"] = self._top(requests, "tags", [[rng.choice(tags)] for _ in range(LISTS)])
            routes["any_tags, three"] = self._top(requests, "any_tags", [rng.choices(tags, k=3) for _ in range(LISTS)])
        if positions := positions_of(self.bundle, rng):
            located = [Request(user, {**sensed, POSITION: rng.choice(positions)}) for user, sensed in requests]
            routes["a sensed position"] = self._top(located)
            routes[f"within_m, {within_m:,.0f}"] = self._top(located, "within_m", [within_m])
        return self._side_by_side(routes)

    def histories(self) -> list[Row]:
        """The synthetic users are named after their histories."""
        drawn = (synthetic_history(self.bundle, self.requests, n, HISTORY_ITEMS, self.rng) for n in HISTORY_EVENTS)
        histories = {f"{len(events):,} events over {len({e.item for e in events}):,} items": events for events in drawn}
        store(self.profiles, histories)
        asked = {user: [Request(user, request.sensed) for request in self.requests] for user in histories}
        times = interleaved({user: self._top(requests) for user, requests in asked.items()}, ROUNDS)
        for number in range(SLOW_CALLS):
            for user, events in histories.items():
                self.recommender.feedback(user, *events[number][:3])
                after = times.setdefault(f"{user}, first call after a feedback", [])
                after += times_us(self._recommend, [asked[user][number]])
        return compared(times, "History")

    def other_calls(self) -> list[Row]:
        recommender, requests = self.recommender, self.requests[:1_000]
        about_one = [(user, *self._items(1), sensed) for user, sensed in requests]
        routes = {
            "recommend": self._top(requests),
            "recommend, and every entry's details": Route(
                lambda *asked: recommender.recommend(*asked).details(), requests
            ),
            "similar": Route(lambda item: list(recommender.similar(item)), [(item,) for _, item, _ in about_one]),
            "recommend, k=100": self._top(requests, "k", [100]),
            "recommend, exact": self._top(requests, "exact", [True]),
            "explain, the top item": Route(
                recommender.explain,
                [(user, recommender.recommend(user, sensed)[0].item, sensed) for user, sensed in requests],
            ),
            "load and close": Route(lambda: runtime.load(self.bundle.folder, self.profiles).close(), [()]),
        }
        for count in (1, 100) if self.bundle.manifest["scale"] else ():
            arguments = [(user, self._items(count), sensed) for user, sensed in requests]
            routes[f"predict, {count} at once"] = Route(recommender.predict, arguments)
        times = interleaved(routes, ROUNDS)
        # Apart from the others, since a write makes every cached user look at the profiles again.
        times["feedback"] = times_us(recommender.feedback, about_one[:SLOW_CALLS])
        return [{"Call": name, **percentiles(each)} for name, each in times.items()]

    def memory(self, calls: int) -> list[Row]:
        return footprint.memory_over_calls(self._recommend, self.requests, calls) if calls else []

    def _recommend(self, user: str, sensed: dict[str, Any]) -> object:
        return list(self.recommender.recommend(user, sensed))

    def _top(self, requests: list[Request], option: str = "k", values: list[Any] | None = None) -> Route:
        """Recommend with one option, which takes one of `values` at random."""
        recommend = self.recommender.recommend
        arguments = [(*request, {option: self.rng.choice(values)} if values else {}) for request in requests]
        for request in {request.user: request for request in requests}.values():
            recommend(*request)  # the user's state is cached from here on
        return Route(lambda user, sensed, options: list(recommend(user, sensed, **options)), arguments)

    def _items(self, count: int) -> list[str]:
        items = self.bundle.items
        return [items[row] for row in self.rng.sample(range(len(items)), min(count, len(items)))]

    def _side_by_side(self, routes: dict[str, Route]) -> list[Row]:
        return compared(interleaved(routes, ROUNDS))


@click.command(help=__doc__, context_settings=SHOW_DEFAULTS)
@directory_argument
@click.option("--part", "parts", type=click.Choice(PARTS), multiple=True, default=PARTS, help="Repeatable.")
@click.option("--starts", type=click.IntRange(1), default=9, help="New processes of each kind to time.")
@click.option("--calls", type=click.IntRange(0), default=20_000, help="Calls over which to watch the memory.")
@click.option("--within-m", type=click.FloatRange(0), default=1_000.0, help="The radius of the distance filter.")
@json_option
def main(
    directory: Path,
    parts: tuple[str, ...],
    starts: int,
    calls: int,
    within_m: float,
    json_file: Path | None,
) -> None:
    folder = find_bundle(directory)
    model = read_manifest(folder)["model"]
    with clear_errors(), in_use(folder) as (recommender, profiles):
        if users_path(folder).exists():
            requests, _ = real_requests(folder, random.Random(0))
        else:
            requests = synthetic_requests(recommender, random.Random(0))
        device = Device(recommender, profiles, requests)
        makers = {
            "A new process": partial(footprint.start_up, folder, profiles, requests[0], starts),
            "Size": partial(footprint.sizes, folder, bundle_in(directory, model, "fp32")),
            "Raw readings against labels": device.raw_readings,
            "Filters": partial(device.filters, within_m),
            "Length of history": device.histories,
            "The other calls": device.other_calls,
            "Idle": footprint.idle,
            "Memory of this process over many calls": partial(device.memory, calls),
        }
        chosen = (maker for part, maker in zip(PARTS, makers.items(), strict=True) if part in parts)
        tables: Tables = {title: make() for title, make in chosen}
    report(describe(device.bundle), tables, json_file, model=model, items=len(device.bundle.items))


if __name__ == "__main__":
    main()
