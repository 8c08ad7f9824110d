"""Each person's suggestions as the states of entities."""

from runtime.gateway.home_assistant.home import ACTIONS, Home, domain_of
from runtime.gateway.links import log
from runtime.gateway.stream import Message, Stream

PREFIX = "sensor.cars_"
MAX_STATE_CHARS = 255  # Home Assistant's limit
ICON = "mdi:lightbulb-auto-outline"
UNAVAILABLE = {"state": "unavailable", "attributes": {}}


def suggestion_states(stream: Stream, home: Home, count: int) -> dict[str, Message]:
    """sensor.cars_ana holds the whole list. The built-in cards cannot loop, so each place has an entity too."""
    states = {}
    runnable = list(filter(home.can_run, home.states))
    for user, person in home.people().items():
        if person not in home.states:
            continue
        answer = stream.answer({"type": "recommend", "user": user, "k": count, "only": runnable})
        if not answer["ok"]:
            log.warning("There are no suggestions for %s: %s", person, answer["error"])
        listed = [_suggestion(home, entry["item"]) for entry in answer.get("items", ())]
        entity, name = PREFIX + person.partition(".")[2], f"Suggestions for {home.title(person)}"
        whole = {"friendly_name": name, "suggestions": listed, "context": answer.get("context", {})}
        states[entity] = _state(listed[0] if listed else {}, whole)
        for place in range(count):
            suggestion = listed[place] if place < len(listed) else {}
            name = suggestion.get("title", "No suggestion")
            states[f"{entity}_top_{place + 1}"] = _state(suggestion, {"friendly_name": name})
    return states


def _suggestion(home: Home, entity: str) -> Message:
    return {"item": entity, "title": home.title(entity), "action": ACTIONS[domain_of(entity)]}


def _state(suggestion: Message, attributes: Message) -> Message:
    state = suggestion.get("title", "unknown")[:MAX_STATE_CHARS]
    return {"state": state, "attributes": {"icon": ICON, **suggestion, **attributes}}
