"""What this device has learned: each user's feedback and personal places, who asked to be forgotten, and items."""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from runtime.context import Place
from runtime.files import replacing
from runtime.personal.database import check_pages, connect
from runtime.personal.events import Event, Scale, microseconds, next_order
from runtime.personal.item_changes import ItemChange, ItemChanges
from runtime.personal.profile_records import UserRecords, stored_users
from runtime.personal.profile_summary import UNDONE, Cursor
from runtime.personal.profiles_file import ProfilesFile
from runtime.personal.tombstones import Tombstones
from runtime.text import label_key

_MOST_KEPT = 2_048  # users, of under 2 kB each


class Profile(NamedTuple):
    """Everything stored about one user."""

    events: list[Event]  # skips too
    places: tuple[Place, ...] = ()
    forgotten_order: int | None = None
    undone: Sequence[Event] = ()  # only their IDs and orders


class Added(NamedTuple):
    events: list[Event]  # as stored, with their orders
    before: Cursor
    after: Cursor


class Merged(NamedTuple):
    added: int
    known: int  # there already, or undone
    erased: int  # older than their user's request to be forgotten


class Profiles:
    """Safe to share between threads and processes. The file is made at the first write.

    `scale` is the one that ratings stored by version 1 were given on.
    """

    def __init__(self, path: str | os.PathLike[str], scale: Scale | None = None) -> None:
        self.file = ProfilesFile(Path(path), scale)
        self.path = self.file.path
        self.version = self.file.version  # bound directly: it runs on every request
        self._last_written: dict[str, UserRecords] = {}  # spares a user's next event the reading

    @contextmanager
    def records(self, user: str) -> Iterator[UserRecords]:
        """One consistent view of a user, for reading."""
        with self.file.reading() as db:
            yield UserRecords(db, user)

    def users(self) -> list[str]:
        """Everyone with events, places or something undone."""
        with self.file.reading() as db:
            return stored_users(db)

    def forgotten_among(self, users: Iterable[str]) -> set[str]:
        with self.file.reading() as db:
            tombstones = Tombstones(db)
            return {user for user in users if tombstones.order(user) is not None}

    def read(self, user: str) -> Profile:
        with self.records(user) as records:
            return self._profile(records)

    def add(self, user: str, events: Sequence[Event], *, after_order: int = 0, new_ids: bool = False) -> Added:
        """Store events that have just happened, after the user's others and after `after_order`.

        One whose ID is known is left out. `new_ids` says that none can be.
        """
        with self.file.lock:
            records = self._last_written.pop(user, None)
            if records and new_ids and len(events) == 1:
                before, event = records.cursor, records.placed_last(events[0], after_order)
                if records.hold(event) and self.file.write_in_one_statement(records.save_if_unchanged):
                    self._last_written[user] = records
                    return Added([event], before, records.cursor)

            with self.file.writing() as db:
                records, stored = UserRecords(db, user), []
                before = records.cursor
                for event in events:
                    if new_ids or not records.find(event.id):
                        stored.append(records.placed_last(event, after_order))
                        records.append(stored[-1])
                records.save()
            if stored and records.has_room:
                if len(self._last_written) >= _MOST_KEPT:
                    self._last_written.clear()
                self._last_written[user] = records
            return Added(stored, before, records.cursor)

    def undo(self, user: str, event_id: str) -> None:
        with self.file.writing() as db:
            records = UserRecords(db, user)
            records.undo(event_id, next_order(time.time(), records.forgotten_order or 0))
            records.save()

    def merge(self, profiles: Mapping[str, Profile]) -> Merged:
        """Add what another copy held, all or nothing. Events are told apart by their IDs."""
        outcomes = []
        with self.file.writing() as db:
            for user, profile in profiles.items():
                if profile.forgotten_order is not None:
                    Tombstones(db).add(user, profile.forgotten_order)
                    _apply_tombstone(db, user)
                outcomes.append(self._merge(UserRecords(db, user), profile, microseconds(time.time())))
        return _total(outcomes)

    def backup(self, path: Path) -> None:
        """Write a checked copy of the whole file as it is at one moment."""
        with replacing(path, personal=True) as draft, self.file.reading() as db, closing(connect(draft, "rw")) as copy:
            _check(db)
            db.backup(copy)

    def restore(self, backup: "Profiles") -> Merged:
        """Merge a backup, all or nothing. Whatever either file has forgotten or undone stays so."""
        backup.check()  # first, so that its damage is not laid to this file
        outcomes = []
        with backup.file.reading() as saved, self.file.writing(scrub=True) as db:
            Tombstones(db).add_all(Tombstones(saved))
            ItemChanges(db).merge(ItemChanges(saved).all())
            for user in stored_users(db):
                _apply_tombstone(db, user)
            for user in stored_users(saved):
                records = UserRecords(saved, user)
                outcomes.append(self._merge(UserRecords(db, user), self._profile(records), records.places_order))
        return _total(outcomes)

    def set_place(self, user: str, place: Place) -> None:
        with self.file.writing() as db:
            records = UserRecords(db, user)
            records.set_places([place], microseconds(time.time()))
            records.save()

    def remove_place(self, user: str, name: str) -> None:
        with self.file.writing(scrub=True) as db:
            records = UserRecords(db, user)
            records.places = tuple(place for place in records.places if label_key(place.name) != label_key(name))
            records.save()

    def change_item(self, change: ItemChange) -> None:
        with self.file.writing() as db:
            ItemChanges(db).apply(change._replace(order=microseconds(time.time())))

    def item_changes(self) -> list[ItemChange]:
        with self.file.reading() as db:
            return ItemChanges(db).all()

    def forget(self, user: str) -> Profile:
        """Erase and return the user's events and places. Their entry in any users file is ignored from now on."""
        with self.file.writing(scrub=True) as db:
            records = UserRecords(db, user)
            erased = self._profile(records)
            self._last_written.pop(user, None)
            # The clock may have been set back, and no erased event may return with an import.
            orders = [records.latest_order, records.places_order, *(mark.order for mark in erased.undone)]
            Tombstones(db).add(user, next_order(time.time(), max(records.forgotten_order or 0, *orders)))
            _apply_tombstone(db, user)
        return erased

    def check(self) -> tuple[int, int, int]:
        """Verify every page and record. Returns the numbers of users, events and forgotten users."""
        with self.file.reading() as db:
            return _check(db)

    def close(self) -> None:
        self.file.close()

    def _profile(self, records: UserRecords) -> Profile:
        events = [event.with_scale(self.file.scale) for event in records.whole()]
        return Profile(events, records.places, records.forgotten_order, records.read(UNDONE))

    def _merge(self, records: UserRecords, profile: Profile, places_order: int) -> Merged:
        def is_erased(order: int) -> bool:
            return records.forgotten_order is not None and order <= records.forgotten_order

        for mark in profile.undone:
            if not is_erased(mark.order):
                records.undo(mark.id, mark.order)
        new = {event.id: event for event in reversed(profile.events) if not records.find(event.id)}
        kept = [event.with_scale(self.file.scale) for event in new.values() if not is_erased(event.order)]
        records.add(kept)
        if profile.places and not is_erased(places_order):
            own = records.places if records.places_order > places_order else ()
            records.set_places([*profile.places, *own], places_order)
        records.save()
        return Merged(len(kept), len(profile.events) - len(new), len(new) - len(kept))


def _apply_tombstone(db: sqlite3.Connection, user: str) -> None:
    records, order = UserRecords(db, user), Tombstones(db).order(user)
    if order is not None and order != records.forgotten_order:
        records.erase_up_to(order)
        records.save()


def _check(db: sqlite3.Connection) -> tuple[int, int, int]:
    check_pages(db)
    ItemChanges(db).all()
    users, events = stored_users(db), 0
    for user in users:
        records = UserRecords(db, user)
        records.items()
        records.dislikes()
        records.read(UNDONE)
        events += len(records.whole())
    return len(users), events, len(Tombstones(db).entries())


def _total(outcomes: list[Merged]) -> Merged:
    return Merged._make(map(sum, zip(Merged(0, 0, 0), *outcomes, strict=True)))
