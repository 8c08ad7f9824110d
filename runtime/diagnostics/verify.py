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
from runtime.context import Place
from runtime.errors import StorageError
from runtime.personal.events import Event
from runtime.serving.ranking import TOP, Ranker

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
    ranker, conditions = _ranker(bundle, case), bundle.context.encode(case["context"])
    seen = ranker.met if case["new_only"] else None
    rows, scores = ranker.top(conditions, TOP, bundle.catalogue.rows(case["exclude"]), seen, exact=case["exact"])
    ratings = ranker.ratings(conditions, rows) if bundle.manifest["scale"] else []
    return {
        "items": [bundle.items[row] for row in rows],
        "scores": [round(score, 4) for score in scores],
        "ratings": [round(rating, 4) for rating in ratings],
    }


def _ranker(bundle: Bundle, case: Case) -> Ranker:
    return Ranker.of(bundle, [Event(event["item"], event["conditions"], event["rating"]) for event in case["history"]])


def _same_conditions(bundle: Bundle, case: Case) -> bool:
    situation = bundle.context.read(case["sensed"], [Place(**place) for place in case["places"]], now_s=case["now_s"])
    return (situation.conditions, sorted(situation.ignored)) == (case["conditions"], sorted(case["ignored"]))


def _same_ranking(bundle: Bundle, case: Case) -> bool:
    """Items may swap where their scores tie, so the list is compared by score, and the listed items one by one."""
    ranker, conditions = _ranker(bundle, case), bundle.context.encode(case["context"])
    rows = bundle.catalogue.rows(case["items"])
    got = answer(bundle, case)["scores"] + [ranker.score(conditions, row) for row in rows]
    got += ranker.ratings(conditions, rows) if case["ratings"] else []
    wanted = case["scores"] * 2 + case["ratings"]
    return len(got) == len(wanted) and all(
        math.isclose(a, b, rel_tol=1e-4, abs_tol=TOLERANCE) for a, b in zip(got, wanted, strict=True)
    )
