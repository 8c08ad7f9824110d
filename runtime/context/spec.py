"""Checking a compiled spec, which comes from a manifest that anyone may have edited."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any

from runtime.context.clock import CALENDAR, OFFSETS
from runtime.context.places import POSITION
from runtime.context.values import as_number
from runtime.errors import InputError
from runtime.limits import MAX_CONDITIONS, MAX_DIMENSIONS, MAX_RULE_ENTRIES, MAX_TEXT_CHARS
from runtime.text import label_key

Check = Callable[[Any], bool]


def _text(value: Any) -> bool:
    return isinstance(value, str) and len(value) <= MAX_TEXT_CHARS


def _number(value: Any) -> bool:
    return not isinstance(value, str) and not math.isnan(as_number(value))


def _size(value: Any) -> bool:
    return _number(value) and bool(value >= 0)


def _optional(check: Check) -> Check:
    return lambda value: value is None or check(value)


def _list(check: Check, longest: int = MAX_RULE_ENTRIES) -> Check:
    return lambda value: isinstance(value, list) and len(value) <= longest and all(map(check, value))


def _row(*checks: Check) -> Check:
    return lambda value: (
        isinstance(value, list)
        and len(value) == len(checks)
        and all(check(part) for check, part in zip(checks, value, strict=True))
    )


def _edges(value: Any) -> bool:
    return _list(_number)(value) and all(low < high for low, high in pairwise(value))


def _latitude(value: Any) -> bool:
    return _number(value) and bool(abs(value) <= 90)


def _longitude(value: Any) -> bool:
    return _number(value) and bool(abs(value) <= 180)


_EVERY_RULE: dict[str, Check] = {
    "source": _text,
    "max_age_s": _optional(_size),
    "max_accuracy_m": _optional(_size),
    "min_confidence": _size,
}
_BINNED: dict[str, Check] = {"edges": _edges, "outputs": _list(_optional(_text))}
_FIELDS: dict[str, dict[str, Check]] = {
    "map": {"values": _list(_row(_text, _text))},
    "bins": {**_BINNED, "units": lambda units: isinstance(units, dict) and all(map(_edges, units.values()))},
    "clock": {
        **_BINNED,
        "of": lambda of: of in (*CALENDAR, "sun"),
        "position": _optional(_row(_latitude, _longitude)),
    },
    "places": {
        "source": lambda source: bool(source == POSITION),
        "fences": _list(_row(_text, _latitude, _longitude, _size)),
        "personal": _list(_row(_text, _text)),
        "otherwise": _optional(_text),
    },
}


def check_rule(name: str, rule: Any) -> None:
    if not isinstance(rule, dict) or rule.get("kind") not in tuple(_FIELDS):
        raise InputError(f"The context rule {name!r} is not of a known kind: {', '.join(_FIELDS)}.")
    for field, check in (_EVERY_RULE | _FIELDS[rule["kind"]]).items():
        if field not in rule or not check(rule[field]):
            raise InputError(f"The context rule {name!r} has a missing, invalid or oversized {field!r}.")
    if rule["kind"] in ("bins", "clock"):
        scales = [rule["edges"], *(rule["units"].values() if rule["kind"] == "bins" else ())]
        if any(len(edges) + 1 != len(rule["outputs"]) for edges in scales):
            raise InputError(f"The context rule {name!r} needs one more output than it has edges.")


def check_spec(spec: Any) -> None:
    if not isinstance(spec, dict) or not isinstance(spec.get("dimensions"), list):
        raise InputError("The context has no list of dimensions.")
    dimensions = spec["dimensions"]
    check_dimension_count(len(dimensions))
    if not _list(_text, MAX_CONDITIONS)(spec.get("left_out", [])) or not _optional(_text)(spec.get("timezone")):
        raise InputError("The context has an invalid 'left_out' or 'timezone'.")
    if spec.get("offsets", "all") not in OFFSETS:
        raise InputError("The context has an invalid 'offsets'.")
    conditions = 0
    for dimension in dimensions:
        if not isinstance(dimension, dict) or not _text(dimension.get("name")):
            raise InputError("A context dimension has no valid name.")
        name, labels = dimension["name"], dimension.get("labels")
        if not isinstance(labels, list) or not all(map(_text, labels)):
            raise InputError(f"The context dimension {name!r} has no valid list of labels.")
        conditions += len(labels)
        if conditions > MAX_CONDITIONS:
            raise InputError(f"With {name!r} the context has more than the limit of {MAX_CONDITIONS:,} labels.")
        if dimension.get("rule") is not None:
            check_rule(name, dimension["rule"])
    if len({label_key(dimension["name"]) for dimension in dimensions}) < len(dimensions):
        raise InputError("Two context dimensions have the same name.")


def check_dimension_count(count: int) -> None:
    if count > MAX_DIMENSIONS:
        raise InputError(f"The context has {count:,} dimensions; the limit is {MAX_DIMENSIONS:,}.")
