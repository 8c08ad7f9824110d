"""The profiles as a file: transactions that survive a kill or a power cut, and a cheap look for changes.

It uses SQLite's rollback journal. A write-ahead log would need write access in order to read, would keep
copies of erased rows, and would let a commit pass without touching the file that `version` watches.
"""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from runtime.errors import StorageError
from runtime.personal.database import FAILURES, pragma
from runtime.personal.events import Scale
from runtime.personal.profiles_format import FORMAT
from runtime.personal.profiles_opening import Opened, open_for_reading, open_for_writing

# File times advance in ticks, so two writes can share one. Both waits are well over a tick: up to 16 ms
# where times have fractions, and 2 s on FAT.
_FINE_TICK_S = 0.05
_COARSE_TICK_S = 2.5
_BACKDATED_NS = 100_000_000

_Signature = tuple[int, ...]  # modification time, change time, inode and size; empty where there is no file


class ProfilesFile:
    def __init__(self, path: Path, scale: Scale | None = None) -> None:
        self.path = path.absolute()
        self.scale = scale  # of version 1's ratings
        self.lock = threading.RLock()
        self.known_version = 0  # one more after each write of its own, and more than that after anyone else's
        self._raw_path = os.fsencode(self.path)
        self._opened: Opened | None = None
        self._data_version = 0
        self._seen: _Signature = ()
        self._seen_at_s = 0.0
        self._settled: _Signature | None = None  # a signature that the next write is certain to change

    def version(self) -> int:
        """A number that changes whenever the file has. While the file rests, this is one system call."""
        settled = self._settled
        if settled == ():
            if not os.access(self._raw_path, os.F_OK):  # a stat that fails costs an exception
                return self.known_version
        elif settled is not None:
            try:
                if self._signature() == settled:
                    return self.known_version
            except OSError as error:
                raise FORMAT.error(self.path, error) from None
        with self.lock:
            try:
                if self._opened and self._opened.is_stand_in:
                    self.close()  # only a new one shows what has changed
                self._ask_sqlite(self._connection(to_write=False))
            except BaseException as error:
                self._fail(error)
            return self.known_version

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One consistent view of the file."""
        with self.lock:
            try:
                db = self._connection(to_write=False)
                db.execute("BEGIN")
                yield db
                db.rollback()
            except BaseException as error:
                self._fail(error)

    @contextmanager
    def writing(self, *, scrub: bool = False) -> Iterator[sqlite3.Connection]:
        """One transaction, on disk when the block ends. `scrub` then rebuilds the file from its live rows."""
        with self.lock:
            try:
                db = self._connection(to_write=True)
                db.execute("BEGIN IMMEDIATE")
                yield db
                db.execute("COMMIT")
                if scrub:
                    self._scrub(db)
                self._after_own_write(db)
            except BaseException as error:
                self._fail(error)

    def write_in_one_statement(self, write: Callable[[sqlite3.Connection], bool]) -> bool:
        """Like `writing`, with less to do. `write` says whether it changed anything. The caller holds the lock."""
        try:
            if has_written := write(db := self._connection(to_write=True)):
                self._after_own_write(db)
        except BaseException as error:
            self._fail(error)
        return has_written

    def close(self) -> None:
        with self.lock:
            if self._opened:
                self._opened.db.close()
            self._opened = None
            self._changed(self._seen)

    def _connection(self, *, to_write: bool) -> sqlite3.Connection:
        """A file that someone else has touched may be another file altogether, so it is opened afresh."""
        signature = self._signature()
        if self._opened is None or signature != self._seen or (to_write and self._opened.is_stand_in):
            self.close()
            self._opened = (open_for_writing if to_write else open_for_reading)(self.path, self.scale)
            self._data_version = pragma(self._opened.db, "data_version")
            self._changed(signature or (self._signature() if to_write else ()))
        return self._opened.db

    def _after_own_write(self, db: sqlite3.Connection) -> None:
        """Backdating the file gives it a time that no later write can share, so there is no tick to wait for."""
        modified_ns, changed_ns, inode, _ = self._seen
        try:
            if modified_ns % 1_000_000 or changed_ns % 1_000_000:  # coarser times could repeat an earlier signature
                backdated_ns = time.time_ns() - _BACKDATED_NS
                os.utime(self._raw_path, ns=(backdated_ns, backdated_ns))
        except OSError:
            pass  # only the file's owner may, and others wait for the tick
        try:
            self._changed(self._signature())
            if self._seen and self._seen[2] == inode:
                self._ask_sqlite(db)
                return
        except FAILURES:
            pass  # the write has succeeded, and the next read reports this
        self.close()

    def _ask_sqlite(self, db: sqlite3.Connection) -> None:
        """Once a tick has passed since the file's time, or since it was first seen, a later write cannot share it."""
        is_past = True
        if self._seen:
            tick_s = _FINE_TICK_S if self._seen[0] % 1_000_000_000 else _COARSE_TICK_S
            is_past = time.time() - self._seen[0] / 1e9 > tick_s or time.monotonic() - self._seen_at_s > tick_s
        if (data_version := pragma(db, "data_version")) != self._data_version:
            self._data_version = data_version
            self.known_version += 1
        if is_past:
            self._settled = self._seen

    def _signature(self) -> _Signature:
        try:
            status = os.stat(self._raw_path)  # noqa: PTH116 - Path.stat adds half as much again
        except FileNotFoundError:
            return ()
        return status.st_mtime_ns, status.st_ctime_ns, status.st_ino, status.st_size

    def _changed(self, signature: _Signature) -> None:
        self._settled = None
        self.known_version += 1
        if signature != self._seen:
            self._seen_at_s = time.monotonic()
        self._seen = signature

    def _fail(self, error: BaseException) -> NoReturn:
        self.close()  # undoes an unfinished write
        if isinstance(error, FAILURES):
            raise FORMAT.error(self.path, error) from None
        raise error

    def _scrub(self, db: sqlite3.Connection) -> None:
        """secure_delete zeroes a row where it is now. Copies from when pages were split can remain elsewhere."""
        try:
            db.execute("VACUUM")
        except sqlite3.Error as error:
            raise StorageError(
                f"The records are deleted, but traces may remain in {self.path} until the same request "
                f"succeeds. Rebuilding the file failed: {error}."
            ) from None
