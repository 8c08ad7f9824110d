"""The profiles' tables, and the step from each earlier version to the current one.

people      user ID -> a `Summary`: their counts, places and newest events
records     a user's other events, skips and undone events, as numbered runs; an event is the JSON list of its fields
items       a user's distinct items, so that `new_only` need not read every event
catalogue   "item " and an ID -> an `ItemChange` as JSON; the empty key holds their revision
tombstones  salted hash of a user ID -> the order up to which they are forgotten; the empty key holds the salts
"""

import json
import sqlite3

from runtime.context import Place
from runtime.personal.database import DIRECTORY_COLUMNS, DamageError, Directory, Format, pragma, verified
from runtime.personal.events import Event, Scale, in_arrival_order, microseconds, numbered_id
from runtime.personal.profile_records import UserRecords
from runtime.personal.tombstones import Tombstones

_IN_EVERY_VERSION = (
    f"CREATE TABLE people {DIRECTORY_COLUMNS}",
    f"CREATE TABLE tombstones {DIRECTORY_COLUMNS}",
    "CREATE TABLE items (history INTEGER, item BLOB, PRIMARY KEY (history, item)) WITHOUT ROWID",
)
FORMAT = Format(
    name="profiles file",
    application_id=int.from_bytes(b"CEpr"),
    schemas={
        1: (
            *_IN_EVERY_VERSION,
            "CREATE TABLE events (history INTEGER, number INTEGER, event BLOB, checksum INTEGER,"
            " PRIMARY KEY (history, number)) WITHOUT ROWID",
        ),
        2: (
            *_IN_EVERY_VERSION,
            "CREATE TABLE records (history INTEGER, run INTEGER, number INTEGER, id BLOB, item BLOB, dislike INTEGER,"
            " event BLOB, checksum INTEGER, PRIMARY KEY (history, run, number)) WITHOUT ROWID",
            f"CREATE TABLE catalogue {DIRECTORY_COLUMNS}",
            "CREATE UNIQUE INDEX ids ON records (history, id)",
            "CREATE INDEX dislikes ON records (history, run, number) WHERE dislike",
        ),
    },
    remedy="It was left as it is. Move it away, and then restore a backup or start again.",
)


def upgrade(db: sqlite3.Connection, scale: Scale | None) -> None:
    """Bring an empty or older database to the current version, in one transaction.

    `scale` is the one that version 1's ratings were given on, where it is known.
    """
    db.execute("BEGIN IMMEDIATE")
    with db:
        version = pragma(db, "user_version")  # another process may have come first
        if version < FORMAT.version:
            FORMAT.create(db)
            Directory(db, "catalogue").fill({})
        if version == 0:
            for table in ("people", "tombstones"):
                Directory(db, table).fill({})
        elif version == 1:
            _from_version_1(db, scale)


def _from_version_1(db: sqlite3.Connection, scale: Scale | None) -> None:
    tombstones = Tombstones(db)
    for digest, time_s in tombstones.entries():
        Directory(db, "tombstones").put(digest, b"%d" % microseconds(float(time_s)))
    db.execute("DELETE FROM items")
    for key, person in list(Directory(db, "people").entries()):
        history, count, _, places = json.loads(person)
        Directory(db, "people").delete(key)
        records = UserRecords(db, key.decode())
        events = (event.with_scale(scale) for event in _version_1_events(db, history, count))
        records.add(in_arrival_order(events, records.forgotten_order or 0))
        records.set_places([Place(*place) for place in places], 0)
        records.save()
    db.execute("DROP TABLE events")


def _version_1_events(db: sqlite3.Connection, history: int, count: int) -> list[Event]:
    rows = db.execute("SELECT event, checksum FROM events WHERE history = ? ORDER BY number", (history,))
    stored = [json.loads(verified(b"%d,%d," % (history, number), *row)) for number, row in enumerate(rows)]
    if len(stored) != count:
        raise DamageError("an event is missing")
    return [
        Event(item, labels, rating, time_s=time_s, uses=uses, id=numbered_id(number))
        for item, labels, rating, uses, time_s, number in stored
    ]
