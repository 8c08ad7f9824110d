"""Reference vectors: made-up requests with this bundle's answers, for any device or client to replay."""

import random
from itertools import accumulate
from typing import Any

from runtime.bundle.opened import Bundle
from runtime.context.reference import reference_cases
from runtime.diagnostics.verify import answer

HISTORY_LENGTHS = (0, 1, 4, 12, 3, 6, 40, 9)
START_S, OFFSET_S = 1_750_000_000, -34_200  # far from UTC, and not by hours
PAUSES_S = (0, 40, 600, 7_200, 86_400)
LEAST_ITEMS = 12
STRANGER = "an item that the bundle lacks"


def reference_vectors(bundle: Bundle) -> dict[str, Any]:
    rng = random.Random(0)
    scale = bundle.manifest["scale"]
    ratings = [None, scale["low"], scale["high"], scale["high"]] if scale else [None, None, None, 0]

    def labels() -> dict[str, str]:
        return bundle.context.read(bundle.context.example(rng, False)).labels

    cases, known = [], bundle.items or [f"{STRANGER} {number}" for number in range(LEAST_ITEMS)]
    for number, length in enumerate(HISTORY_LENGTHS):
        items = [rng.choice(known) for _ in range(length // 2 + 2)]
        items += [STRANGER] * (number == 6)
        times_s = list(accumulate(rng.choices(PAUSES_S, k=length), initial=START_S))
        times_s[-1] += 10**8 * (number == 7)  # after an absence
        case = {
            "history": [
                {"item": rng.choice(items), "conditions": labels(), "rating": rng.choice(ratings)}
                | {"time_s": time_s, "offset_s": OFFSET_S}
                for time_s in times_s[:-1]
            ],
            "context": labels(),
            "time_s": times_s[-1],
            "offset_s": OFFSET_S,
            "position": _near(bundle, items[0]) if number == 2 else None,
            "exclude": items[:1] if number % 2 else [],
            "new_only": number == 4,
            "exact": number == 5,
        }
        cases.append(case | answer(bundle, case))
    return {"context": reference_cases(bundle.manifest["context"]), "rankings": cases}


def _near(bundle: Bundle, item: str) -> list[float] | None:
    if (row := bundle.catalogue.row[item]) < 0:
        return None
    _, position = bundle.catalogue.facts[row]
    return None if position is None else [round(angle, 2) for angle in position]
