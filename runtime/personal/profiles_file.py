"""The profiles as a file: transactions that survive a kill or a power cut, and a cheap look for changes.

It uses SQLite's rollback journal. A write-ahead log would need write access in order to read, would keep
copies of erased rows, and would let a commit pass without touching the file that `version` watches.
"""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from runtime.errors import StorageError
from runtime.files import OWNER_ONLY
from runtime.personal.database import DIRECTORY_COLUMNS, FAILURES, Directory, Format, connect, pragma

FORMAT = Format(
    name="profiles file",
    application_id=int.from_bytes(b"CEpr"),
    version=1,
    tables=(
        f"CREATE TABLE people {DIRECTORY_COLUMNS}",
        f"CREATE TABLE tombstones {DIRECTORY_COLUMNS}",
        "CREATE TABLE events (history INTEGER, number INTEGER, event BLOB, checksum INTEGER,"
        " PRIMARY KEY (history, number)) WITHOUT ROWID",
        "CREATE TABLE items (history INTEGER, item BLOB, PRIMARY KEY (history, item)) WITHOUT ROWID",
    ),
    remedy="It was left as it is. Restore a copy, or move it away to start again.",
)
_SETTINGS = (
    "synchronous = EXTRA",  # FULL does not sync the journal's removal, so a power cut could undo the last commit
    "fullfsync = ON",
    "secure_delete = ON",
    "temp_store = MEMORY",  # VACUUM would otherwise copy everyone's history into the temporary folder
)

# File times advance in ticks, so two writes can share one. Both waits are well over a tick: up to 16 ms
# where times have fractions, and 2 s on FAT.
_FINE_TICK_S = 0.05
_COARSE_TICK_S = 2.5

# Closing any descriptor of a file drops all of the process's locks on it. Making the file is the only use
# of a descriptor that is not SQLite's, and no connection opens while it goes on.
_OPENING = threading.Lock()

_Signature = tuple[int, ...]  # times, inode and size; empty where there is no file


class ProfilesFile:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self._raw_path = os.fsencode(self.path)
        self._lock = threading.RLock()
        self._db: sqlite3.Connection | None = None
        self._checked = False
        self._version = 0
        self._data_version = 0
        self._seen: _Signature = ()
        self._seen_at_s = 0.0
        self._settled: _Signature | None = None  # a signature that the next write is certain to change

    def version(self) -> int:
        """A number that changes whenever the file has. While the file rests, this is one system call."""
        settled = self._settled
        if settled == ():
            if not os.access(self._raw_path, os.F_OK):  # a stat that fails costs an exception
                return self._version
        elif settled is not None:
            try:
                if self._signature() == settled:
                    return self._version
            except OSError as error:
                raise FORMAT.error(self.path, error) from None
        return self._ask_sqlite()

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection | None]:
        """One consistent view of the file, or None where nothing has been written yet."""
        with self._guarded():
            db = self._connection()
            yield db if db is not None and self._begin(db, "BEGIN") else None

    @contextmanager
    def writing(self, *, scrub: bool = False) -> Iterator[sqlite3.Connection]:
        """One transaction, on disk when the block ends. `scrub` then rebuilds the file from its live rows."""
        with self._guarded():
            while (db := self._connection()) is None:
                self._make_empty_file()
            status = self.path.stat()
            if status.st_size == 0 and status.st_mode & 0o077:  # an empty file that someone else made
                self.path.chmod(OWNER_ONLY)
            if not self._begin(db, "BEGIN IMMEDIATE"):
                FORMAT.create(db)
                for table in ("people", "tombstones"):
                    Directory(db, table).fill({})
            yield db
            db.execute("COMMIT")
            self._changed(self._signature())
            if scrub:
                self._scrub(db)

    def close(self) -> None:
        with self._lock:
            if self._db is not None:
                self._db.close()
            self._db, self._checked = None, False
            self._changed(())

    def _ask_sqlite(self) -> int:
        with self._lock:
            asked_at_s = time.monotonic()
            with self.reading() as db:
                if db is not None and (data_version := pragma(db, "data_version")) != self._data_version:
                    self._data_version = data_version
                    self._version += 1
            # Once a tick has passed since this signature appeared, a later write cannot share its time.
            if not self._seen or asked_at_s - self._seen_at_s > _tick_s(self._seen[0]):
                self._settled = self._seen
            return self._version

    def _signature(self) -> _Signature:
        try:
            status = os.stat(self._raw_path)  # noqa: PTH116 - Path.stat adds half as much again
        except FileNotFoundError:
            return ()
        return status.st_mtime_ns, status.st_ctime_ns, status.st_ino, status.st_size

    def _changed(self, signature: _Signature) -> None:
        self._settled = None
        self._version += 1
        self._seen, self._seen_at_s = signature, time.monotonic()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
                if self._db is not None:
                    self._db.rollback()  # ends a read
            except BaseException as error:
                self.close()  # undoes an unfinished write
                if isinstance(error, FAILURES):
                    raise FORMAT.error(self.path, error) from None
                raise

    def _connection(self) -> sqlite3.Connection | None:
        """A file that someone else has touched may be another file altogether, so it is opened afresh."""
        signature = self._signature()
        if signature != self._seen:
            self.close()
            self._changed(signature)
        if signature and self._db is None:
            if not self.path.is_file():
                raise StorageError(f"The profiles must be an ordinary file, and {self.path} is not.")
            with _OPENING:
                self._db = connect(self.path, "rw")  # SQLite settles for reading where it may not write
            for setting in _SETTINGS:
                self._db.execute(f"PRAGMA {setting}")
        return self._db

    def _begin(self, db: sqlite3.Connection, statement: str) -> bool:
        """Start a transaction, and say whether the file holds anything."""
        db.execute(statement)
        if self._checked:
            return True
        pragma(db, "schema_version")  # takes the lock, and rolls back what a killed writer left
        if self.path.stat().st_size == 0:
            return False
        if (
            pragma(db, "application_id") == FORMAT.application_id
            and db.execute("PRAGMA journal_mode").fetchone()[0] == "wal"
        ):
            raise StorageError(
                f"Another program has put the profiles file {self.path} in WAL mode, where changes could be "
                "missed. Run PRAGMA journal_mode = DELETE on it."
            )
        FORMAT.check(db, self.path)
        self._checked = True
        return True

    def _make_empty_file(self) -> None:
        """SQLite would make it readable by all. The journal takes its permissions from this file."""
        target = self.path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        with _OPENING, suppress(FileExistsError):
            target.touch(OWNER_ONLY, exist_ok=False)

    def _scrub(self, db: sqlite3.Connection) -> None:
        """secure_delete zeroes a row where it is now. Copies from when pages were split can remain elsewhere."""
        try:
            db.execute("VACUUM")
        except sqlite3.Error as error:
            raise StorageError(
                f"The records are deleted, but traces may remain in {self.path} until the same request "
                f"succeeds. Rebuilding the file failed: {error}."
            ) from None


def _tick_s(modified_ns: int) -> float:
    return _FINE_TICK_S if modified_ns % 1_000_000_000 else _COARSE_TICK_S
