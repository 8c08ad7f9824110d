"""What is known about the items apart from the log."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from runtime.bundle.catalogue import DEVICE_TAGS, tag_row, unit_vector
from runtime.text import label_key


class ItemFacts(NamedTuple):
    title: str | None = None
    tags: tuple[str, ...] = ()
    position: tuple[float, float] | None = None  # latitude, longitude
    retired: bool = False  # its events still teach, and no bundle lists it


FactsByItem = dict[str, ItemFacts]


def known_tags(items: list[str], catalogue: FactsByItem) -> list[str]:
    return sorted({label_key(tag) for item in items if item in catalogue for tag in catalogue[item].tags})


def tag_numbers(items: list[str], catalogue: FactsByItem, tags: list[str]) -> list[list[int]]:
    """Each item's places in `tags`. Other tags are left out."""
    number = {tag: place for place, tag in enumerate(tags)}
    unknown = ItemFacts()
    return [
        sorted({number[key] for key in map(label_key, catalogue.get(item, unknown).tags) if key in number})
        for item in items
    ]


def tag_table(items: list[str], catalogue: FactsByItem) -> NDArray[np.int32]:
    """[items + 1, TAGS_PER_ITEM] each item's first tags, as the graphs number them."""
    number = {tag: place for place, tag in enumerate(known_tags(items, catalogue), 1)}
    sets = dict[tuple[str, ...], int]({(): 0})  # many items have the same tags
    chosen = [sets.setdefault(catalogue[item].tags, len(sets)) if item in catalogue else 0 for item in items]
    return np.array([tag_row(tags, number.__getitem__) for tags in sets], np.int32)[[*chosen, 0]]


def tag_rarities(table: NDArray[np.int32], tags: int) -> NDArray[np.float32]:
    """How much sharing each of a catalogue's tags says, then a device's own. The padding says nothing."""
    counts = np.bincount(table.ravel(), minlength=1 + tags + DEVICE_TAGS)
    rarities: NDArray[np.float32] = np.log1p(len(table) / (counts + 1), dtype=np.float32)
    rarities[0] = 0
    return rarities


def unit_positions(items: list[str], catalogue: FactsByItem) -> NDArray[np.float32] | None:
    """[items + 1, 3], with zeros for an item that has no position and in the last row. None if no item has one."""
    placed = {row: at for row, item in enumerate(items) if item in catalogue and (at := catalogue[item].position)}
    if not placed:
        return None
    positions = np.zeros((len(items) + 1, 3), np.float32)
    positions[list(placed)] = list(map(unit_vector, placed.values()))
    return positions
