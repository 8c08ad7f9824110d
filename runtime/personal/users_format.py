"""The layout of a users file, which its writer and its reader share.

Each user has a run of numbered blocks: their distinct items, their row, their dislikes, their log rows as packed
arrays, and their feedback as JSON. Reading the latest events of a long history touches only the last blocks of each.
Block 0 is JSON: the checkpoint's stamp, the dimensions with their labels, and the scale.
"""

import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from runtime.personal.database import DIRECTORY_COLUMNS, Format
from runtime.personal.events import Event

_TABLES = (
    f"CREATE TABLE users {DIRECTORY_COLUMNS}",
    "CREATE TABLE blocks (number INTEGER PRIMARY KEY, data BLOB, checksum INTEGER)",
)
FORMAT = Format(
    name="users file",
    application_id=int.from_bytes(b"CEus"),
    schemas={1: _TABLES, 2: _TABLES},
    remedy="Copy it again, or run cars-export.",
)
EVENTS_PER_BLOCK = 1_024
ENTRY = struct.Struct("<QQQ")  # the user's first block, number of log rows and number of feedback events
VERSION_1_ENTRY = struct.Struct("<QQ")  # its feedback was packed among the log rows

Dimensions = Sequence[tuple[str, Sequence[str]]]


class StoredUser(NamedTuple):
    items: bytes  # JSON: every distinct item
    row: bytes  # float32; empty where the model has none
    dislikes: list[Event]
    log: NDArray[np.void]  # of `log_row_type`, in history order
    feedback: list[Event]  # exactly as a device stored them, in history order


def log_row_type(dimensions: Dimensions, version: int = FORMAT.version) -> np.dtype[np.void]:
    """`item` is a position among the user's own items. NaN is no rating, time or offset."""
    condition = np.min_scalar_type(sum(len(labels) for _, labels in dimensions)).newbyteorder("<")
    fields = [("item", "<u4"), ("rating", "<f4"), ("uses", "<f4"), ("time_s", "<f8")]
    fields += [("id", "<i8")] if version == 1 else [("offset_s", "<f4"), ("order", "<i8")]
    return np.dtype([*fields, ("conditions", condition, (len(dimensions),))])


def log_orders(time_s: NDArray[Any]) -> NDArray[np.int64]:
    """`in_arrival_order` for the times of one user's rows."""
    steps = np.arange(1, len(time_s) + 1)
    microseconds = np.rint(np.where(time_s > 0, time_s, 0) * 1e6).astype(np.int64)
    orders: NDArray[np.int64] = np.maximum.accumulate(np.maximum(microseconds - steps, 0)) + steps
    return orders


def owner(header_checksum: int, user: str) -> bytes:
    """Part of each block's checksum, so that a file copied over an open one cannot be read as a mix of both."""
    return b"%d,%b," % (header_checksum, user.encode())
