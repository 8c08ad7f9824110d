"""Reading the training users' events and precomputed rows, from a users file of any version."""

import json
import os
import sqlite3
import threading
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice, repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from runtime.context.numbering import condition_labels
from runtime.errors import StorageError
from runtime.personal.database import FAILURES, DamageError, Directory, check_pages, checksum, connect, verified
from runtime.personal.events import FEEDBACK, LOG, LOG_ROW_ID, Event, Scale, events_in, history_order, numbered_id
from runtime.personal.users_format import (
    ENTRY,
    EVENTS_PER_BLOCK,
    FORMAT,
    VERSION_1_ENTRY,
    StoredUser,
    log_orders,
    log_row_type,
    owner,
)


class UserEntry(NamedTuple):
    events: list[Event]  # in history order; log rows have no ID yet, and those of one situation share their labels
    items: list[str]  # every distinct item, however old
    row: NDArray[np.float32] | None
    dislikes: list[Event]  # however old


class UsersFile:
    """Safe to share between threads. It keeps reading the file it opened, even once a new one replaces it."""

    def __init__(self, path: str | os.PathLike[str], copy: Path | None = None, scale: Scale | None = None) -> None:
        """A `copy` is read in place of `path`, which messages still name. `scale` serves a file of version 1."""
        self.path = Path(path)
        self._lock = threading.Lock()
        if not self.path.is_file():
            raise StorageError(f"There is no users file at {self.path}.")
        with self._guarded():
            self._db = connect(copy or self.path, "ro")
            try:
                self._db.execute("BEGIN")  # never ended: nobody writes this file, and it spares each read a lock
                self._version = FORMAT.check(self._db, self.path, (copy or self.path).stat().st_size)
                (stored_header,) = self._blocks(b"", 0, 1)
            except BaseException:
                self._db.close()
                raise
        self._users = Directory(self._db, "users")
        self._header_checksum = checksum(b"", stored_header)
        header = json.loads(stored_header)
        if ("scale" in header) != (self._version > 1):
            self._db.close()
            raise FORMAT.error(self.path, DamageError("its header is not of its version"))
        self.stamp: str = header["stamp"]
        self._scale = Scale(*header["scale"]) if header.get("scale") else scale
        self._dimensions = header["dimensions"]
        described = [{"name": name, "labels": labels} for name, labels in self._dimensions]
        self._labels = condition_labels({"dimensions": described})
        self._row_type = log_row_type(self._dimensions)

    def names(self, limit: int | None = None) -> list[str]:
        with self._guarded():
            return [key.decode() for key, _ in islice(self._users.entries(), limit)]

    def event_counts(self) -> dict[str, int]:
        layout = VERSION_1_ENTRY if self._version == 1 else ENTRY
        with self._guarded():
            return {key.decode(): sum(layout.unpack(entry)[1:]) for key, entry in self._users.entries()}

    def read(self, user: str, *, limit: int | None = None, on_items: Collection[str] | None = None) -> UserEntry | None:
        """The user's latest `limit` events, or all those `on_items`. None for a user that training never saw."""
        if (stored := self._stored(user, limit)) is None:
            return None
        items, log, feedback = json.loads(stored.items), stored.log, stored.feedback
        if on_items is not None:
            log = log[np.array([item in on_items for item in items], bool)[log["item"]]]
            feedback = [event for event in feedback if event.item in on_items]
        events = self._unpack(_latest(log, limit), items)
        if feedback:
            events = _latest(sorted(events + feedback, key=history_order), limit)
        return UserEntry(events, items, np.frombuffer(stored.row, "<f4") if stored.row else None, stored.dislikes)

    def feedback_ids(self, user: str) -> frozenset[str]:
        stored = self._stored(user)
        return frozenset(event.id for event in stored.feedback) if stored else frozenset()

    def extract(self, path: Path, users: Iterable[str]) -> None:
        """Write a users file that holds only those of `users` who are in this one."""
        from runtime.personal.users_writer import write_users

        found = ((user, stored) for user in dict.fromkeys(users) if (stored := self._stored(user)))
        write_users(path, self.stamp, self._dimensions, self._scale, found)

    def check(self) -> tuple[int, int]:
        """Verify every page and record. Returns the numbers of users and events."""
        with self._guarded():
            check_pages(self._db)
        counts = self.event_counts()
        for user in counts:
            self._stored(user)
        return len(counts), sum(counts.values())

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def _stored(self, user: str, limit: int | None = None) -> StoredUser | None:
        """With at least the latest `limit` log rows, and as many feedback events."""
        with self._guarded():
            if (entry := self._users.get(user.encode())) is None:
                return None
            address = owner(self._header_checksum, user)
            if self._version == 1:
                first, count = VERSION_1_ENTRY.unpack(entry)
                return self._from_version_1(*self._blocks(address, first, first + 2 + _block_count(count)))
            first, *counts = ENTRY.unpack(entry)
            items, row, dislikes = self._blocks(address, first, start := first + 3)
            runs = []
            for count in counts:
                skipped = 0 if limit is None else max(count - limit, 0) // EVENTS_PER_BLOCK
                runs.append(self._blocks(address, start + skipped, start := start + _block_count(count)))
        log, feedback = np.frombuffer(b"".join(runs[0]), self._row_type), runs[1]
        return StoredUser(items, row, events_in(dislikes), log, [each for part in feedback for each in events_in(part)])

    def _from_version_1(self, items: bytes, row: bytes, *blocks: bytes) -> StoredUser:
        old = np.frombuffer(b"".join(blocks), log_row_type(self._dimensions, version=1))
        log = np.empty(len(old), self._row_type)
        for name in ("item", "rating", "uses", "time_s", "conditions"):
            log[name] = old[name]
        log["offset_s"], log["order"] = np.nan, log_orders(old["time_s"])
        if not (is_feedback := old["id"] != 0).any():
            return StoredUser(items, row, [], log, [])
        events = zip(self._unpack(log[is_feedback], json.loads(items)), old["id"][is_feedback].tolist(), strict=True)
        feedback = [event._replace(kind=FEEDBACK, id=numbered_id(number)) for event, number in events]
        return StoredUser(items, row, [event for event in feedback if event.is_dislike], log[~is_feedback], feedback)

    def _blocks(self, address: bytes, start: int, end: int) -> list[bytes]:
        if start == end:
            return []
        rows = self._db.execute("SELECT data, checksum FROM blocks WHERE number >= ? AND number < ?", (start, end))
        blocks = [verified(b"%b%d," % (address, number), *row) for number, row in enumerate(rows, start)]
        if len(blocks) != end - start:
            raise DamageError("a record is missing")
        return blocks

    def _unpack(self, log: NDArray[np.void], items: list[str]) -> list[Event]:
        situations = list(map(tuple, log["conditions"].tolist()))
        pair = self._labels.get
        labels = {situation: dict(filter(None, map(pair, situation))) for situation in set(situations)}
        ratings = _as_written(log["rating"])
        fields = zip(
            map(items.__getitem__, log["item"].tolist()),
            map(labels.__getitem__, situations),
            ratings,
            [None if rating is None else self._scale for rating in ratings],
            [None if time_s != time_s else time_s for time_s in log["time_s"].tolist()],
            [None if offset_s != offset_s else int(offset_s) for offset_s in log["offset_s"].tolist()],
            repeat(LOG),
            _as_written(log["uses"]),
            log["order"].tolist(),
            repeat(LOG_ROW_ID),
            strict=False,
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


def _block_count(events: int) -> int:
    return len(range(0, events, EVENTS_PER_BLOCK))


def _latest(events: Any, limit: int | None) -> Any:
    return events if limit is None else events[max(len(events) - limit, 0) :]


def _as_written(numbers: NDArray[np.float32]) -> list[float | None]:
    """Through text, so that a float32's 4.1 does not become 4.0999999. NaN becomes None."""
    listed = numbers.tolist()
    written = {number: float(str(np.float32(number))) for number in set(listed) if number == number}
    return list(map(written.get, listed))
