"""The full check of a bundle on this device: every checksum, then its reference vectors."""

import json
import math
import os
from hashlib import file_digest
from pathlib import Path
from typing import Any

from runtime.bundle.manifest import damaged
from runtime.bundle.opened import Bundle
from runtime.bundle.paths import find_bundle
from runtime.bundle.plan import TOP
from runtime.context import Place, Situation
from runtime.errors import StorageError
from runtime.graphs import Moment
from runtime.personal.events import Event
from runtime.serving.device_items import DeviceItems
from runtime.serving.ranking import Choice, Ranker

TOLERANCE = 2e-3

Case = dict[str, Any]


def verify(folder: str | os.PathLike[str]) -> list[str]:
    bundle = Bundle(find_bundle(Path(folder)))
    for role, path in bundle.files.items():
        with path.open("rb") as file:
            if file_digest(file, "sha256").hexdigest() != bundle.manifest["files"][role]["sha256"]:
                raise damaged(bundle.folder, f"{path.name} does not match its checksum")
    vectors = json.loads(bundle.files["reference"].read_bytes())
    for kind, agrees in (("context", _same_conditions), ("rankings", _same_ranking)):
        for number, case in enumerate(vectors[kind]):
            if not agrees(bundle, case):
                raise StorageError(
                    f"The bundle {bundle.folder} is whole, but this device gives another answer than the exporter's "
                    f"on case {number} of its {kind} vectors."
                )
    return [
        f"All {len(bundle.files)} files match their checksums.",
        f"All {len(vectors['context'])} context vectors and {len(vectors['rankings'])} ranking vectors "
        "give the right answer.",
    ]


def answer(bundle: Bundle, case: Case) -> Case:
    """A ranking case's results. Its history counts as feedback."""
    ranker, moment = _asked(bundle, case)
    choice = Choice(ranker.rows(case["exclude"]), case["new_only"], exact=case["exact"])
    rows, scores = ranker.top(moment, TOP, choice)
    items = [item for item, _ in ranker.named(rows)]
    return {
        "items": items,
        "scores": [round(score, 4) for score in scores],
        "ratings": [round(rating, 4) for rating in _ratings(ranker, moment, items)],
    }


def _asked(bundle: Bundle, case: Case) -> tuple[Ranker, Moment]:
    """Version 1's cases have no times and no position."""
    events = [
        Event(each["item"], each["conditions"], each["rating"], None, each.get("time_s"), each.get("offset_s"))
        for each in case["history"]
    ]
    ranker, conditions = Ranker.of(bundle, events, DeviceItems(bundle)), bundle.context.encode(case["context"])
    return ranker, ranker.moment(Situation(conditions, {}, {}, {}, *map(case.get, ("position", "time_s", "offset_s"))))


def _ratings(ranker: Ranker, moment: Moment, items: list[str]) -> list[float]:
    rows = [ranker.bundle.catalogue.row[item] for item in items]
    return ranker.ratings(moment.conditions, rows) if ranker.bundle.manifest["scale"] else []


def _same_conditions(bundle: Bundle, case: Case) -> bool:
    situation = bundle.context.read(case["sensed"], [Place(**place) for place in case["places"]], now_s=case["now_s"])
    return (situation.conditions, sorted(situation.ignored)) == (case["conditions"], sorted(case["ignored"]))


def _same_ranking(bundle: Bundle, case: Case) -> bool:
    """Items may swap where their scores tie, so the list is compared by score, and the listed items one by one."""
    ranker, moment = _asked(bundle, case)
    rows = ranker.rows(case["items"])
    got = answer(bundle, case)["scores"] + (ranker.scores(moment, rows) if rows else [])
    got += _ratings(ranker, moment, case["items"])
    wanted = case["scores"] * 2 + case["ratings"]
    return len(got) == len(wanted) and all(
        math.isclose(a, b, rel_tol=1e-4, abs_tol=TOLERANCE) for a, b in zip(got, wanted, strict=True)
    )
