"""Reference vectors: made-up requests with this bundle's answers, for any device or client to replay."""

import random
from typing import Any

from runtime.bundle.opened import Bundle
from runtime.context.reference import reference_cases
from runtime.diagnostics.verify import answer

HISTORY_LENGTHS = (0, 1, 4, 12, 3, 6)


def reference_vectors(bundle: Bundle) -> dict[str, Any]:
    rng = random.Random(0)
    scale = bundle.manifest["scale"]
    ratings = [None, scale["low"], scale["high"], scale["high"]] if scale else [None, None, None, 0]

    def labels() -> dict[str, str]:
        return bundle.context.read(bundle.context.example(rng, False)).labels

    cases = []
    for number, length in enumerate(HISTORY_LENGTHS):
        items = [bundle.items[rng.randrange(len(bundle.items))] for _ in range(length // 2 + 2)]
        case = {
            "history": [
                {"item": rng.choice(items), "conditions": labels(), "rating": rng.choice(ratings)}
                for _ in range(length)
            ],
            "context": labels(),
            "exclude": items[:1] if number % 2 else [],
            "new_only": number == 4,
            "exact": number == 5,
        }
        cases.append(case | answer(bundle, case))
    return {"context": reference_cases(bundle.manifest["context"]), "rankings": cases}
