"""The gateway protocol: one JSON object in, one out, with each sensor's latest reading remembered in between."""

import json
import time
from collections.abc import Callable, Iterator
from typing import IO, TYPE_CHECKING, Any

from runtime.context.clock import TIME
from runtime.errors import CarsError, InputError, StorageError
from runtime.gateway.answers import explanation_as_json, result_as_json
from runtime.limits import MAX_JSON_LINE_BYTES, MAX_REMEMBERED_READING_CHARS, MAX_STREAM_USERS, MAX_TEXT_CHARS
from runtime.personal.events import Scale
from runtime.text import as_id, label_key

if TYPE_CHECKING:
    from runtime.recommender import Recommender

Message = dict[str, Any]

FIELDS = {  # type -> the fields it needs, and those it may have
    "readings": (("readings",), ("user",)),
    "recommend": (
        ("user",),
        ("context", "k", "exclude", "only", "new_only", "min_new", "exact", "tags", "any_tags", "within_m"),
    ),
    "similar": (("item",), ("k",)),
    "predict": (("user", "items"), ("context",)),
    "explain": (("user", "item"), ("context",)),
    "feedback": (("user", "item"), ("context", "rating", "event_id")),
    "skip": (("user", "items"), ("context",)),
    "undo": (("user", "event_id"), ()),
    "history": (("user",), ()),
    "add_history": (("user", "events"), ()),
    "forget": (("user",), ()),
    "set_place": (("user", "name", "latitude", "longitude"), ("radius_m",)),
    "remove_place": (("user", "name"), ()),
    "set_item": (("item",), ("title", "tags", "position")),
    "retire_item": (("item",), ()),
}
SHAPES = {
    **dict.fromkeys(("id", "user", "item", "event_id"), ("text or an integer", (str, int))),
    **dict.fromkeys(("readings", "context"), ("an object", (dict,))),
    **dict.fromkeys(("exclude", "only", "tags", "any_tags", "items", "events", "position"), ("a list", (list,))),
    **dict.fromkeys(("new_only", "exact"), ("true or false", (bool,))),
    **dict.fromkeys(("rating", "within_m", "latitude", "longitude", "radius_m"), ("a number", (int, float))),
    **dict.fromkeys(("k", "min_new"), ("an integer", (int,))),
    **dict.fromkeys(("name", "title"), ("text", (str,))),
}


class Stream:
    """One conversation with a recommender. Not for several threads at once."""

    def __init__(self, recommender: "Recommender", clock: Callable[[], float] = time.time) -> None:
        self._recommender = recommender
        self._clock = clock
        self._shared: Message = {}
        self._personal: dict[str, Message] = {}  # the user heard from longest ago comes first

    def serve(self, source: IO[bytes], sink: IO[bytes]) -> None:
        """Answer each line as it arrives, until the input ends."""
        for line in _lines(source):
            sink.write(json.dumps(self.answer_line(line)).encode() + b"\n")
            sink.flush()

    def answer_line(self, line: bytes) -> Message:
        if len(line) > MAX_JSON_LINE_BYTES:
            return {"ok": False, "error": f"The line is longer than the limit of {MAX_JSON_LINE_BYTES:,} bytes."}
        try:
            message = json.loads(line)
        except (ValueError, RecursionError) as error:
            return {"ok": False, "error": f"The line is not JSON: {error}."}
        return self.answer(message)

    def answer(self, message: object) -> Message:
        echo = {}
        try:
            if not isinstance(message, dict):
                raise InputError("A message must be a JSON object.")
            fields = {name: value for name, value in message.items() if value is not None}
            if (request_id := fields.pop("id", None)) is not None:
                as_id(request_id, "id")
                echo["id"] = request_id
            answer = {**echo, "ok": True, **self._act(_checked_type(fields), fields)}
        except StorageError as error:
            return {**echo, "ok": False, "error": str(error), "retry": True}
        except CarsError as error:
            return {**echo, "ok": False, "error": str(error)}
        if refused := self._recommender.update_error:
            answer["warning"] = f"The earlier bundle is still in use. {refused}"
        return answer

    def _act(self, kind: str, fields: Message) -> Message:
        match kind:
            case "readings":
                self._remember(fields["readings"], as_id(fields["user"], "user") if "user" in fields else None)
            case "similar":
                return result_as_json(self._recommender.similar(**fields))
            case "set_item":
                self._recommender.set_item(**fields)
            case "retire_item":
                self._recommender.retire_item(**fields)
            case _:
                return self._act_for(as_id(fields.pop("user"), "user"), kind, fields)
        return {}

    def _act_for(self, user: str, kind: str, fields: Message) -> Message:
        recommender = self._recommender
        sensed = self._sensed(user, fields.pop("context", {}))
        if not self._is_dislike_everywhere(fields.get("rating"), sensed):
            sensed = self._with_clock(sensed)
        match kind:
            case "recommend":
                return result_as_json(recommender.recommend(user, sensed, **fields))
            case "predict":
                return {"ratings": recommender.predict(user, fields["items"], sensed)}
            case "explain":
                return explanation_as_json(recommender.explain(user, fields["item"], sensed))
            case "feedback":
                return {"event_id": recommender.feedback(user, sensed_context=sensed, **fields)}
            case "skip":
                recommender.skip(user, fields["items"], sensed)
            case "undo":
                recommender.undo(user, fields["event_id"])
            case "history":
                return {"events": recommender.history(user)}
            case "add_history":
                return {"added": recommender.add_history(user, fields["events"])}
            case "forget":
                self._personal.pop(user, None)
                recommender.forget(user)
            case "set_place":
                recommender.set_place(user, **fields)
            case "remove_place":
                recommender.remove_place(user, fields["name"])
        return {}

    def _remember(self, readings: Message, user: str | None) -> None:
        """A reading that does not say when it was taken gets the time of its arrival, so that it can go stale."""
        self._recommender.bundle.context.read(readings)  # a wrong name is this line's error, not the next request's
        for name, value in readings.items():
            if not _is_small(value):
                raise InputError(f"The reading {name!r} is over {MAX_REMEMBERED_READING_CHARS:,} characters of JSON.")
        memory = self._shared
        if user is not None:
            memory = self._personal[user] = self._personal.pop(user, {})
            if len(self._personal) > MAX_STREAM_USERS:
                del self._personal[next(iter(self._personal))]
        for name, value in readings.items():
            if value is None:
                memory.pop(label_key(name), None)
                continue
            reading = dict(value) if isinstance(value, dict) else {"value": value}
            if reading.get("time") is None:
                reading["time"] = self._clock()
            memory[label_key(name)] = reading

    def _sensed(self, user: str, context: Message) -> Message:
        """Shared readings, then the user's, then the request's: the later wins."""
        return {
            **self._shared,
            **self._personal.get(user, {}),
            **{label_key(name): value for name, value in context.items()},
        }

    def _is_dislike_everywhere(self, rating: object, sensed: Message) -> bool:
        """A dislike given with no usable reading must not be narrowed by the labels of the gateway's clock."""
        bundle = self._recommender.bundle
        if rating is None or rating != Scale.of(bundle.manifest["scale"]).low:
            return False
        situation = bundle.context.read(sensed)
        return not (situation.recordable or situation.position or situation.time_s)

    def _with_clock(self, sensed: Message) -> Message:
        """Give the clock rules the gateway's time, unless a reading gives or withholds it."""
        context = self._recommender.bundle.context
        if context.clock_source is None:
            return sensed
        if TIME in sensed and (sensed[TIME] is None or context.read({TIME: sensed[TIME]}).time_s is not None):
            return sensed
        return {label_key(context.clock_source): self._clock(), **sensed}


def _checked_type(fields: Message) -> str:
    """Take the type out of a message, and check the other fields against it."""
    kind = fields.pop("type", None)
    if not isinstance(kind, str) or kind not in FIELDS:
        raise InputError(f'A message needs a "type", one of: {", ".join(FIELDS)}.')
    needed, optional = FIELDS[kind]
    for name, value in fields.items():
        if name not in needed + optional:
            accepted = ", ".join(("id", *needed, *optional))
            raise InputError(f"Unknown field {name[:MAX_TEXT_CHARS]!r}. A {kind} message takes: {accepted}.")
        shape, types = SHAPES[name]
        if type(value) not in types:
            raise InputError(f"The field {name!r} must be {shape}.")
    for name in needed:
        if name not in fields:
            raise InputError(f"A {kind} message needs the field {name!r}.")
    return kind


def _is_small(value: object) -> bool:
    try:
        return len(json.dumps(value, ensure_ascii=False)) <= MAX_REMEMBERED_READING_CHARS
    except RecursionError:
        return False


def _lines(source: IO[bytes]) -> Iterator[bytes]:
    """Yield the lines that are not blank. One past the limit is cut just past it, and its rest is skipped."""
    while line := source.readline(MAX_JSON_LINE_BYTES + 1):
        if len(line) > MAX_JSON_LINE_BYTES or line.strip():
            yield line.removesuffix(b"\n")
        while len(line) > MAX_JSON_LINE_BYTES and not line.endswith(b"\n"):
            line = source.readline(MAX_JSON_LINE_BYTES + 1)
