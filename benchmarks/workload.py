"""What the speed benchmarks ask of a bundle: real users, in contexts that they were really in."""

import compileall
import random
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta, timezone
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import click

import runtime
from runtime.bundle.manifest import read_manifest
from runtime.bundle.opened import Bundle
from runtime.bundle.paths import users_path
from runtime.diagnostics.bench import hardware_name
from runtime.limits import STATE_EVENTS
from runtime.personal.events import Event, Scale, new_id
from runtime.personal.profiles import Profile, Profiles
from runtime.personal.users_file import UsersFile
from runtime.recommender import Recommender

USERS = 200
REQUESTS_PER_USER = 25
SYNTHETIC_USERS, SYNTHETIC_EVENTS = 8, 300

directory_argument = click.argument("directory", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))


class Request(NamedTuple):
    user: str
    sensed: dict[str, str]


def bundle_in(directory: Path, model: str, precision: str = "int8") -> Path:
    return directory / f"{model}-{precision}"


def compile_byte_code() -> None:
    """As pip does when it installs. A checkout may have none, and every new process would then compile its own."""
    for package in filter(None, map(find_spec, ("runtime", "trainer", "exporter"))):
        compileall.compile_dir(Path(str(package.origin)).parent, quiet=1)


def describe(bundle: Bundle) -> str:
    manifest = bundle.manifest
    return (
        f"{manifest['model']}, {manifest['recipe']} recipe, {manifest['items']:,} items, "
        f"{manifest['provenance']['events']:,} events, {manifest['plan']['kind']} plan. {hardware_name()}, one thread."
    )


@contextmanager
def in_use(folder: Path) -> Iterator[tuple[Recommender, Path]]:
    """A recommender and its scratch profiles. These exist, as on a device in use, so every call looks at them."""
    with tempfile.TemporaryDirectory() as scratch:
        profiles = Path(scratch, "profiles.sqlite")
        with runtime.load(folder, profiles) as recommender:
            recommender.feedback("synthetic user", recommender.bundle.items[0])
            recommender.recommend("synthetic user")  # what a process does only once belongs to start-up
            yield recommender, profiles


def real_requests(folder: Path, rng: random.Random, *, evenly: bool = False) -> tuple[list[Request], list[int]]:
    """Shuffled requests, and the length of each drawn user's history.

    A user is as likely as their share of the events, which favours long histories, unless `evenly`.
    """
    requests, dimensions = [], read_manifest(folder)["context"]["dimensions"]
    clock_labels = {each["name"] for each in dimensions if each.get("rule", {}).get("kind") == "clock"}
    with closing(UsersFile(users_path(folder))) as users:
        counts = users.event_counts()
        drawn = rng.choices(list(counts), [min(count, 1) if evenly else count for count in counts.values()], k=USERS)
        for user in drawn:
            entry = users.read(user, limit=STATE_EVENTS)
            assert entry
            requests += [Request(user, _sensed(entry.events, rng, clock_labels)) for _ in range(REQUESTS_PER_USER)]
    rng.shuffle(requests)
    return requests, [counts[user] for user in drawn]


def synthetic_requests(recommender: Recommender, rng: random.Random) -> list[Request]:
    """For a bundle that has no users. Each of these is given a history over a few of its items."""
    bundle, start, requests = recommender.bundle, datetime.now(UTC) - timedelta(hours=SYNTHETIC_EVENTS), []
    for user in map(str, range(SYNTHETIC_USERS)):
        items = rng.choices(bundle.items, k=SYNTHETIC_EVENTS // 10)
        for hour in range(SYNTHETIC_EVENTS):
            sensed = bundle.context.example(rng, False) | {"time": start + timedelta(hours=hour)}
            recommender.feedback(user, rng.choice(items), sensed)
        requests += [Request(user, bundle.context.example(rng, False)) for _ in range(REQUESTS_PER_USER)]
    rng.shuffle(requests)
    return requests


def _sensed(events: Sequence[Event], rng: random.Random, clock_labels: set[str]) -> dict[str, str]:
    """One event's context. With times, it comes as long after the last event as that one came after its own."""
    place = rng.randrange(len(events))
    event, last, previous = events[place], events[-1], events[max(place - 1, 0)]
    if event.time_s is None or last.time_s is None or previous.time_s is None:
        return dict(event.labels)
    zone = timezone(timedelta(seconds=last.offset_s or 0))
    time = datetime.fromtimestamp(last.time_s + event.time_s - previous.time_s, zone).isoformat()
    return {name: label for name, label in event.labels.items() if name not in clock_labels} | {"time": time}


def synthetic_history(
    bundle: Bundle, requests: Sequence[Request], events: int, items: int, rng: random.Random
) -> list[Event]:
    """Feedback spread evenly over random items, in the requests' contexts."""
    rows, scale = rng.sample(range(len(bundle.items)), min(items, len(bundle.items))), bundle.manifest["scale"]
    return [
        Event(
            bundle.items[rows[number % len(rows)]],
            rng.choice(requests).sensed,
            scale and rng.uniform(scale["low"], scale["high"]),
            scale and Scale.of(scale),
            order=number,
            id=new_id(),
        )
        for number in range(events)
    ]


def store(path: Path, histories: dict[str, list[Event]]) -> None:
    with closing(Profiles(path)) as profiles:
        profiles.merge({user: Profile(events) for user, events in histories.items()})
