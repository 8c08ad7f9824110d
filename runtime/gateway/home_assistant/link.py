"""Keeps a recommender and Home Assistant in step, through restarts of either."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress

import aiohttp

from runtime.gateway.home_assistant.connection import Connection, RefusedError, TokenError, connected
from runtime.gateway.home_assistant.home import Home
from runtime.gateway.home_assistant.readings import Readings, Sensor
from runtime.gateway.home_assistant.suggestions import UNAVAILABLE, suggestion_states
from runtime.gateway.home_assistant.uses import Uses
from runtime.gateway.links import Health, log
from runtime.gateway.stream import Message, Stream

LONGEST_RETRY_S = 15
TOKEN_RETRY_S = 600
REFRESH_S = 45  # suggestions follow the clock, and feedback from elsewhere
SETTLE_S = 0.2  # changes come in bursts
FAREWELL_S = 2
FAILURES = (aiohttp.ClientError, OSError, RefusedError)


class HomeAssistantLink:
    def __init__(
        self, stream: Stream, url: str, token: str, *, sensors: Sequence[Sensor], people: Mapping[str, str], count: int
    ) -> None:
        self._stream, self._url, self._token, self._people, self._count = stream, url, token, people, count
        self._readings = Readings(stream, sensors)
        self._health = Health(f"Home Assistant at {url}")
        self._changed = asyncio.Event()
        self._home: Home | None = None

    def status(self) -> Message:
        home = self._home
        return self._health.as_json() | {
            "users": list(home.people()) if home else [],
            "absent_entities": self._readings.absent_entities(home) if home else [],
        }

    async def run(self) -> None:
        wait_s = 0.5
        while True:
            try:
                async with connected(self._url, self._token) as connection:
                    await self._follow(connection)
            except Exception as error:  # whatever the other side sends, HTTP and MQTT must go on
                wait_s = 1 if self._health.connected else min(2 * wait_s, LONGEST_RETRY_S)
                wait_s = TOKEN_RETRY_S if isinstance(error, TokenError) else wait_s
                self._health.down(_in_words(error))
            self._home = None
            self._readings.update(None)
            await asyncio.sleep(wait_s)

    async def _follow(self, connection: Connection) -> None:
        config = await connection.ask("get_config")
        await connection.ask("subscribe_events", event_type="state_changed")
        self._home = home = Home(await connection.ask("get_states"), config, self._people)
        uses = Uses(connection, home)
        await connection.ask("subscribe_events", event_type="call_service")
        self._readings.update(home)
        published: dict[str, Message] = {}  # empty at each connection: Home Assistant forgets them when it restarts
        try:
            await self._publish(connection, home, published)
            self._health.up()
            async with asyncio.TaskGroup() as group:
                group.create_task(self._listen(connection, home, uses))
                group.create_task(self._keep_publishing(connection, home, published))
        except asyncio.CancelledError:
            with suppress(*FAILURES):
                async with asyncio.timeout(FAREWELL_S):
                    for entity in published:
                        await connection.set_state(entity, UNAVAILABLE)
            raise

    async def _listen(self, connection: Connection, home: Home, uses: Uses) -> None:
        while True:
            event = await connection.next_event()
            if event["event_type"] == "state_changed":
                self._take_state(home, event["data"]["entity_id"], event["data"]["new_state"])
                continue
            for user, entity in await uses.of(event):
                event_id = f"ha-{event['context']['id']}-{entity}"
                answer = self._stream.answer({"type": "feedback", "user": user, "item": entity, "event_id": event_id})
                if not answer["ok"]:
                    log.warning("A use of %s was not stored: %s", entity, answer["error"])
                self._changed.set()

    def _take_state(self, home: Home, entity: str, state: Message | None) -> None:
        could_run = home.can_run(entity)
        home.update(entity, state)
        if is_reading := self._readings.depend_on(entity):
            self._readings.update(home)
        if is_reading or home.can_run(entity) != could_run:
            self._changed.set()

    async def _keep_publishing(self, connection: Connection, home: Home, published: dict[str, Message]) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(REFRESH_S):
                    await self._changed.wait()
            await asyncio.sleep(SETTLE_S)
            self._changed.clear()
            self._readings.update(home)  # a state that still holds is as of now
            await self._publish(connection, home, published)

    async def _publish(self, connection: Connection, home: Home, published: dict[str, Message]) -> None:
        states = dict.fromkeys(published, UNAVAILABLE) | suggestion_states(self._stream, home, self._count)
        for entity, state in states.items():
            if published.get(entity) != state:
                await connection.set_state(entity, state)
                published[entity] = state


def _in_words(error: BaseException) -> str:
    if isinstance(error, ExceptionGroup):
        return _in_words(error.exceptions[0])
    if isinstance(error, TimeoutError):
        return "It does not answer."
    return str(error) if isinstance(error, (*FAILURES, TokenError)) else f"It sent something unexpected: {error!r}."
