"""The training users' events and precomputed rows: written once by the exporter, read-only on the device.

Each user has a run of numbered blocks: their distinct items, their row, then their events as packed arrays.
Reading the latest events of a long history touches only its last blocks.
"""

import json
import os
import sqlite3
import struct
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import islice, repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from runtime.errors import StorageError
from runtime.files import replacing
from runtime.personal.database import (
    DIRECTORY_COLUMNS,
    FAILURES,
    DamageError,
    Directory,
    Format,
    check_pages,
    checksum,
    connect,
    verified,
)
from runtime.personal.old_events import Event

FORMAT = Format(
    name="users file",
    application_id=int.from_bytes(b"CEus"),
    version=1,
    tables=(
        f"CREATE TABLE users {DIRECTORY_COLUMNS}",
        "CREATE TABLE blocks (number INTEGER PRIMARY KEY, data BLOB, checksum INTEGER)",
    ),
    remedy="Copy it again, or run cars-export.",
)
EVENTS_PER_BLOCK = 1_024
_ENTRY = struct.Struct("<QQ")  # the user's first block and number of events
_BLOCKS_BEFORE_EVENTS = 2

_Packed = tuple[str, int, list[bytes]]  # a user, their number of events and their blocks


class UserEntry(NamedTuple):
    events: list[Event]  # oldest first; events of one situation share their conditions
    items: list[str]  # every distinct item, however old
    row: NDArray[np.float32] | None


class UsersFile:
    """Safe to share between threads. It keeps reading the file it opened, even once a new one replaces it."""

    def __init__(self, path: str | os.PathLike[str], copy: Path | None = None) -> None:
        """A `copy` is read in place of `path`, which messages still name."""
        self.path = Path(path)
        self._lock = threading.Lock()
        if not self.path.is_file():
            raise StorageError(f"There is no users file at {self.path}.")
        with self._guarded():
            self._db = connect(copy or self.path, "ro")
            try:
                self._db.execute("BEGIN")  # never ended: nobody writes this file, and it spares each read a lock
                FORMAT.check(self._db, self.path, copy)
                (self._header,) = self._blocks(b"", 0, 1)
            except BaseException:
                self._db.close()
                raise
        self._users = Directory(self._db, "users")
        self._header_checksum = checksum(b"", self._header)
        header = json.loads(self._header)
        self.stamp: str = header["stamp"]
        self._conditions = [None, *((name, label) for name, labels in header["dimensions"] for label in labels)]
        self._event_type = _event_type(header["dimensions"])

    def names(self, limit: int | None = None) -> list[str]:
        with self._guarded():
            return [key.decode() for key, _ in islice(self._users.entries(), limit)]

    def event_counts(self) -> dict[str, int]:
        with self._guarded():
            return {key.decode(): _ENTRY.unpack(entry)[1] for key, entry in self._users.entries()}

    def read(self, user: str, *, limit: int) -> UserEntry | None:
        """The user's latest `limit` events, or None for a user that training never saw."""
        packed = self._packed(user, limit)
        if packed is None:
            return None
        items_json, row, *blocks = packed[2]
        items = json.loads(items_json)
        events = np.frombuffer(b"".join(blocks), self._event_type)
        events = events[max(len(events) - limit, 0) :]
        return UserEntry(self._unpack(events, items), items, np.frombuffer(row, "<f4") if row else None)

    def extract(self, path: Path, users: Iterable[str]) -> None:
        """Write a users file that holds only those of `users` who are in this one."""
        _write(path, self._header, filter(None, map(self._packed, dict.fromkeys(users))))

    def check(self) -> tuple[int, int]:
        """Verify every page and record. Returns the numbers of users and events."""
        with self._guarded():
            check_pages(self._db)
        counts = self.event_counts()
        for user in counts:
            self._packed(user)
        return len(counts), sum(counts.values())

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def _packed(self, user: str, limit: int | None = None) -> _Packed | None:
        with self._guarded():
            entry = self._users.get(user.encode())
            if entry is None:
                return None
            first, count = _ENTRY.unpack(entry)
            events = first + _BLOCKS_BEFORE_EVENTS
            skipped = 0 if limit is None else max(count - limit, 0) // EVENTS_PER_BLOCK
            end = events + len(range(0, count, EVENTS_PER_BLOCK))
            owner = _owner(self._header_checksum, user)
            return user, count, self._blocks(owner, first, events) + self._blocks(owner, events + skipped, end)

    def _blocks(self, owner: bytes, start: int, end: int) -> list[bytes]:
        rows = self._db.execute("SELECT data, checksum FROM blocks WHERE number >= ? AND number < ?", (start, end))
        blocks = [verified(b"%b%d," % (owner, number), *row) for number, row in enumerate(rows, start)]
        if len(blocks) != end - start:
            raise DamageError("a record is missing")
        return blocks

    def _unpack(self, events: NDArray[np.void], items: list[str]) -> list[Event]:
        situations = list(map(tuple, events["conditions"].tolist()))
        pair = self._conditions.__getitem__
        labels = {situation: dict(filter(None, map(pair, situation))) for situation in set(situations)}
        fields = zip(
            map(items.__getitem__, events["item"].tolist()),
            map(labels.__getitem__, situations),
            _none_for_nan(events["rating"]),
            events["uses"].tolist(),
            _none_for_nan(events["time_s"]),
            events["id"].tolist(),
            strict=True,
        )
        return list(map(tuple.__new__, repeat(Event), fields))  # Event._make would add a Python call per event

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except sqlite3.ProgrammingError:
                raise StorageError(f"The users file {self.path} has been closed.") from None
            except FAILURES as error:
                raise FORMAT.error(self.path, error) from None


def write_users_file(
    path: str | os.PathLike[str],
    *,
    stamp: str,
    users: Sequence[str],
    items: Sequence[str],
    context: Mapping[str, Any],
    user: NDArray[np.int32],  # [events], like the six that follow
    item: NDArray[np.int32],
    conditions: NDArray[np.int32],  # [events, dimensions]
    rating: NDArray[np.float32],
    uses: NDArray[np.float32],
    time_s: NDArray[np.float64],
    event_id: NDArray[np.int64],
    rows: NDArray[np.float32] | None,  # [users, width]
) -> None:
    """Events without a time come first, in the log's order; the others follow by time."""
    dimensions = [(dimension["name"], dimension["labels"]) for dimension in context["dimensions"]]
    order = np.lexsort((np.where(np.isnan(time_s), -np.inf, time_s), user))
    user = user[order]
    pairs, pair_of_event = np.unique(user.astype(np.int64) * len(items) + item[order], return_inverse=True)
    first_event = np.searchsorted(user, np.arange(len(users) + 1))
    first_pair = np.searchsorted(pairs, np.arange(len(users) + 1) * len(items))
    distinct = np.array([json.dumps(name, ensure_ascii=False) for name in items], object)[pairs % max(len(items), 1)]

    events = np.empty(len(order), _event_type(dimensions))
    events["item"] = pair_of_event - first_pair[user]  # a position among the user's own items
    events["rating"], events["uses"], events["time_s"] = rating[order], uses[order], time_s[order]
    events["id"], events["conditions"] = event_id[order], conditions[order]

    def packed(number: int) -> _Packed:
        own = events[first_event[number] : first_event[number + 1]]
        blocks = [
            f"[{','.join(distinct[first_pair[number] : first_pair[number + 1]].tolist())}]".encode(),
            b"" if rows is None else rows[number].astype("<f4").tobytes(),
            *(own[start : start + EVENTS_PER_BLOCK].tobytes() for start in range(0, len(own), EVENTS_PER_BLOCK)),
        ]
        return users[number], len(own), blocks

    _write(Path(path), json.dumps({"stamp": stamp, "dimensions": dimensions}).encode(), map(packed, range(len(users))))


def _write(path: Path, header: bytes, users: Iterable[_Packed]) -> None:
    entries: dict[bytes, bytes] = {}

    def block_rows() -> Iterator[tuple[int, bytes, int]]:
        yield 0, header, checksum(b"0,", header)
        first, header_checksum = 1, checksum(b"", header)
        for user, count, blocks in users:
            entries[user.encode()] = _ENTRY.pack(first, count)
            owner = _owner(header_checksum, user)
            for number, data in enumerate(blocks, first):
                yield number, data, checksum(b"%b%d," % (owner, number), data)
            first += len(blocks)

    try:
        with replacing(path, personal=True) as draft, closing(connect(draft, "rw")) as db:
            db.execute("PRAGMA journal_mode = OFF")  # an unfinished draft is simply thrown away
            db.execute("BEGIN")
            FORMAT.create(db)
            db.executemany("INSERT INTO blocks VALUES (?, ?, ?)", block_rows())
            Directory(db, "users").fill(entries)
            db.execute("COMMIT")
    except sqlite3.Error as error:
        raise FORMAT.error(path, error) from None


def _owner(header_checksum: int, user: str) -> bytes:
    """Part of each block's checksum, so that a file copied over an open one cannot be read as a mix of both."""
    return b"%d,%b," % (header_checksum, user.encode())


def _event_type(dimensions: Sequence[tuple[str, Sequence[str]]]) -> np.dtype[np.void]:
    condition = np.min_scalar_type(sum(len(labels) for _, labels in dimensions)).newbyteorder("<")
    fields = [("item", "<u4"), ("rating", "<f4"), ("uses", "<f4"), ("time_s", "<f8"), ("id", "<i8")]
    return np.dtype([*fields, ("conditions", condition, (len(dimensions),))])


def _none_for_nan(values: NDArray[Any]) -> list[float | None]:
    return [None if value != value else value for value in values.tolist()]
