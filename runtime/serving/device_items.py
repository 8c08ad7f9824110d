"""A bundle's catalogue with this device's changes to it."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from runtime.bundle.catalogue import DEVICE_TAGS, TAGS_PER_ITEM, Mask, are_within, tag_row, unit_vector
from runtime.bundle.opened import Bundle
from runtime.context.places import Position
from runtime.graphs import Feed
from runtime.personal.item_changes import ItemChange
from runtime.results import Named
from runtime.serving.window import Window
from runtime.text import label_key

USUAL_STRANGERS = 64


class DeviceItems:
    """Its masks run over the bundle's rows and then the `added` items. It never changes once made."""

    def __init__(self, bundle: Bundle, changes: Sequence[ItemChange] = (), retired_rows: Sequence[int] = ()) -> None:
        self._catalogue, self._rows = bundle.catalogue, bundle.unknown
        place_of = {change.item: bundle.catalogue.row[change.item] for change in changes}
        self.added = tuple(sorted(each.item for each in changes if place_of[each.item] < 0 and not each.retired))
        self.retired_strangers = frozenset(each.item for each in changes if place_of[each.item] < 0 and each.retired)
        self._titles = {change.item: change.title or None for change in changes if change.title is not None}
        place_of |= {item: place for place, item in enumerate(self.added, self._rows)}
        placed = {place_of[change.item]: change for change in changes if place_of[change.item] >= 0}

        retired = {row for row in retired_rows if row not in placed or placed[row].retired is None}
        retired |= {row for row, change in placed.items() if change.retired}
        self.retired = np.array(sorted(retired), np.int64)
        self.retired_rows = frozenset(retired)

        self._retagged = np.array([place for place, change in placed.items() if change.tags is not None], np.int64)
        self._tagged = defaultdict[str, list[int]](list)
        for place, change in placed.items():
            for tag in change.tags or ():
                self._tagged[label_key(tag)].append(place)

        positions = {place: change.position for place, change in placed.items() if change.position is not None}
        self._moved = np.array(list(positions), np.int64)
        self.moved_rows = {place for place in positions if place < self._rows}  # their scores still go by the old place
        vectors = [unit_vector((at[0], at[1])) if at else (np.nan,) * 3 for at in positions.values()]
        self._positions = np.array(vectors).reshape(-1, 3).T
        self.has_positions = self._catalogue.positions is not None or any(positions.values())

        self._changes = {change.item: change for change in changes}
        self._added_tags, self._added_positions = self._graph_facts([self._changes[item] for item in self.added])
        self._no_facts = _stranger_feed(USUAL_STRANGERS)

    def named(self, rows: list[int], strangers: tuple[str, ...]) -> Named:
        """Each row's ID and title."""
        named, unknown = self._catalogue.named, self._rows
        if not strangers and not self._titles:
            return list(map(named.__getitem__, rows))
        in_bundle = [named[row] if row < unknown else (strangers[row - unknown - 1], None) for row in rows]
        return [(item, self._titles.get(item, title)) for item, title in in_bundle]

    def facts(self, item: str) -> tuple[tuple[str, ...], Position | None]:
        """The item's tags and position."""
        tags, position = self._catalogue.facts[row] if (row := self._catalogue.row[item]) >= 0 else ((), None)
        if change := self._changes.get(item):
            tags = tags if change.tags is None else change.tags
            if change.position is not None:
                position = (change.position[0], change.position[1]) if change.position else None
        return tags, position

    def stranger_feed(self, history: Window) -> Feed:
        """The graphs' inputs about the items that the bundle lacks."""
        if not self.added and len(history.strangers) < len(self._no_facts["stranger_tags"]):
            return self._no_facts
        feed, places = _stranger_feed(len(history.strangers)), history.added_rows(0)
        feed["stranger_tags"][places], feed["stranger_positions"][places] = self._added_tags, self._added_positions
        return feed

    def tagged(self, tag: str) -> Mask | None:
        """None if no item has the tag."""
        in_bundle = self._catalogue.tagged[tag]
        if not self.added and not len(self._retagged):
            return in_bundle
        mask = self._widened(in_bundle)
        mask[self._retagged] = False
        mask[self._tagged.get(label_key(tag), [])] = True
        return mask if mask.any() else None

    def near(self, position: Position, within_m: float) -> Mask:
        positions = self._catalogue.positions
        mask = self._widened(None if positions is None else are_within(positions, position, within_m))
        mask[self._moved] = are_within(self._positions, position, within_m)
        return mask

    def _graph_facts(self, added: list[ItemChange]) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
        """Of more new tags than the graphs can number, those that most items share are kept."""
        mentions = Counter(key for change in added for key in set(map(label_key, change.tags or ())))
        number = {key: self._catalogue.tag_number(key) for key in mentions}
        new_keys = [key for key in mentions if not number[key]]
        own_keys = sorted(new_keys, key=lambda key: (-mentions[key], key))[:DEVICE_TAGS]
        number |= {key: place for place, key in enumerate(own_keys, len(self._catalogue.tag_keys) + 1)}
        tags = [tag_row(change.tags or (), number.__getitem__) for change in added]
        vectors = [unit_vector((at[0], at[1])) if (at := change.position) else (0, 0, 0) for change in added]
        return np.array(tags, np.int32).reshape(-1, TAGS_PER_ITEM), np.array(vectors, np.float32).reshape(-1, 3)

    def _widened(self, over_rows: Mask | None) -> Mask:
        mask = np.zeros(self._rows + len(self.added), bool)
        if over_rows is not None:
            mask[: self._rows] = over_rows
        return mask


def _stranger_feed(count: int) -> Feed:
    return {
        "stranger_tags": np.zeros((count + 1, TAGS_PER_ITEM), np.int32),
        "stranger_positions": np.zeros((count + 1, 3), np.float32),
    }
