"""Each user's state under one bundle, cached until their history changes in any process."""

import threading

import numpy as np

from runtime.bundle.opened import Bundle
from runtime.context import Place
from runtime.errors import StorageError
from runtime.personal.profiles import Changes, Profiles
from runtime.personal.users_file import UserEntry, UsersFile
from runtime.serving.history import History, Rows
from runtime.serving.ranking import Ranker

CACHE_BYTES = 48 * 2**20  # a ceiling: each user is counted as if all of their usual requests were bound
ENTRY_BYTES, PLACE_BYTES = 1_500, 250


class Person:
    __slots__ = ("bytes", "cursor", "places", "ranker", "seen", "version", "window_full")

    def __init__(self, ranker: Ranker, changes: Changes, version: int, window_full: bool) -> None:
        self.ranker, self.cursor, self.version = ranker, changes.cursor, version
        self.places: tuple[Place, ...] = changes.places
        self.window_full = window_full  # older events than the ranker's may exist
        self.seen: Rows | None = None if window_full else ranker.met
        self.bytes = 0  # as last counted into the cache


class People:
    def __init__(self, bundle: Bundle, profiles: Profiles, users: UsersFile | None) -> None:
        self.bundle, self._profiles, self._users = bundle, profiles, users
        self._window: int = bundle.manifest["state_events"]
        self._newcomer: Ranker | None = None
        self._cache: dict[str, Person] = {}
        self._cached_bytes = 0
        self._lock = threading.Lock()
        self._closed = False

    def get(self, user: str) -> Person:
        version, person = self._profiles.version(), self._cache.get(user)
        if person is None or person.version != version:
            if self._closed:
                raise StorageError("This recommender has been closed.")
            person = self._catch_up(user, person, version)
            self._keep(user, person)
        return person

    def seen(self, user: str, person: Person) -> Rows:
        """Every row that the user has met, however long ago."""
        if person.seen is None:
            trained = self._trained(user, person.cursor.forgotten, 0)
            items = [*(trained.items if trained else ()), *self._profiles.items(user)]
            person.seen = np.unique(np.array(self.bundle.catalogue.rows(items), np.int64))
            self._keep(user, person)  # it has grown
        return person.seen

    def drop(self, user: str) -> None:
        self._keep(user, None)

    def close(self) -> None:
        with self._lock:
            self._closed, self._cache, self._cached_bytes = True, {}, 0
        if self._users:
            self._users.close()

    def _trained(self, user: str, forgotten: bool, limit: int) -> UserEntry | None:
        return None if forgotten or self._users is None else self._users.read(user, limit=limit)

    def _catch_up(self, user: str, known: Person | None, version: int) -> Person:
        changes = self._profiles.changes(user, known.cursor if known else None, limit=self._window)
        if known is None or changes.reset:
            return self._read(user, changes, version)
        ranker, added = known.ranker, known.ranker.met[:0]
        if changes.events:
            later = History.of(changes.events, self.bundle)
            ranker, added = Ranker(self.bundle, ranker.history.then(later, self._window), ranker.user_row), later.rows
        person = Person(ranker, changes, version, known.window_full or len(ranker.history.rows) == self._window)
        if person.seen is None and known.seen is not None:
            person.seen = np.union1d(known.seen, added) if len(added) else known.seen
        return person

    def _read(self, user: str, changes: Changes, version: int) -> Person:
        events, row = changes.events, None
        window_full = len(events) == self._window
        if self._users and (trained := self._trained(user, changes.forgotten, self._window)):
            # Feedback that came back through retraining is in both files.
            on_device = {event.id for event in events}
            events = [event for event in trained.events if event.id not in on_device] + events
            window_full = len(events) >= self._window
            row = trained.row if self._users.stamp == self.bundle.manifest["stamp"] else None
        if events:
            ranker = Ranker(self.bundle, History.of(events[-self._window :], self.bundle), row)
        else:
            ranker = self._newcomer = self._newcomer or Ranker(self.bundle, History.of((), self.bundle))
        return Person(ranker, changes, version, window_full)

    def _keep(self, user: str, person: Person | None) -> None:
        with self._lock:
            if earlier := self._cache.pop(user, None):
                self._cached_bytes -= earlier.bytes
            if person:
                person.bytes = ENTRY_BYTES + len(user) + PLACE_BYTES * len(person.places)
                if person.ranker is not self._newcomer:
                    person.bytes += person.ranker.bytes + (0 if person.seen is None else person.seen.nbytes)
                self._cache[user] = person
                self._cached_bytes += person.bytes
            while self._cached_bytes > CACHE_BYTES:
                for oldest in list(self._cache)[: len(self._cache) // 8 + 1]:
                    self._cached_bytes -= self._cache.pop(oldest).bytes
