"""What this device has changed in the catalogue. It is stored by ID, so it holds under every bundle."""

import json
import os
import sqlite3
import struct
from collections.abc import Iterable
from typing import NamedTuple

from runtime.errors import InputError
from runtime.limits import MAX_CHANGED_ITEMS
from runtime.personal.database import Directory
from runtime.personal.events import as_record

_REVISION_KEY, _ITEM_PREFIX = b"", b"item "
_REVISION = struct.Struct("<q8s")  # how many items, and random bytes that tell this state from every other


class ItemChange(NamedTuple):
    """None leaves a fact as the bundle has it, and an empty value takes it away."""

    item: str
    title: str | None = None
    tags: tuple[str, ...] | None = None
    position: tuple[float, ...] | None = None  # latitude, longitude
    retired: bool | None = None
    order: int = 0  # of two copies, the later counts

    def over(self, earlier: "ItemChange") -> "ItemChange":
        """An earlier retirement ends, and the other facts that this leaves open stay."""
        earlier = earlier._replace(retired=None) if earlier.retired else earlier
        merged = ItemChange._make(old if new is None else new for new, old in zip(self, earlier, strict=True))
        return merged._replace(order=max(self.order, earlier.order + 1))


class ItemChanges:
    """The table, inside a transaction."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._directory = Directory(db, "catalogue")
        self.revision = self._directory.get(_REVISION_KEY) or b""

    def all(self) -> list[ItemChange]:
        return [_read(record) for key, record in self._directory.entries() if key != _REVISION_KEY]

    def apply(self, change: ItemChange) -> None:
        earlier = self._find(change.item)
        self._put(change.over(earlier) if earlier else change, is_new=earlier is None)

    def merge(self, changes: Iterable[ItemChange]) -> None:
        """Take over another copy's changes, where they are the later."""
        for change in changes:
            if (own := self._find(change.item)) is None or own.order < change.order:
                self._put(change, is_new=own is None)

    def _find(self, item: str) -> ItemChange | None:
        record = self._directory.get(_ITEM_PREFIX + item.encode())
        return _read(record) if record else None

    def _put(self, change: ItemChange, *, is_new: bool) -> None:
        count = is_new + (_REVISION.unpack(self.revision)[0] if self.revision else 0)
        if count > MAX_CHANGED_ITEMS:
            raise InputError(f"A device can change at most {MAX_CHANGED_ITEMS:,} items. Use cars-export --items.")
        self.revision = _REVISION.pack(count, os.urandom(8))
        self._directory.put(_ITEM_PREFIX + change.item.encode(), as_record(change))
        self._directory.put(_REVISION_KEY, self.revision)


def _read(record: bytes) -> ItemChange:
    return ItemChange._make(tuple(field) if type(field) is list else field for field in json.loads(record))
