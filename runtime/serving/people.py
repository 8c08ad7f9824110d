"""Each user's state under one bundle, cached until their history changes in any process."""

from collections.abc import Sequence
from dataclasses import dataclass
from weakref import finalize

import numpy as np

from runtime.bundle.manifest import first_scale
from runtime.bundle.opened import Bundle
from runtime.context import Place
from runtime.errors import StorageError
from runtime.limits import LIVE_SKIPS
from runtime.personal.events import SKIP, Event, history_order
from runtime.personal.histories import StoredHistories
from runtime.personal.item_changes import ItemChanges
from runtime.personal.profile_summary import EVENTS, Cursor
from runtime.personal.profiles import Profiles
from runtime.personal.users_file import UsersFile
from runtime.serving.details import UnreadDetails
from runtime.serving.device_items import DeviceItems
from runtime.serving.ranking import ANY_ITEM, ANY_NEW_ITEM, Choice, Ranker
from runtime.serving.refusals import Refusals, dislikes_after, skips_after
from runtime.serving.window import Rows

CACHE_BYTES = 48 * 2**20  # a ceiling: each user is counted as if all of their usual requests were bound
ENTRY_BYTES, PLACE_BYTES, ID_BYTES = 1_500, 250, 150


@dataclass(slots=True)
class Person:
    ranker: Ranker
    refusals: Refusals | None
    places: tuple[Place, ...]
    cursor: Cursor
    latest_order: int
    event_count: int  # without skips; it may stop short once it has passed the window
    seen: Rows | None = None  # like `trained_ids`, found when first needed
    trained_ids: frozenset[str] | None = None
    seen_added: frozenset[str] = frozenset()  # goes with `seen`; by ID, since a stranger's number changes
    era: int = 0  # the last in which this was known to be current
    bytes: int = 0  # as last counted into the cache


class People:
    """A new era starts whenever anything but `record` has changed the profiles. Each user is then checked once."""

    def __init__(self, bundle: Bundle, profiles: Profiles, users: UsersFile | None, cache_bytes: int | None) -> None:
        self._most_bytes = CACHE_BYTES if cache_bytes is None else cache_bytes
        self.bundle, self._profiles, self._users = bundle, profiles, users
        profiles.file.scale = profiles.file.scale or first_scale(bundle.manifest)
        self.histories = StoredHistories(profiles, users)
        self._window: int = bundle.manifest["state_events"]
        self._has_rows = users is not None and users.stamp == bundle.manifest["stamp"]
        self._newcomer: Ranker | None = None
        self._items, self._items_revision = DeviceItems(bundle, (), bundle.manifest["retired"]), b""
        self._cache: dict[str, Person] = {}
        self._cached_bytes = 0
        self._lock = profiles.file.lock  # so no write comes between reading a user and keeping them
        self._version = self._era = -1
        self._closed = False
        self.unread = UnreadDetails()
        finalize(self, self.unread.read).atexit = False

    def get(self, user: str) -> Person:
        if self._profiles.version() == self._version and (person := self._cache.get(user)) and person.era == self._era:
            return person
        with self._lock:
            self._follow_profiles()
            person = self._cache.get(user)
            if person is None or person.era != self._era:
                self._keep(user, person := self._caught_up(user, person) or self._read(user))
            return person

    def record(self, user: str, person: Person, events: Sequence[Event], *, new_ids: bool) -> None:
        """Store what has just happened, and fold it in, so that the user's next request only ranks."""
        with self._lock:
            if not new_ids:
                if person.trained_ids is None:
                    person.trained_ids = self.histories.trained_ids(user, person.cursor)
                events = [event for event in events if event.id not in person.trained_ids]
            added = self._profiles.add(user, events, after_order=person.latest_order, new_ids=new_ids)
            is_only_change = self._profiles.file.known_version == self._version + 1
            if is_only_change and added.before == person.cursor and self._cache.get(user) is person:
                self._keep(user, self._then(person, added.events, added.after, person.places), person.era)
                self._version += 1
            else:
                self.get(user)

    def among_new_items(self, user: str, person: Person, choice: Choice) -> Choice:
        if person.event_count < self._window:
            return ANY_NEW_ITEM if choice is ANY_ITEM else choice._replace(new_only=True)
        seen = self._seen(user, person)
        excluded = [*choice.excluded, *person.ranker.rows(person.seen_added)]
        return choice._replace(new_only=True, seen=seen, excluded=excluded)

    def _seen(self, user: str, person: Person) -> Rows:
        """Every row that the user has met, however long ago."""
        if person.seen is None:
            with self._lock:
                items = self.histories.items(user)
                person.seen_added = frozenset(items).intersection(person.ranker.items.added)
                person.seen = np.unique(np.array(self.bundle.catalogue.rows(items), np.int64))
                if self._cache.get(user) is person:
                    self._keep(user, person, person.era)  # it has grown
        return person.seen

    def items(self) -> DeviceItems:
        """As they are now, in whichever process they were changed."""
        if self._profiles.version() != self._version:
            with self._lock:
                self._follow_profiles()
        return self._items

    def drop(self, user: str) -> None:
        with self._lock:
            if person := self._cache.pop(user, None):
                self._cached_bytes -= person.bytes

    def close(self) -> None:
        self.unread.read()
        with self._lock:
            self._closed, self._cache, self._cached_bytes = True, {}, 0
        if self._users:
            self._users.close()

    def _follow_profiles(self) -> None:
        if self._closed:
            raise StorageError("This recommender has been closed.")
        if (version := self._profiles.version()) != self._version:
            self._follow_items()
            self._era += 1
            self._version = version

    def _follow_items(self) -> None:
        """Every user's state holds the items, so a change to them drops all."""
        with self._profiles.file.reading() as db:
            if (changes := ItemChanges(db)).revision != self._items_revision:
                self._items = DeviceItems(self.bundle, changes.all(), self.bundle.manifest["retired"])
                self._items_revision, self._newcomer = changes.revision, None
                self._cache, self._cached_bytes = {}, 0

    def _read(self, user: str) -> Person:
        recent = self.histories.recent(user, self._window, LIVE_SKIPS)
        if recent.events:
            earlier = max(recent.cursor.counts[EVENTS] - len(recent.events), 0)
            ranker = Ranker.of(self.bundle, recent.events, self._items, recent.row if self._has_rows else None, earlier)
        else:
            ranker = self._newcomer = self._newcomer or Ranker.of(self.bundle, [], self._items)
        with_skips = sorted(recent.skips + recent.events, key=history_order) if recent.skips else []
        refusals = Refusals(dislikes_after(recent.on_disliked_items, {}), skips_after(with_skips, ()))
        return Person(ranker, refusals or None, recent.places, recent.cursor, recent.latest_order, len(recent.events))

    def _caught_up(self, user: str, known: Person | None) -> Person | None:
        """None unless all that has changed is at the end of the history."""
        if known is None:
            return None
        events, cursor, places = self.histories.since(user, known.cursor, self._window)
        if events is None or (events and events[0].order <= known.latest_order):
            return None
        return self._then(known, events, cursor, places)

    def _then(self, known: Person, events: list[Event], cursor: Cursor, places: tuple[Place, ...]) -> Person:
        ranker, seen, seen_added = known.ranker, known.seen, known.seen_added
        if met := [event for event in events if event.kind != SKIP]:
            ranker = ranker.then(met)
            if seen is not None:
                rows = self.bundle.catalogue.rows(event.item for event in met)
                seen = seen if all(row in seen for row in rows) else np.union1d(seen, rows)
                seen_added |= {event.item for event in met}.intersection(ranker.items.added)
        refusals = known.refusals
        if refusals is not None or any(event.kind == SKIP or event.is_dislike for event in events):
            refusals = (refusals or Refusals()).after(events) or None
        latest_order = events[-1].order if events else known.latest_order
        event_count = known.event_count + len(met)
        return Person(ranker, refusals, places, cursor, latest_order, event_count, seen, known.trained_ids, seen_added)

    def _keep(self, user: str, person: Person, era: int | None = None) -> None:
        self.drop(user)
        person.era = self._era if era is None else era
        person.bytes = ENTRY_BYTES + len(user) + PLACE_BYTES * len(person.places)
        person.bytes += ID_BYTES * len(person.trained_ids or ()) + (person.refusals.bytes if person.refusals else 0)
        if person.ranker is not self._newcomer:
            person.bytes += person.ranker.bytes + (0 if person.seen is None else person.seen.nbytes)
        self._cache[user] = person
        self._cached_bytes += person.bytes
        while self._cached_bytes > self._most_bytes:
            for oldest in list(self._cache)[: len(self._cache) // 8 + 1]:
                self.drop(oldest)
