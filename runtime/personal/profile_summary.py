"""A user's own row in the profiles: what their other records add up to, their places, and their newest events.

An event that waits in this row costs one page of the file. Filing it in the other tables touches several, so
that is done for a handful at once.
"""

import json
import struct
from typing import NamedTuple

from runtime.context import Place
from runtime.personal.database import checksum
from runtime.personal.events import SKIP, Event, as_record, next_order

EVENTS, SKIPS, UNDONE = RUNS = range(3)  # of an undone event, only the ID and the order stay

_NUMBERS = struct.Struct("<10q")
_NEVER = -(2**63)
_SEPARATOR, _PADDING = b"\n", b"\0"  # compact JSON has neither
_ROOM_BYTES = 850  # for places and waiting events; a row of over 1,002 bytes would spill into a second page


class Cursor(NamedTuple):
    """Tells one state of a user's history from every other."""

    counts: tuple[int, ...]  # of each run
    digest: int  # the sum of the records' checksums
    forgotten_order: int | None


class Summary:
    """The counts and the digest include the waiting events, which end the run of events."""

    def __init__(self, stored: bytes) -> None:
        numbers = _NUMBERS.unpack_from(stored)
        self._history: int = numbers[0]  # a random number that stands for the user in the other tables
        self.counts: list[int] = list(numbers[1:4])
        self._digest: int = numbers[4]
        self._items_checksum: int = numbers[5]
        self._dislike_count: int = numbers[6]
        self.latest_order: int = numbers[7]
        self.places_order: int = numbers[8]  # when a place was last set
        self.forgotten_order: int | None = None if numbers[9] == _NEVER else numbers[9]
        rest = stored[_NUMBERS.size :].partition(_PADDING)
        self._places, *self._waiting = rest[0].split(_SEPARATOR)
        self._is_padded = bool(rest[1])

    @property
    def cursor(self) -> Cursor:
        return Cursor(tuple(self.counts), self._digest, self.forgotten_order)

    @property
    def places(self) -> tuple[Place, ...]:
        return tuple(map(Place._make, json.loads(self._places))) if self._places else ()

    @places.setter
    def places(self, places: tuple[Place, ...]) -> None:
        self._places = as_record(places) if places else b""

    @property
    def has_room(self) -> bool:
        return len(self._places) < _ROOM_BYTES

    def placed_last(self, event: Event, after_order: int) -> Event:
        order = next_order(event.time_s, max(after_order, self.latest_order, self.forgotten_order or 0))
        return event._replace(order=order)

    def hold(self, event: Event) -> bool:
        """Let a new event that sorts after the others wait here. False if it has to be filed."""
        if event.kind == SKIP or may_be_dislike(event):
            return False
        record = as_record(event)
        if len(_SEPARATOR.join([self._places, *self._waiting, record])) >= _ROOM_BYTES:
            return False
        self._waiting.append(record)
        self._digest += checksum(self._address(EVENTS, self.counts[EVENTS]), record)
        self.counts[EVENTS] += 1
        self.latest_order = max(self.latest_order, event.order)
        return True

    def _packed(self) -> bytes:
        sums = (self._history, *self.counts, self._digest, self._items_checksum, self._dislike_count)
        orders = (
            self.latest_order,
            self.places_order,
            _NEVER if self.forgotten_order is None else self.forgotten_order,
        )
        rest = _SEPARATOR.join([self._places, *self._waiting])
        if self._waiting or self._is_padded:  # a row that keeps its size is overwritten without moving its neighbours
            rest, self._is_padded = rest.ljust(_ROOM_BYTES, _PADDING), True
        return _NUMBERS.pack(*sums, *orders) + rest

    def _address(self, run: int, number: int) -> bytes:
        return b"%d,%d,%d," % (self._history, run, number)


def first_summary(history: int, forgotten_order: int | None) -> bytes:
    return _NUMBERS.pack(history, *[0] * 8, _NEVER if forgotten_order is None else forgotten_order)


def may_be_dislike(event: Event) -> bool:
    return event.rating is not None and (event.scale is None or event.is_dislike)
