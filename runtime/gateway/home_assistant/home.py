"""The states of a home: its people, and the entities that a suggestion can run."""

from collections.abc import Iterable, Mapping

from runtime.gateway.stream import Message

# What a tap on a suggestion does, by domain. Locks, alarms, sirens and valves are left out on purpose:
# the list may change under a finger.
ACTIONS = {
    **{domain: f"{domain}.toggle" for domain in ("light", "switch", "fan", "cover", "climate", "humidifier")},
    "input_boolean": "input_boolean.toggle",
    "media_player": "media_player.media_play_pause",
    "scene": "scene.turn_on",
    "script": "script.turn_on",
    "button": "button.press",
    "input_button": "input_button.press",
    "vacuum": "vacuum.start",
}
WAYS_IN = ("door", "garage", "gate")  # the device classes of covers that are left out too
RUN_SCRIPT = "script.cars_run"


def domain_of(entity: str) -> str:
    return entity.partition(".")[0]


class Home:
    def __init__(self, states: Iterable[Message], config: Message, named: Mapping[str, str]) -> None:
        """`named` maps users to person entities. If it is empty, every person counts, under their entity's name."""
        self.states = {state["entity_id"]: state for state in states}
        self.temperature_unit: str = config["unit_system"]["temperature"]
        self._named = named

    def update(self, entity: str, state: Message | None) -> None:
        if state is None:
            self.states.pop(entity, None)
        else:
            self.states[entity] = state

    def people(self) -> Mapping[str, str]:
        """User -> person entity."""
        persons = (entity for entity in self.states if entity.startswith("person."))
        return self._named or {entity.removeprefix("person."): entity for entity in persons}

    def user_of(self, account: str) -> str | None:
        for user, person in self.people().items():
            if person in self.states and self.states[person]["attributes"].get("user_id") == account:
                return user
        return None

    def can_run(self, entity: str) -> bool:
        state = self.states.get(entity)
        if state is None or domain_of(entity) not in ACTIONS or entity == RUN_SCRIPT:
            return False
        return state["state"] != "unavailable" and state["attributes"].get("device_class") not in WAYS_IN

    def title(self, entity: str) -> str:
        return str(self.states[entity]["attributes"].get("friendly_name") or entity)
