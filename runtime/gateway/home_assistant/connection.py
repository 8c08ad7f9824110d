"""One authenticated connection to Home Assistant's WebSocket API. It has no way to call a service."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import count
from typing import Any
from urllib.parse import urlsplit

import aiohttp

from runtime.errors import InputError
from runtime.gateway.stream import Message

TOKEN_VARIABLE = "HASS_TOKEN"
PATIENCE_S = 30
HEARTBEAT_S = 55
MAX_MESSAGE_BYTES = 64 * 2**20  # all the states of a large installation come in one


class RefusedError(Exception):
    """Home Assistant said no to a command."""


class TokenError(Exception):
    """Trying again soon would only get this address banned."""


def checked_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and parts.username is None:
            return url.rstrip("/")
    except ValueError:
        pass
    raise InputError("Write --home-assistant as an address such as http://homeassistant.local:8123.")


class Connection:
    def __init__(self, session: aiohttp.ClientSession, socket: aiohttp.ClientWebSocketResponse, url: str) -> None:
        self._session, self._socket, self._url = session, socket, url
        self._numbers = count(1)
        self._events: deque[Message] = deque()  # those that came while a command waited for its result

    async def receive(self) -> Message:
        message = await self._socket.receive()
        if message.type is not aiohttp.WSMsgType.TEXT:
            raise ConnectionError("The connection was closed.")
        return dict(message.json())

    async def ask(self, kind: str, **fields: Any) -> Any:
        """Only for the task that also takes the events."""
        number = next(self._numbers)
        async with asyncio.timeout(PATIENCE_S):
            await self._socket.send_json({"id": number, "type": kind, **fields})
            while (message := await self.receive())["type"] == "event":
                self._events.append(message["event"])
        if not message["success"]:
            raise RefusedError(f"It refused {kind}: {message['error']['message']}")
        return message["result"]

    async def next_event(self) -> Message:
        return self._events.popleft() if self._events else dict((await self.receive())["event"])

    async def set_state(self, entity: str, state: Message) -> None:
        """The WebSocket API has no command for this, so it goes through the REST API."""
        async with self._session.post(f"{self._url}/api/states/{entity}", json=state, allow_redirects=False) as answer:
            if answer.status not in (200, 201):
                raise RefusedError(f"It refused to set {entity}: {answer.status} {answer.reason}.")


@asynccontextmanager
async def connected(url: str, token: str) -> AsyncIterator[Connection]:
    headers, timeout = {"Authorization": f"Bearer {token}"}, aiohttp.ClientTimeout(PATIENCE_S)
    async with (
        aiohttp.ClientSession(headers=headers, timeout=timeout) as session,
        session.ws_connect(
            f"{url}/api/websocket",
            heartbeat=HEARTBEAT_S,
            max_msg_size=MAX_MESSAGE_BYTES,
            timeout=aiohttp.ClientWSTimeout(ws_close=1),
        ) as socket,
    ):
        connection = Connection(session, socket, url)
        async with asyncio.timeout(PATIENCE_S):
            await connection.receive()
            await socket.send_json({"type": "auth", "access_token": token})
            if (await connection.receive())["type"] != "auth_ok":
                raise TokenError(f"It does not accept the token in ${TOKEN_VARIABLE}.")
        if not (await connection.ask("auth/current_user"))["is_admin"]:
            raise TokenError(f"The token in ${TOKEN_VARIABLE} must be an administrator's, to publish entities.")
        yield connection
