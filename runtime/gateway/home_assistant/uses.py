"""Tells what a person did from all the other service calls."""

import time
from datetime import datetime

from runtime.gateway.home_assistant.connection import Connection, RefusedError
from runtime.gateway.home_assistant.home import ACTIONS, Home, domain_of
from runtime.gateway.home_assistant.suggestions import PREFIX
from runtime.gateway.stream import Message

REMEMBERED_CONTEXTS = 10_000
TARGETS = ("entity_id", "device_id", "area_id", "floor_id", "label_id")
SCRIPT_SERVICES = ("turn_on", "turn_off", "toggle", "reload")
GENERIC_SERVICES = ("turn_on", "turn_off", "toggle")
_ULID_DIGITS = str.maketrans("ABCDEFGHJKMNPQRSTVWXYZ", "ABCDEFGHIJKLMNOPQRSTUV")


class Uses:
    """A person's call has their account in its context, and an automation's has none.

    The steps of a script or a scene share the context of the call that started it, so only a context's first counts.
    """

    def __init__(self, connection: Connection, home: Home) -> None:
        self._connection, self._home = connection, home
        self._since = time.monotonic()
        self._contexts: dict[str, None] = {}

    async def of(self, event: Message) -> list[tuple[str, str]]:
        """A user and an entity for each use in a call_service event."""
        context, call = event["context"], event["data"]
        if not context["user_id"] or context["parent_id"] or not self._is_first(event):
            return []
        user, data = self._home.user_of(context["user_id"]), call.get("service_data") or {}
        if user is None or _runs_a_suggestion(data):
            return []
        entities = await self._entities(call["domain"], call["service"], data)
        return [(user, entity) for entity in sorted(entities) if self._home.can_run(entity)]

    def _is_first(self, event: Message) -> bool:
        context = event["context"]["id"]
        if context in self._contexts:
            return False
        self._contexts[context] = None
        if len(self._contexts) > REMEMBERED_CONTEXTS:
            del self._contexts[next(iter(self._contexts))]
        # The ID is a ULID, which starts with its time. A context older than this connection began unseen.
        made_s = int(context[:10].translate(_ULID_DIGITS), 32) / 1000 if len(context) == 26 else None
        fired_s = datetime.fromisoformat(event["time_fired"]).timestamp()
        return made_s is None or fired_s - made_s <= time.monotonic() - self._since + 0.001

    async def _entities(self, domain: str, service: str, data: Message) -> list[str]:
        if domain == "script" and service not in SCRIPT_SERVICES:
            return [f"script.{service}"]
        generic = domain == "homeassistant" and service in GENERIC_SERVICES
        target = {name: data[name] for name in TARGETS if name in data}
        if not target or not (generic or domain in ACTIONS):
            return []
        try:
            found = await self._connection.ask("extract_from_target", target=target)
        except RefusedError:
            return []  # such as a target that Home Assistant itself finds malformed
        return [entity for entity in found["referenced_entities"] if generic or domain_of(entity) == domain]


def _runs_a_suggestion(data: Message) -> bool:
    """The card gives its script the suggestion's entity, directly or through script.turn_on."""
    fields = data["variables"] if isinstance(data.get("variables"), dict) else data
    return str(fields.get("suggestion")).startswith(PREFIX)
