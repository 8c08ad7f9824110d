"""Which items a request allows."""

import numpy as np

from runtime.arguments import as_ids, as_number
from runtime.bundle.catalogue import Catalogue, Mask
from runtime.context import Situation
from runtime.context.places import POSITION
from runtime.errors import InputError
from runtime.limits import MAX_TAGS_PER_REQUEST


def allowed_items(
    catalogue: Catalogue, situation: Situation, only: object, tags: object, within_m: object
) -> Mask | None:
    """A fresh mask, or None for every item. A filter that nothing can meet says why in `situation.ignored`."""
    masks: list[Mask | None] = []
    if only is not None:
        masks.append(listed := np.zeros(len(catalogue.ids), bool))
        listed[catalogue.rows(as_ids(only, "only"))] = True
    if within_m is not None:
        distance_m = as_number(within_m, "within_m", 0)
        if catalogue.positions is None:
            raise InputError("within_m needs the items' coordinates. Give them with cars-export --items.")
        masks.append(situation.position and catalogue.near(situation.position, distance_m))
        if not situation.position:
            situation.ignored.setdefault(POSITION, "missing, so no item is known to be within_m")
    for tag in () if tags is None else as_ids(tags, "tags", MAX_TAGS_PER_REQUEST):
        masks.append(catalogue.tagged[tag])
        if masks[-1] is None:
            situation.ignored["tags"] = f"no item has the tag {tag!r}"
    allowed = None
    for mask in masks:
        if mask is None:
            return np.zeros(len(catalogue.ids), bool)
        allowed = mask.copy() if allowed is None else allowed & mask
    return allowed
