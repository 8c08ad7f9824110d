"""Gives an MQTT feedback an event ID that is the same when the message comes again, so that it counts once.

A message comes again when an acknowledgement is lost. If it was ours, the broker marks the copy as a duplicate and
keeps its packet number. If it was the broker's, the sender repeats it, and only the message's own `id` shows that.
"""

import os
import time
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from runtime.files import replacing

SENDER_REPEATS_WITHIN_S = 600
REMEMBERED_MESSAGES = 1_024


class Deliveries:
    """The broker sends one message at a time, so the file holds only the latest packet's number and a random salt."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._recent: dict[bytes, tuple[float, str]] = {}  # a message with an `id` -> when it came, and its salt

    def event_id(self, content: bytes, packet: int, *, duplicate: bool, has_id: bool) -> str:
        digest, now = sha256(content).digest(), time.monotonic()
        came, salt = self._recent.pop(digest, (now, ""))
        if not salt or now - came > SENDER_REPEATS_WITHIN_S:
            came, salt = now, (duplicate and self._salt_of(packet)) or os.urandom(16).hex()
        if has_id:
            self._recent[digest] = came, salt
            if len(self._recent) > REMEMBERED_MESSAGES:
                del self._recent[next(iter(self._recent))]
        if packet:  # a message at QoS 0 has none, and is never sent again
            with replacing(self._path, personal=True) as draft:
                draft.write_text(f"{packet} {salt}")
        return f"mqtt-{sha256(salt.encode() + digest).hexdigest()[:20]}"

    def mark_listening(self) -> None:
        with suppress(OSError):  # an outage then merely counts as a long one
            self._path.touch(0o600)

    def seconds_away(self) -> float:
        """At most this long has passed since the gateway last listened, in this process or an earlier one."""
        try:
            return abs(time.time() - self._path.stat().st_mtime)
        except OSError:
            return float("inf")

    def _salt_of(self, packet: int) -> str:
        try:
            number, _, salt = self._path.read_text(errors="replace").partition(" ")
        except FileNotFoundError:
            return ""
        return salt if number == str(packet) else ""
