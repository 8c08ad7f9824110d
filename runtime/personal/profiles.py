"""What this device has learned: each user's feedback and personal places, and who asked to be forgotten."""

import heapq
import os
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from runtime.context import Place
from runtime.errors import InputError
from runtime.limits import MAX_PLACES_PER_USER
from runtime.personal.database import check_pages
from runtime.personal.old_events import Event
from runtime.personal.profile_records import Person, Tombstones, random_id, stored_users
from runtime.personal.profiles_file import ProfilesFile
from runtime.text import label_key


class Cursor(NamedTuple):
    history: int = 0
    event_count: int = 0
    last_event_id: int = 0  # tells a restored copy that has grown again from the history that was seen
    forgotten: bool = False


class Changes(NamedTuple):
    cursor: Cursor
    events: list[Event]  # oldest first
    reset: bool  # True: `events` replaces what the cursor had seen; False: it adds to it
    forgotten: bool  # the user's entry in a users file must be ignored
    places: tuple[Place, ...]


class Profile(NamedTuple):
    """Everything stored about one user."""

    events: list[Event]
    places: tuple[Place, ...] = ()
    forgotten_at_s: float | None = None


class Merged(NamedTuple):
    added: int
    known: int
    erased: int  # older than their user's request to be forgotten


class Profiles:
    """Safe to share between threads and processes. The file is made at the first write."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._file = ProfilesFile(Path(path))
        self.path = self._file.path
        self.version = self._file.version  # bound directly: it runs on every request

    def changes(self, user: str, cursor: Cursor | None = None, *, limit: int) -> Changes:
        """The user's events since `cursor`, or else the latest `limit` of them."""
        with self._file.reading() as db:
            if db is None:
                return Changes(Cursor(), [], cursor != Cursor(), False, ())
            person, forgotten = Person(db, user), Tombstones(db).time_s(user) is not None
            count = person.event_count
            reset = True
            if cursor and (cursor.history, cursor.forgotten) == (person.history, forgotten):
                new = count - cursor.event_count
                if 0 <= new <= limit:
                    events = person.events(max(cursor.event_count - 1, 0))
                    reset = count > 0 and events[0].id != cursor.last_event_id
            if reset:
                new = min(count, limit)
                events = person.events(max(count - limit - 1, 0))
            now = Cursor(person.history, count, events[-1].id if events else 0, forgotten)
            return Changes(now, events[len(events) - new :], reset, forgotten, person.places)

    def items(self, user: str) -> list[str]:
        """Every distinct item of the whole history."""
        with self._file.reading() as db:
            return [] if db is None else Person(db, user).items()

    def users(self) -> list[str]:
        """Everyone with events or places."""
        with self._file.reading() as db:
            return [] if db is None else stored_users(db)

    def read(self, user: str) -> Profile:
        with self._file.reading() as db:
            if db is None:
                return Profile([])
            person = Person(db, user)
            return Profile(person.events(), person.places, Tombstones(db).time_s(user))

    def add(self, user: str, item: str, conditions: Mapping[str, str], rating: float | None) -> None:
        with self._file.writing() as db:
            person = Person(db, user)
            person.append(
                [Event(item, conditions, None if rating is None else float(rating), 1.0, _now(), random_id())]
            )
            person.save()

    def merge(self, profiles: Mapping[str, Profile]) -> Merged:
        """Add what another profiles file held, all or nothing. Events are told apart by their IDs."""
        added = known = erased = 0
        with self._file.writing() as db:
            tombstones = Tombstones(db)
            for user, profile in profiles.items():
                person, forgotten_at_s = Person(db, user), tombstones.time_s(user)
                stored = person.events()
                new = {event.id: event for event in profile.events}
                for event in stored:
                    new.pop(event.id, None)
                kept = [event for event in new.values() if forgotten_at_s is None or _time_s(event) > forgotten_at_s]
                added += len(kept)
                known += len(profile.events) - len(new)
                erased += len(new) - len(kept)
                if kept:
                    person.clear_events()
                    person.append(heapq.merge(stored, sorted(kept, key=_time_s), key=_time_s))
                person.places = _with_places(person.places, profile.places)
                person.save()
                if profile.forgotten_at_s is not None:
                    tombstones.add(user, profile.forgotten_at_s)
        return Merged(added, known, erased)

    def set_place(self, user: str, place: Place) -> None:
        with self._file.writing() as db:
            person = Person(db, user)
            person.places = _with_places(person.places, [place])
            person.save()

    def remove_place(self, user: str, name: str) -> None:
        with self._file.writing(scrub=True) as db:
            person = Person(db, user)
            person.places = tuple(place for place in person.places if label_key(place.name) != label_key(name))
            person.save()

    def forget(self, user: str) -> Profile:
        """Erase and return the user's events and places. Their entry in any users file is ignored from now on."""
        with self._file.writing(scrub=True) as db:
            person = Person(db, user)
            erased = Profile(person.events(), person.places)
            # The clock may have been set back, and no erased event may return with an import.
            Tombstones(db).add(user, max([_now(), *map(_time_s, erased.events)]))
            person.clear_events()
            person.places = ()
            person.save()
        return erased

    def check(self) -> tuple[int, int, int]:
        """Verify every page and record. Returns the numbers of users, events and forgotten users."""
        with self._file.reading() as db:
            if db is None:
                return 0, 0, 0
            check_pages(db)
            users, events = stored_users(db), 0
            for user in users:
                person = Person(db, user)
                person.items()
                events += len(person.events())
            return len(users), events, Tombstones(db).count()

    def close(self) -> None:
        self._file.close()


def _now() -> float:
    return round(time.time(), 6)  # what an exported time keeps


def _time_s(event: Event) -> float:
    return event.time_s or 0.0


def _with_places(places: Iterable[Place], new: Iterable[Place]) -> tuple[Place, ...]:
    by_name = {label_key(name): Place(name, *map(float, numbers)) for name, *numbers in (*places, *new)}
    if len(by_name) > MAX_PLACES_PER_USER:
        raise InputError(f"A user can have at most {MAX_PLACES_PER_USER:,} places.")
    return tuple(by_name.values())
