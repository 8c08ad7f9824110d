"""Writing a users file, which is never changed afterwards."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from runtime.files import replacing
from runtime.personal.database import Directory, checksum, connect
from runtime.personal.events import Event, Scale, as_record, history_order
from runtime.personal.users_format import (
    ENTRY,
    EVENTS_PER_BLOCK,
    FORMAT,
    Dimensions,
    StoredUser,
    log_orders,
    log_row_type,
    owner,
)


def write_users_file(
    path: str | os.PathLike[str],
    *,
    stamp: str,
    users: Sequence[str],
    items: Sequence[str],
    context: Mapping[str, Any],
    scale: Scale,
    user: NDArray[np.int32],  # [events], like the seven that follow
    item: NDArray[np.int32],
    conditions: NDArray[np.int32],  # [events, dimensions]
    rating: NDArray[np.float32],
    uses: NDArray[np.float32],
    time_s: NDArray[np.float64],
    offset_s: NDArray[np.float32],
    event_id: NDArray[np.int64],  # a place in `feedback`, from 1; 0 for an ordinary log row
    feedback: Sequence[Event],
    rows: NDArray[np.float32] | None,  # [users, width]
) -> None:
    """Log rows without a time come first, in the log's order; the others follow by time."""
    dimensions = [(dimension["name"], dimension["labels"]) for dimension in context["dimensions"]]
    order = np.lexsort((np.where(np.isnan(time_s), -np.inf, time_s), user))
    user, event_id = user[order], event_id[order]
    pairs, pair_of_event = np.unique(user.astype(np.int64) * len(items) + item[order], return_inverse=True)
    first_event = np.searchsorted(user, np.arange(len(users) + 1))
    first_pair = np.searchsorted(pairs, np.arange(len(users) + 1) * len(items))
    distinct = np.array([json.dumps(name, ensure_ascii=False) for name in items], object)[pairs % max(len(items), 1)]

    packed = np.zeros(len(order), log_row_type(dimensions))
    packed["item"], packed["conditions"] = pair_of_event - first_pair[user], conditions[order]
    packed["rating"], packed["uses"] = rating[order], uses[order]
    packed["time_s"], packed["offset_s"] = np.rint(time_s[order] * 1e6) / 1e6, offset_s[order]

    def stored(number: int) -> StoredUser:
        own = slice(first_event[number], first_event[number + 1])
        log, places = packed[own], event_id[own]
        events = [feedback[place - 1].with_scale(scale) for place in places[places > 0].tolist()]
        events.sort(key=history_order)
        if events:
            log = log[places == 0]
        log["order"] = log_orders(log["time_s"])
        return StoredUser(
            items=f"[{','.join(distinct[first_pair[number] : first_pair[number + 1]].tolist())}]".encode(),
            row=b"" if rows is None else rows[number].astype("<f4").tobytes(),
            dislikes=[event for event in events if event.is_dislike],
            log=log,
            feedback=events,
        )

    write_users(Path(path), stamp, dimensions, scale, zip(users, map(stored, range(len(users))), strict=True))


def write_users(
    path: Path, stamp: str, dimensions: Dimensions, scale: Scale | None, users: Iterable[tuple[str, StoredUser]]
) -> None:
    header = as_record({"stamp": stamp, "dimensions": dimensions, "scale": scale})
    entries: dict[bytes, bytes] = {}

    def block_rows() -> Iterator[tuple[int, bytes, int]]:
        yield 0, header, checksum(b"0,", header)
        first, header_checksum = 1, checksum(b"", header)
        for user, stored in users:
            entries[user.encode()] = ENTRY.pack(first, len(stored.log), len(stored.feedback))
            blocks, address = _blocks(stored), owner(header_checksum, user)
            for number, data in enumerate(blocks, first):
                yield number, data, checksum(b"%b%d," % (address, number), data)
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


def _blocks(stored: StoredUser) -> list[bytes]:
    def parts(count: int) -> list[slice]:
        return [slice(start, start + EVENTS_PER_BLOCK) for start in range(0, count, EVENTS_PER_BLOCK)]

    return [
        stored.items,
        stored.row,
        as_record(stored.dislikes),
        *(stored.log[part].tobytes() for part in parts(len(stored.log))),
        *(as_record(stored.feedback[part]) for part in parts(len(stored.feedback))),
    ]
