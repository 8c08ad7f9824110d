"""A user's one history: their entry in the users file and their records in the profiles, less what was undone."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from runtime.context import Place
from runtime.personal.events import LOG_ROW_ID, Event, as_record, history_order, microseconds
from runtime.personal.profile_records import UserRecords
from runtime.personal.profile_summary import EVENTS, SKIPS, UNDONE, Cursor
from runtime.personal.profiles import Profile, Profiles
from runtime.personal.users_file import UserEntry, UsersFile

_NO_ENTRY = UserEntry([], [], None, [])


class RecentHistory(NamedTuple):
    """What answering a user takes. Each list is in history order."""

    events: list[Event]  # the window, which holds no skips
    skips: list[Event]  # the latest ones
    on_disliked_items: list[Event]  # every dislike however old, and the later events on their items
    row: NDArray[np.float32] | None  # what the users file's model precomputed
    places: tuple[Place, ...]
    cursor: Cursor
    latest_order: int


class StoredHistories:
    def __init__(self, profiles: Profiles, users: UsersFile | None) -> None:
        self._profiles, self._users = profiles, users

    def whole(self, user: str) -> list[Event]:
        """Every event, each with its ID."""
        with self._profiles.records(user) as records:
            own, undone = self._scaled(records.whole()), _undone(records)
        return _merged(own, with_ids(user, self._entry(user, records.cursor).events), undone)

    def recent(self, user: str, window: int, skip_limit: int) -> RecentHistory:
        with self._profiles.records(user) as records:
            own, undone = self._scaled(records.latest(EVENTS, window)), _undone(records)
            entry = self._entry(user, records.cursor, limit=window + len(undone))
            trained = entry.events
            if trained and _names_a_log_row([*undone, *(event.id for event in (*own, *trained))]):
                trained = with_ids(user, self._entry(user, records.cursor).events)
            events = _merged(own, trained, undone)[-window:]
            on_disliked_items = self._on_disliked_items(records, entry, events, undone)
            skips = records.latest(SKIPS, skip_limit)
        latest_order = max(records.latest_order, events[-1].order if events else 0)
        return RecentHistory(events, skips, on_disliked_items, entry.row, records.places, records.cursor, latest_order)

    def since(self, user: str, cursor: Cursor, limit: int) -> tuple[list[Event] | None, Cursor, tuple[Place, ...]]:
        """What `UserRecords.since` gives, with the user's cursor and places as they are now."""
        with self._profiles.records(user) as records:
            events = records.since(cursor, limit)
        return events and self._scaled(events), records.cursor, records.places

    def items(self, user: str) -> list[str]:
        """Every item that the user has met, however long ago. One may be listed twice."""
        with self._profiles.records(user) as records:
            own, undone = records.items(), _undone(records)
        if not undone:
            return own + self._entry(user, records.cursor, limit=0).items
        trained = self._entry(user, records.cursor).events
        return own + [event.item for event in _merged([], _identified(user, trained, undone), undone)]

    def trained_ids(self, user: str, cursor: Cursor) -> frozenset[str]:
        """The IDs of the feedback that the users file holds."""
        return self._users.feedback_ids(user) if self._users and cursor.forgotten_order is None else frozenset()

    def add(self, user: str, events: Sequence[Event]) -> int:
        """Store those of the events that the history lacks, and count them."""
        with self._profiles.records(user) as records:
            cursor = records.cursor
        trained = _identified(user, self._entry(user, cursor).events, [event.id for event in events])
        known = {event.id for event in trained}
        new = [event for event in events if event.id not in known]
        return self._profiles.merge({user: Profile(new)}).added if new else 0

    def _on_disliked_items(
        self, records: UserRecords, entry: UserEntry, window: list[Event], undone: Collection[str]
    ) -> list[Event]:
        candidates = _merged(self._scaled(records.dislikes()), entry.dislikes, undone)
        if not (dislikes := [event for event in candidates if event.is_dislike]):
            return []
        items = {event.item for event in dislikes}
        if history_order(dislikes[0]) >= history_order(window[0]):
            return [event for event in window if event.item in items]
        trained = self._entry(records.user, records.cursor, on_items=items).events
        return _merged(self._scaled(records.on_items(items)), _identified(records.user, trained, undone), undone)

    def _entry(
        self, user: str, cursor: Cursor, *, limit: int | None = None, on_items: Collection[str] | None = None
    ) -> UserEntry:
        if self._users is None or cursor.forgotten_order is not None:
            return _NO_ENTRY
        return self._users.read(user, limit=limit, on_items=on_items) or _NO_ENTRY

    def _scaled(self, events: list[Event]) -> list[Event]:
        return [event.with_scale(self._profiles.file.scale) for event in events]


def _undone(records: UserRecords) -> set[str]:
    return {mark.id for mark in records.read(UNDONE)}


def _merged(own: list[Event], trained: list[Event], undone: Collection[str]) -> list[Event]:
    """Feedback that came back through retraining is in both files. The profiles' copy counts."""
    if not trained or not (own or undone):
        return own or trained
    left_out = {*undone, *(event.id for event in own)}
    return sorted([event for event in trained if event.id not in left_out] + own, key=history_order)


def _names_a_log_row(ids: Collection[str]) -> bool:
    return any(event_id.startswith(LOG_ROW_ID) for event_id in set(ids) - {LOG_ROW_ID})


def _identified(user: str, trained: list[Event], ids: Collection[str]) -> list[Event]:
    """Log rows get their IDs only where one of `ids` could be theirs."""
    return with_ids(user, trained) if _names_a_log_row(ids) else trained


def row_content(user: str, event: Event) -> bytes:
    return as_record([user, event.item, microseconds(event.time_s), sorted(event.labels.items())])


def with_ids(user: str, trained: list[Event]) -> list[Event]:
    """Derive each log row's ID from its content, so that it is the same in every users file that holds the row."""
    from hashlib import sha256

    copies, by_id = Counter[bytes](), dict[str, Event]()
    for event in trained:
        if event.id == LOG_ROW_ID:
            content = row_content(user, event)
            copies[content] += 1
            event = event._replace(id=LOG_ROW_ID + sha256(b"%b%d" % (content, copies[content])).hexdigest()[:16])
        by_id.setdefault(event.id, event)  # a device may have handed a log row back for training
    return list(by_id.values())
