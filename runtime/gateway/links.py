"""What the connections to other programs share."""

import logging
from typing import Protocol

from runtime.gateway.stream import Message
from runtime.text import printable

log = logging.getLogger("cars-serve")


class Health:
    """Whether a connection is up. A change is logged once, however often it is retried."""

    def __init__(self, peer: str) -> None:
        self._peer = peer
        self.connected = False
        self.error: str | None = None

    def up(self) -> None:
        self.connected, self.error = True, None
        log.info("Connected to %s.", self._peer)

    def down(self, error: str) -> None:
        if error != self.error:
            log.warning("Not connected to %s, and trying again: %s", self._peer, printable(error))
        self.connected, self.error = False, error

    def as_json(self) -> Message:
        return {"connected": self.connected, "error": self.error}


class Link(Protocol):
    def status(self) -> Message: ...

    async def run(self) -> None:
        """Keep the connection up until cancelled."""
