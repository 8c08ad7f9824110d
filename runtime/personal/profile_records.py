"""One user's records in the profiles file, inside a transaction."""

import os
import sqlite3
from binascii import crc32
from collections.abc import Collection, Iterable, Sequence

from runtime.context import Place
from runtime.errors import InputError
from runtime.limits import MAX_PLACES_PER_USER
from runtime.personal.database import DamageError, Directory, checksum, verified
from runtime.personal.events import SKIP, Event, as_record, events_in, history_order
from runtime.personal.profile_summary import EVENTS, SKIPS, UNDONE, Cursor, Summary, first_summary, may_be_dislike
from runtime.personal.tombstones import Tombstones
from runtime.text import label_key


def stored_users(db: sqlite3.Connection) -> list[str]:
    return [key.decode() for key, _ in Directory(db, "people").entries()]


class UserRecords(Summary):
    """Each run is numbered from 0, so a missing record shows. Events and skips are numbered in history order."""

    def __init__(self, db: sqlite3.Connection, user: str) -> None:
        self._db, self.user = db, user
        self._people = Directory(db, "people")
        stored = self._people.get(user.encode())
        super().__init__(stored or first_summary(int.from_bytes(os.urandom(8)) >> 1, Tombstones(db).order(user)))

    def read(self, run: int, start: int = 0) -> list[Event]:
        return self._read(run, max(start, 0))[0]

    def latest(self, run: int, limit: int) -> list[Event]:
        return self.read(run, self.counts[run] - limit)

    def whole(self) -> list[Event]:
        return sorted(self.read(EVENTS) + self.read(SKIPS), key=history_order)

    def since(self, cursor: Cursor, limit: int) -> list[Event] | None:
        """The events and skips appended since `cursor`. None if over `limit`, or if anything else changed."""
        if cursor == self.cursor:
            return []
        if (cursor.counts[UNDONE], cursor.forgotten_order) != (self.counts[UNDONE], self.forgotten_order):
            return None
        if not all(0 <= self.counts[run] - cursor.counts[run] <= limit for run in (EVENTS, SKIPS)):
            return None
        events, events_digest = self._read(EVENTS, cursor.counts[EVENTS])
        skips, skips_digest = self._read(SKIPS, cursor.counts[SKIPS])
        if cursor.digest + events_digest + skips_digest != self._digest:
            return None
        return sorted(events + skips, key=history_order)

    def dislikes(self) -> list[Event]:
        """Every event that is a dislike, or may be one because its scale is not known."""
        found = self._select(EVENTS, "dislike", index="INDEXED BY dislikes")[0] if self._dislike_count else []
        if len(found) != self._dislike_count:
            raise DamageError("an event is missing")
        return found

    def on_items(self, items: Collection[str]) -> list[Event]:
        wanted = as_record([item.encode().hex().upper() for item in items]).decode()
        filed = self._select(EVENTS, "hex(item) IN (SELECT value FROM json_each(?))", wanted)[0]
        return filed + [event for event in _events(self._waiting) if event.item in items]

    def items(self) -> list[str]:
        rows = self._db.execute("SELECT CAST(item AS BLOB) FROM items WHERE history = ?", (self._history,))
        items = [item or b"" for (item,) in rows]
        if sum(map(_item_checksum, items)) != self._items_checksum:
            raise DamageError("a user's items do not match their checksum")
        return sorted({item.decode() for item in items}.union(event.item for event in _events(self._waiting)))

    def find(self, event_id: str) -> tuple[int, int] | None:
        """The run and number of the record with this ID."""
        ending = b",%b]" % as_record(event_id)  # the ID is an event's last field
        for number, record in enumerate(self._waiting, self._filed_count):
            if record.endswith(ending):
                return EVENTS, number
        query = "SELECT run, number FROM records INDEXED BY ids WHERE history = ? AND id = ?"
        found: tuple[int, int] | None = self._db.execute(query, (self._history, event_id.encode())).fetchone()
        return found

    def add(self, events: Sequence[Event]) -> None:
        """Put events with new IDs in their places. Only the records after the earliest of them are rewritten."""
        for run in (EVENTS, SKIPS):
            if new := [event for event in events if (event.kind == SKIP) == (run == SKIPS)]:
                earliest, moved = min(map(history_order, new)), 1
                while moved < self.counts[run] and history_order(self.latest(run, moved)[0]) > earliest:
                    moved *= 2
                for event in sorted(self._cut(run, self.counts[run] - moved) + new, key=history_order):
                    self._file(event)

    def append(self, event: Event) -> None:
        """Add an event with a new ID that sorts after the others."""
        if not self.hold(event):
            self._file(event)

    def undo(self, event_id: str, order: int) -> None:
        """Remove the event if it is here, and keep its ID so that it cannot return. `order` is for one that is not."""
        if found := self.find(event_id):
            if found[0] == UNDONE:
                return
            undone, *later = self._cut(*found)
            for event in later:
                self._insert(found[0], event)
            order = undone.order
            self.latest_order = max((each.order for run in (EVENTS, SKIPS) for each in self.latest(run, 1)), default=0)
            self._drop_if_unused(undone.item.encode())
        self._insert(UNDONE, Event("", {}, order=order, id=event_id))

    def set_places(self, places: Iterable[Place], order: int) -> None:
        """Add places, in place of any with the same names."""
        by_name = {label_key(name): Place(name, *map(float, numbers)) for name, *numbers in (*self.places, *places)}
        if len(by_name) > MAX_PLACES_PER_USER:
            raise InputError(f"A user can have at most {MAX_PLACES_PER_USER:,} places.")
        self.places = tuple(by_name.values())
        self.places_order = max(self.places_order, order, (self.forgotten_order or 0) + 1)

    def erase_up_to(self, order: int) -> None:
        """Apply a tombstone."""
        events, undone = self.whole(), self.read(UNDONE)
        for table in ("records", "items"):
            self._db.execute(f"DELETE FROM {table} WHERE history = ?", (self._history,))
        self.counts, self._waiting = [0, 0, 0], []
        self._digest = self._items_checksum = self._dislike_count = self.latest_order = 0
        self.forgotten_order = order
        self.add([event for event in events if event.order > order])
        for mark in undone:
            if mark.order > order:
                self.undo(mark.id, mark.order)
        if self.places_order <= order:
            self.places = ()

    def save(self) -> None:
        if any(self.counts) or self._places:
            self._people.put(self.user.encode(), self._packed())
        else:
            self._people.delete(self.user.encode())

    def save_if_unchanged(self, db: sqlite3.Connection) -> bool:
        """Save what `hold` has added since the last save. It needs no transaction, as it is one statement."""
        return db is self._db and self._people.overwrite(self._packed())

    @property
    def _filed_count(self) -> int:
        return self.counts[EVENTS] - len(self._waiting)

    def _file(self, event: Event) -> None:
        self._file_waiting()
        self._insert(SKIPS if event.kind == SKIP else EVENTS, event)
        self.latest_order = max(self.latest_order, event.order)
        if event.kind != SKIP:
            self._list(event.item)

    def _file_waiting(self) -> None:
        for place, event in enumerate(_events(self._waiting)):
            self._write(EVENTS, self._filed_count + place, event, self._waiting[place])
            self._list(event.item)
        self._waiting = []

    def _list(self, item: str) -> None:
        if self._db.execute("INSERT OR IGNORE INTO items VALUES (?, ?)", (self._history, item.encode())).rowcount:
            self._items_checksum += _item_checksum(item.encode())

    def _insert(self, run: int, event: Event) -> None:
        self._digest += self._write(run, self.counts[run], event, as_record(event))
        self.counts[run] += 1
        self._dislike_count += may_be_dislike(event)

    def _write(self, run: int, number: int, event: Event, record: bytes) -> int:
        """Returns the record's checksum."""
        summed = checksum(self._address(run, number), record)
        self._db.execute(
            "INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (self._history, run, number, event.id.encode(), event.item.encode(), may_be_dislike(event), record, summed),
        )
        return summed

    def _cut(self, run: int, start: int) -> list[Event]:
        """Remove and return the run's records from number `start` on. Their items stay listed."""
        self._file_waiting()
        start = max(start, 0)
        events, digest = self._read(run, start)
        self._db.execute(
            "DELETE FROM records WHERE history = ? AND run = ? AND number >= ?", (self._history, run, start)
        )
        self.counts[run] = start
        self._digest -= digest
        self._dislike_count -= sum(map(may_be_dislike, events))
        return events

    def _drop_if_unused(self, item: bytes) -> None:
        used = "SELECT 1 FROM records WHERE history = :history AND run = :run AND item = :item"
        query = f"DELETE FROM items WHERE history = :history AND item = :item AND NOT EXISTS ({used})"
        if self._db.execute(query, {"history": self._history, "run": EVENTS, "item": item}).rowcount:
            self._items_checksum -= _item_checksum(item)

    def _read(self, run: int, start: int) -> tuple[list[Event], int]:
        events, digest = self._select(run, "number >= ?", start) if self.counts[run] else ([], 0)
        if run == EVENTS:
            first = max(start, self._filed_count)
            waiting = self._waiting[first - self._filed_count :]
            events += _events(waiting)
            digest += sum(checksum(self._address(run, number), each) for number, each in enumerate(waiting, first))
        if start + len(events) != self.counts[run]:
            raise DamageError("an event is missing")
        return events, digest

    def _select(self, run: int, condition: str, *values: object, index: str = "") -> tuple[list[Event], int]:
        """The events, and the sum of their checksums."""
        query = f"SELECT number, event, checksum FROM records {index} WHERE history = ? AND run = ? AND {condition}"
        rows = self._db.execute(f"{query} ORDER BY number", (self._history, run, *values)).fetchall()
        if not all(type(row[0]) is int for row in rows):
            raise DamageError("a record has no number")
        records = [verified(self._address(run, number), record, summed) for number, record, summed in rows]
        return _events(records), sum(row[2] for row in rows)


def _events(records: list[bytes]) -> list[Event]:
    return events_in(b"[%b]" % b",".join(records)) if records else []


def _item_checksum(item: bytes) -> int:
    return crc32(item) + 1  # the empty ID counts too
