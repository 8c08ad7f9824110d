"""Which items a request allows."""

from functools import reduce

import numpy as np

from runtime.arguments import as_ids, as_number
from runtime.bundle.catalogue import Mask
from runtime.context import Situation
from runtime.context.places import POSITION
from runtime.errors import InputError
from runtime.limits import MAX_TAGS_PER_REQUEST
from runtime.serving.ranking import Ranker


def allowed_items(
    ranker: Ranker, situation: Situation, only: object, tags: object, any_tags: object, within_m: object
) -> Mask:
    """A filter that nothing can meet says why in `situation.ignored`."""
    items, masks = ranker.items, list[Mask | None]()
    if only is None:
        allowed = np.ones(ranker.row_count, bool)
    else:
        allowed, named = np.zeros(ranker.row_count, bool), as_ids(only, "only")
        allowed[rows := ranker.rows(named)] = True
        if len(rows) < len(named):
            unknown = next(item for item in named if ranker.row(item) < 0)
            situation.ignored["only"] = f"names {len(named) - len(rows):,} unknown, such as {unknown!r}"
    if within_m is not None:
        distance_m = as_number(within_m, "within_m", 0)
        if not items.has_positions:
            raise InputError("within_m needs the items' coordinates. Give them with cars-export --items or set_item.")
        masks.append(situation.position and items.near(situation.position, distance_m))
        if not situation.position:
            situation.ignored.setdefault(POSITION, "missing, so no item is known to be within_m")
    for tag in () if tags is None else as_ids(tags, "tags", MAX_TAGS_PER_REQUEST):
        masks.append(items.tagged(tag))
        if masks[-1] is None:
            situation.ignored["tags"] = f"no item has the tag {tag!r}"
    if wanted := [] if any_tags is None else as_ids(any_tags, "any_tags", MAX_TAGS_PER_REQUEST):
        tagged = {tag: mask for tag in wanted if (mask := items.tagged(tag)) is not None}
        masks.append(reduce(np.logical_or, tagged.values()) if tagged else None)
        if lacking := [tag for tag in wanted if tag not in tagged]:
            situation.ignored["any_tags"] = f"no item has the tag {lacking[0]!r}"
    for mask in masks:
        passes, rows_end = np.zeros_like(allowed), ranker.bundle.unknown  # other strangers have no tags or position
        if mask is not None:
            passes[:rows_end], passes[ranker.history.added_rows(rows_end)] = mask[:rows_end], mask[rows_end:]
        allowed &= passes
    return allowed
