"""Several users' requests in one run of a graph. Most of a run's cost is per operation, and they share that."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from runtime.graphs import Feed, Graph, Ranked
from runtime.results import Result
from runtime.serving.people import People

MIN_BATCH, MAX_BATCH, SORTED_TOGETHER = 8, 32, 256
BATCH_SCORES = 2**19  # users × items in one run, which bounds its memory
MAX_K = 100


def recommend_together(people: People, pairs: Sequence[tuple[str, Any]], k: int, new_only: bool) -> list[Result]:
    bundle, persons = people.bundle, [people.get(user) for user, _ in pairs]
    situations = [
        bundle.context.read(sensed, person.places) for (_, sensed), person in zip(pairs, persons, strict=True)
    ]
    seen = [people.seen(user, person) if new_only else None for (user, _), person in zip(pairs, persons, strict=True)]
    asked = list(zip(persons, situations, seen, strict=True))
    answers: dict[int, Ranked] = {}
    size = min(MAX_BATCH, BATCH_SCORES // len(bundle.items))
    if min(len(pairs), size) >= MIN_BATCH and k <= MAX_K and bundle.many:
        requests = (person.ranker.scan_request(now.conditions, k, rows) for person, now, rows in asked)
        answers = _run(bundle.many, {place: each for place, each in enumerate(requests) if each}, size)
    results = []
    for place, (person, now, rows) in enumerate(asked):
        best, scores = answers.get(place) or person.ranker.top(now.conditions, k, None, rows)
        results.append(Result(list(map(bundle.catalogue.named.__getitem__, best)), scores, now.labels, now.ignored))
    return results


def _run(graph: Graph, requests: dict[int, Feed], size: int) -> dict[int, Ranked]:
    """Users with histories of like length share a run, so that little is padding."""
    order = sorted(requests, key=lambda place: requests[place]["own_items"].size)
    answers: dict[int, Ranked] = {}
    for start in range(0, len(order), size):
        batch = order[start : start + size]
        rows, scores = graph.run(_joined(graph, [requests[place] for place in batch]))
        answers.update(zip(batch, zip(rows.tolist(), scores.tolist(), strict=True), strict=True))
    return answers


def _joined(graph: Graph, requests: list[Feed]) -> Feed:
    feed = {name: requests[0][name] for name in ("k", "shortlist")}
    for name, rank in zip(graph.inputs, graph.ranks, strict=True):
        if name not in feed and name != "banned_offsets":
            feed[name] = _padded([request[name] for request in requests], rank, -np.inf if name == "own_offsets" else 0)
    counts = np.array([len(request["banned"]) for request in requests])
    is_real = np.arange(feed["banned"].shape[1]) < counts[:, None]
    return feed | {"banned_offsets": np.where(is_real, np.float32(-np.inf), np.float32(0))}


def _padded(parts: list[NDArray[Any]], rank: int, padding: float) -> NDArray[Any]:
    """Stacked on the first axis, or on a new one. They differ in the length of their first or last axis."""
    shapes = [part.shape for part in parts]
    smallest, largest = min(shapes), max(shapes)
    if smallest == largest and parts[0].size:
        return np.concatenate(parts) if len(largest) == rank else np.array(parts)
    joined = np.zeros((len(parts), *(largest if largest[0] else (1,))), parts[0].dtype)
    if padding:
        joined.fill(padding)
    if smallest[:-1] == largest[:-1]:
        for place, part in enumerate(parts):
            joined[place, ..., : shapes[place][-1]] = part
    else:
        for place, part in enumerate(parts):
            joined[place, : len(part)] = part
    return joined[:, 0] if len(largest) == rank else joined
