"""Who was forgotten, and when. Each is filed under a salted hash, so the file cannot list their IDs."""

import os
import sqlite3

from runtime.personal.database import Directory

_SALTS_KEY = b""
_SALT_BYTES = 16


class Tombstones:
    """A tombstone is an order: the user's events up to it are erased, and stay so."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._directory = Directory(db, "tombstones")
        salts = self._directory.get(_SALTS_KEY) or b""
        self._salts = [salts[start : start + _SALT_BYTES] for start in range(0, len(salts), _SALT_BYTES)]

    def order(self, user: str) -> int | None:
        found = (self._directory.get(_digest(salt, user)) for salt in self._salts)
        return max(map(int, filter(None, found)), default=None)

    def add(self, user: str, order: int) -> None:
        if not self._salts:
            self._add_salts([os.urandom(_SALT_BYTES)])
        self._raise(_digest(self._salts[0], user), order)

    def add_all(self, other: "Tombstones") -> None:
        """A hash cannot be salted anew, so the other file's salts come along."""
        self._add_salts(other._salts)
        for digest, order in other.entries():
            self._raise(digest, int(order))

    def entries(self) -> list[tuple[bytes, bytes]]:
        return [entry for entry in self._directory.entries() if entry[0] != _SALTS_KEY]

    def _raise(self, digest: bytes, order: int) -> None:
        self._directory.put(digest, b"%d" % max(order, int(self._directory.get(digest) or order)))

    def _add_salts(self, salts: list[bytes]) -> None:
        self._salts = list(dict.fromkeys([*self._salts, *salts]))
        self._directory.put(_SALTS_KEY, b"".join(self._salts))


def _digest(salt: bytes, user: str) -> bytes:
    from hashlib import sha256

    return sha256(salt + user.encode()).digest()
