"""Items that are related to one item, for nobody in particular."""

from functools import partial

import numpy as np

from runtime.bundle.catalogue import TAGS_PER_ITEM
from runtime.bundle.opened import Bundle
from runtime.errors import InputError
from runtime.results import Result
from runtime.serving.details import similar_details
from runtime.serving.device_items import DeviceItems
from runtime.serving.window import Window

SHORTLIST, SHORTLIST_PER_ITEM = 64, 3
MOST_COPIES = TAGS_PER_ITEM + 2  # a candidate may come from each tag, the scan and the followers


def similar_items(bundle: Bundle, items: DeviceItems, item: str, k: int) -> Result:
    if "similar" not in bundle.graphs:
        raise InputError("similar needs a bundle of format version 2. Run cars-export again.")
    added, unknown = Window.empty(bundle, items.added), bundle.unknown
    if (own_row := bundle.catalogue.row[item]) < 0:
        if item not in items.added:
            raise InputError(f"The bundle has no item {item!r}. Add it with set_item.")
        own_row = unknown + 1 + items.added.index(item)
    size = min(max(SHORTLIST, SHORTLIST_PER_ITEM * k), bundle.plan.scan_room - 1)
    request = {"item": np.array([own_row]), "candidates": added.added_rows(unknown), "shortlist": np.array([size])}
    rows, scores = bundle.graphs["similar"].run(request | items.stranger_feed(added))

    enough = min(MOST_COPIES * (k + len(items.retired) + 1), len(scores))
    best = np.flatnonzero((scores >= np.partition(scores, -enough)[-enough]) & (scores > 0))
    found: dict[int, float] = {}
    for place in best[np.lexsort((rows[best], -scores[best]))]:
        if len(found) == k:
            break
        if (row := rows.item(place)) not in (own_row, unknown) and row not in items.retired_rows:
            found.setdefault(row, scores.item(place))
    named = items.named(list(found), items.added)
    return Result(named, list(found.values()), {}, {}, partial(similar_details, items, items.facts(item)[1]))
