"""One user's records in the profiles file, inside a transaction."""

import json
import os
import sqlite3
from binascii import crc32
from collections.abc import Iterable
from typing import Any

from runtime.context import Place
from runtime.personal.database import DamageError, Directory, checksum, verified
from runtime.personal.old_events import Event

_SALT_KEY = b""
_SALT_BYTES = 16


def random_id() -> int:
    """Positive and under 2**63."""
    return int.from_bytes(os.urandom(8)) >> 1 or 1


def stored_users(db: sqlite3.Connection) -> list[str]:
    return [key.decode() for key, _ in Directory(db, "people").entries()]


class Person:
    """Events are numbered from 0 under a random history ID, which changes whenever they are not just added to."""

    def __init__(self, db: sqlite3.Connection, user: str) -> None:
        self._db, self._key = db, user.encode()
        self._people = Directory(db, "people")
        stored = self._people.get(self._key)
        history, event_count, items_checksum, places = json.loads(stored or b"[0,0,0,[]]")
        self.history: int = history
        self.event_count: int = event_count
        self._items_checksum: int = items_checksum
        self.places = tuple(Place(*place) for place in places)

    def events(self, start: int = 0) -> list[Event]:
        rows = self._db.execute(
            "SELECT event, checksum FROM events WHERE history = ? AND number >= ? ORDER BY number",
            (self.history, start),
        )
        records = [verified(self._address(number), *row) for number, row in enumerate(rows, start)]
        if start + len(records) != self.event_count:
            raise DamageError("an event is missing")
        return list(map(Event._make, json.loads(b"[%b]" % b",".join(records))))

    def items(self) -> list[str]:
        rows = self._db.execute("SELECT CAST(item AS BLOB) FROM items WHERE history = ?", (self.history,))
        items = [item or b"" for (item,) in rows]
        if sum(map(_item_checksum, items)) != self._items_checksum:
            raise DamageError("a user's items do not match their checksum")
        return [item.decode() for item in items]

    def append(self, events: Iterable[Event]) -> None:
        self.history = self.history or random_id()
        for event in events:
            record, item = _encode(event._replace(conditions=dict(event.conditions))), event.item.encode()
            self._db.execute(
                "INSERT INTO events VALUES (?, ?, ?, ?)",
                (self.history, self.event_count, record, checksum(self._address(self.event_count), record)),
            )
            self.event_count += 1
            if self._db.execute("INSERT OR IGNORE INTO items VALUES (?, ?)", (self.history, item)).rowcount:
                self._items_checksum += _item_checksum(item)

    def clear_events(self) -> None:
        for table in ("events", "items"):
            self._db.execute(f"DELETE FROM {table} WHERE history = ?", (self.history,))
        self.history = self.event_count = self._items_checksum = 0

    def save(self) -> None:
        if self.event_count or self.places:
            self._people.put(self._key, _encode([self.history, self.event_count, self._items_checksum, self.places]))
        else:
            self._people.delete(self._key)

    def _address(self, number: int) -> bytes:
        return b"%d,%d," % (self.history, number)


class Tombstones:
    """Who was forgotten, and when. Each is filed under a salted hash, so the file cannot list their IDs."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._directory = Directory(db, "tombstones")
        self._salt = self._directory.get(_SALT_KEY)

    def time_s(self, user: str) -> float | None:
        stored = self._salt and self._directory.get(_digest(self._salt, user))
        return float(stored) if stored else None

    def add(self, user: str, time_s: float) -> None:
        if self._salt is None:
            self._salt = os.urandom(_SALT_BYTES)
            self._directory.put(_SALT_KEY, self._salt)
        self._directory.put(_digest(self._salt, user), _encode(max(time_s, self.time_s(user) or 0.0)))

    def count(self) -> int:
        return sum(key != _SALT_KEY for key, _ in self._directory.entries())


def _digest(salt: bytes, user: str) -> bytes:
    from hashlib import sha256

    return sha256(salt + user.encode()).digest()


def _item_checksum(item: bytes) -> int:
    return crc32(item) + 1  # the empty ID counts too


def _encode(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()
