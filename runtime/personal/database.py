"""What the profiles and the users file share: an SQLite file of a known format whose records carry checksums.

SQLite trusts the bytes it reads, so an altered value would otherwise come back as data.
"""

import sqlite3
from binascii import crc32
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from runtime.errors import StorageError

BUSY_TIMEOUT_S = 30
DIRECTORY_COLUMNS = "(key BLOB PRIMARY KEY, following BLOB, value BLOB, checksum INTEGER) WITHOUT ROWID"
_FIRST_KEY = b""
_AFTER_LAST_KEY = b"\xff"
_KEY_PREFIX = b":"  # keeps every key, the empty one too, between the two above
_NO_ROW = (b"", b"", b"")


class DamageError(Exception):
    """The file contradicts itself. `Format.error` adds which file it is."""


# SQLite's message about a damaged schema quotes the schema, which may no longer be text.
FAILURES = (DamageError, sqlite3.Error, OSError, UnicodeDecodeError)


class Format(NamedTuple):
    name: str
    application_id: int
    schemas: dict[int, tuple[str, ...]]  # of every version
    remedy: str

    @property
    def version(self) -> int:
        return max(self.schemas)

    def create(self, db: sqlite3.Connection) -> None:
        """Make whatever the current version has and the database lacks."""
        db.execute(f"PRAGMA application_id = {self.application_id}")
        db.execute(f"PRAGMA user_version = {self.version}")
        present = _schema(db)
        for statement in self.schemas[self.version]:
            if statement not in present:
                db.execute(statement)

    def check(self, db: sqlite3.Connection, path: Path, size: int) -> int:
        """The cheap checks, which give the version. Take `size` in the same transaction, so no writer alters it."""
        if pragma(db, "application_id") != self.application_id:
            raise StorageError(f"{path} is not a cars-edge {self.name}. It was left as it is.")
        if (version := pragma(db, "user_version")) > self.version:
            raise StorageError(
                f"The {self.name} {path} has format version {version}, and this cars-edge reads version "
                f"{self.version}. Upgrade cars-edge."
            )
        if size != (expected := pragma(db, "page_count") * pragma(db, "page_size")):
            raise DamageError(f"it has {size:,} bytes instead of {expected:,}")
        if _schema(db) != set(self.schemas.get(version, ())):
            raise DamageError("its tables are not those of its format")
        return version

    def error(self, path: Path, cause: Exception) -> StorageError:
        code = error_code(cause)
        if code == sqlite3.SQLITE_NOTADB:
            return StorageError(f"{path} is not a cars-edge {self.name}, or is damaged. It was left as it is.")
        if code == sqlite3.SQLITE_BUSY:
            return StorageError(f"Another program has kept the {self.name} {path} locked for {BUSY_TIMEOUT_S} s.")
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            reason = "the disk is full" if code == sqlite3.SQLITE_FULL else "the disk is full or failing"
            return StorageError(f"Cannot use the {self.name} {path}: {reason}. What was stored before is kept.")
        if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN) or isinstance(cause, OSError):
            reason = getattr(cause, "strerror", None) or str(cause)
            return StorageError(
                f"Cannot use the {self.name} {path}: {reason}. Check the permissions of the file and its folder."
            )
        return StorageError(f"The {self.name} {path} is damaged: {cause}. {self.remedy}")


def error_code(error: Exception) -> int:
    """SQLite's primary result code, or 0 for an error that is not SQLite's."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def connect(path: Path, mode: str) -> sqlite3.Connection:
    """Open a file that exists. The caller starts transactions, and keeps threads apart."""
    return sqlite3.connect(
        f"{path.absolute().as_uri()}?mode={mode}",
        uri=True,
        timeout=BUSY_TIMEOUT_S,
        isolation_level=None,
        check_same_thread=False,
    )


def pragma(db: sqlite3.Connection, name: str) -> int:
    return int(db.execute(f"PRAGMA {name}").fetchone()[0])


def _schema(db: sqlite3.Connection) -> set[str]:
    return {sql for (sql,) in db.execute("SELECT sql FROM sqlite_master WHERE name NOT GLOB 'sqlite_stat*'")}


def check_pages(db: sqlite3.Connection) -> None:
    """SQLite's own pass over every page."""
    (verdict,) = db.execute("PRAGMA integrity_check(1)").fetchone()
    if verdict != "ok":
        raise DamageError(verdict.splitlines()[-1])


def checksum(address: bytes, data: bytes) -> int:
    """Covers where the record belongs too, so that a sound record in the wrong place fails."""
    return crc32(data, crc32(address))


def verified(address: bytes, data: object, stored_checksum: object) -> bytes:
    if not isinstance(data, bytes) or checksum(address, data) != stored_checksum:
        raise DamageError("a record does not match its checksum")
    return data


class Directory:
    """A table from keys to values in which each row names the key that follows it.

    A checksum cannot speak for a row that has gone. Here the row before a key proves that the key was never
    stored, so damage cannot turn a known user into an unknown one, nor bring a forgotten one back.
    """

    def __init__(self, db: sqlite3.Connection, table: str) -> None:
        self._db, self._table = db, table
        self._overwriting = f"UPDATE {table} SET value = ?, checksum = ? WHERE key = ? AND following = ? AND value = ?"
        self._last_read = _NO_ROW  # spares `put` the search that `get` has just made

    def fill(self, entries: dict[bytes, bytes]) -> None:
        """Write the first rows of a new table."""
        keys = sorted(entries)
        stored = [_KEY_PREFIX + key for key in keys]
        values = [entries[key] for key in keys]
        self._write(*zip([_FIRST_KEY, *stored], [*stored, _AFTER_LAST_KEY], [b"", *values], strict=True))

    def get(self, key: bytes) -> bytes | None:
        found, _, value = self._last_read = self._at_or_before(_KEY_PREFIX + key)
        return value if found == _KEY_PREFIX + key else None

    def put(self, key: bytes, value: bytes) -> None:
        key = _KEY_PREFIX + key
        if self._last_read[0] != key:
            self._last_read = self._at_or_before(key)
        found, following, found_value = self._last_read
        if found != key:
            self._write((found, key, found_value), (key, following, value))
            self._last_read = (key, following, value)
        elif not self.overwrite(value):
            raise DamageError("a record is missing")

    def overwrite(self, value: bytes) -> bool:
        """Give the key that was last put another value, unless its row has changed since."""
        key, following, earlier = self._last_read
        self._last_read = (key, following, value)
        row = (value, checksum(self._link(key, following), value), key, following, earlier)
        return self._db.execute(self._overwriting, row).rowcount == 1

    def delete(self, key: bytes) -> None:
        key = _KEY_PREFIX + key
        found, following, _ = self._at_or_before(key)
        if found == key:
            query = f"SELECT * FROM {self._table} WHERE key < ? ORDER BY key DESC LIMIT 1"
            previous, link, value = self._verified(self._db.execute(query, (key,)).fetchone())
            if link != key:
                raise DamageError("a record is missing")
            self._db.execute(f"DELETE FROM {self._table} WHERE key = ?", (key,))
            self._write((previous, following, value))

    def entries(self) -> Iterator[tuple[bytes, bytes]]:
        expected = _FIRST_KEY
        for row in self._db.execute(f"SELECT * FROM {self._table} ORDER BY key"):
            key, following, value = self._verified(row)
            if key != expected:
                break
            if key != _FIRST_KEY:
                yield key.removeprefix(_KEY_PREFIX), value
            expected = following
        if expected != _AFTER_LAST_KEY:
            raise DamageError("a record is missing")

    def _at_or_before(self, key: bytes) -> tuple[bytes, bytes, bytes]:
        query = f"SELECT * FROM {self._table} WHERE key <= ? ORDER BY key DESC LIMIT 1"
        found, following, value = self._verified(self._db.execute(query, (key,)).fetchone())
        if not found <= key < following:
            raise DamageError("a record is missing")
        return found, following, value

    def _write(self, *rows: tuple[bytes, bytes, bytes]) -> None:
        self._last_read = _NO_ROW
        for key, following, value in rows:
            row = (key, following, value, checksum(self._link(key, following), value))
            self._db.execute(f"INSERT OR REPLACE INTO {self._table} VALUES (?, ?, ?, ?)", row)

    def _verified(self, row: tuple[object, ...] | None) -> tuple[bytes, bytes, bytes]:
        key, following, value, stored_checksum = row or (None,) * 4
        if not (isinstance(key, bytes) and isinstance(following, bytes)):
            raise DamageError("a record is missing")
        return key, following, verified(self._link(key, following), value, stored_checksum)

    def _link(self, key: bytes, following: bytes) -> bytes:
        return b"%b,%d,%d,%b%b" % (self._table.encode(), len(key), len(following), key, following)
