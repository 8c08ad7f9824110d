"""The OpenAPI description, made from the stream's own table of messages."""

from importlib.metadata import version
from typing import Any

from runtime.gateway.stream import FIELDS, SHAPES
from runtime.limits import MAX_JSON_LINE_BYTES

Schema = dict[str, Any]

_JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", dict: "object", list: "array"}
_TEXT, _NUMBER, _OBJECT = ({"type": kind} for kind in ("string", "number", "object"))
_TEXTS = _OBJECT | {"additionalProperties": _TEXT}
_ERRORS = {
    "400": "The message is wrong. Nothing was changed.",
    "401": "The token is missing or wrong.",
    "403": "The request came from a page of another origin, or under another host name.",
    "413": f"The body is over {MAX_JSON_LINE_BYTES:,} bytes.",
    "415": "The body is compressed, or is declared as text/plain.",
    "503": "A file cannot be read or written. The same message may succeed later.",
}


def _object(**properties: Schema) -> Schema:
    return {"type": "object", "properties": properties}


def _list(entry: Schema) -> Schema:
    return {"type": "array", "items": entry}


def _or_null(schema: Schema) -> Schema:
    return schema | {"type": [schema["type"], "null"]}


_ENTRY = _object(
    item=_TEXT,
    score=_NUMBER,
    title=_or_null(_TEXT),
    probability=_or_null(_NUMBER),
    tags=_list(_TEXT),
    position=_or_null(_list(_NUMBER)),
    distance_m=_or_null(_NUMBER),
)

# What a message's answer adds. One that is not listed is described with the common fields alone.
_ANSWERS: dict[str, Schema] = {
    **{kind: {"items": _list(_ENTRY), "context": _TEXTS, "ignored": _TEXTS} for kind in ("recommend", "similar")},
    "predict": {"ratings": _list(_NUMBER)},
    "explain": {
        "item": _TEXT,
        "score": _NUMBER,
        "conditions": _list(_OBJECT),
        "events": _list(_OBJECT),
        "reasons": _list(_object(text=_TEXT, effect=_NUMBER)),
    },
    "feedback": {"event_id": _TEXT},
    "history": {"events": _list(_OBJECT)},
    "add_history": {"added": {"type": "integer"}},
    "status": {"version": _TEXT, "uptime_s": _NUMBER, "bundle": _OBJECT, "mqtt": _OBJECT, "home_assistant": _OBJECT},
}


def describe(needs_token: bool) -> Schema:
    paths = {
        f"/v1/{kind}": {"post": _operation(kind) | {"requestBody": {"required": True} | _content(_request(kind))}}
        for kind in FIELDS
    }
    failure = _object(ok={"const": False}, error=_TEXT, retry={"const": True}) | {"required": ["ok", "error"]}
    return {
        "openapi": "3.1.0",
        "info": {"title": "cars-serve", "version": version("cars-edge")},
        "paths": paths | {"/v1/status": {"get": _operation("status")}},
        "components": {
            "responses": {status: {"description": text} | _content(failure) for status, text in _ERRORS.items()},
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
        "security": [{"token": []}] if needs_token else [],
    }


def _operation(kind: str) -> Schema:
    answer = _object(ok={"const": True}, id=_field("id"), warning=_TEXT, **_ANSWERS.get(kind, {}))
    errors = {status: {"$ref": f"#/components/responses/{status}"} for status in _ERRORS}
    done = {"description": "Done. Whatever it stored is on disk."} | _content(answer | {"required": ["ok"]})
    return {"operationId": kind, "responses": {"200": done} | errors}


def _request(kind: str) -> Schema:
    needed, optional = FIELDS[kind]
    fields = {name: _field(name, nullable=name not in needed) for name in (*needed, *optional, "id")}
    return _object(**fields, type={"enum": [kind, None]}) | {"required": list(needed), "additionalProperties": False}


def _field(name: str, *, nullable: bool = False) -> Schema:
    return {"type": [*(_JSON_TYPES[kind] for kind in SHAPES[name][1]), *(["null"] if nullable else [])]}


def _content(schema: Schema) -> Schema:
    return {"content": {"application/json": {"schema": schema}}}
