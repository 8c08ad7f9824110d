"""Compiling one table of context.toml into an explicit rule: no preset, renaming or default reaches the device."""

import contextlib
import math
from typing import Any

from runtime.context.places import POSITION
from runtime.context.quality import Limits
from runtime.context.rules import KINDS, Scene
from runtime.context.spec import check_rule
from runtime.context.values import Unusable, as_key
from runtime.text import label_key
from trainer.conditions import presets
from trainer.conditions.bins import bin_labels
from trainer.conditions.clock_rules import CLOCKS
from trainer.conditions.rule_table import RuleTable

RuleSpec = dict[str, Any]

_PLACE_RADIUS_M = 150
_PLACES_LIMITS = {"max_age_s": 900, "max_accuracy_m": 200}  # a fix must be about as tight as the fences


def compile_rule(name: str, table: dict[str, Any]) -> RuleSpec:
    options = RuleTable(name, table)
    preset = label_key(options.text("preset")).replace("-", "_").replace(" ", "_")
    if preset and preset not in presets.PRESETS:
        raise options.error(f"has the unknown preset {preset!r}. The presets are: {', '.join(presets.PRESETS)}")
    options.defaults = presets.PRESETS.get(preset, {})
    if preset in CLOCKS:
        rule = {"kind": "clock", "source": options.text("source", "time"), "position": None, **CLOCKS[preset](options)}
    elif not preset and ("places" in options or "personal" in options):
        options.defaults = _PLACES_LIMITS
        rule = {"kind": "places", "source": POSITION, **_places(options)}
    else:
        rule = {"source": options.text("source", name), **_of_value(preset, options)}
    for key, default in Limits()._asdict().items():
        limit = options.number(key, default)
        rule[key] = None if limit == math.inf else limit
    if not rule["source"] or (rule["kind"] != "places" and label_key(rule["source"]) == POSITION != label_key(name)):
        raise options.error(f"cannot have the source {rule['source']!r}")
    _rename(rule, options)
    options.refuse_others()
    check_rule(name, rule)
    _refuse_two_meanings(rule, options)
    return rule


def _of_value(preset: str, options: RuleTable) -> RuleSpec:
    if ranges := options.defaults.get("ranges"):
        return {"kind": "bins", "edges": list(ranges), "outputs": [None, *ranges.values()], "units": {}}
    if preset == "temperature":
        return _temperature(options)
    if not preset and "edges" in options:
        return _bins(options, [], (-math.inf, math.inf), "")
    values = options.defaults.get("values", {}) | {
        as_key(value): options.as_text("values", label) for value, label in options.table("values").items()
    }
    if not values and label_key(options.text("source", options.name)) != label_key(options.name):
        raise options.error("has a source, so it needs a preset, values or edges")
    return {"kind": "map", "values": [[key, label] for key, label in values.items() if key]}


def _bins(options: RuleTable, edges: list[float], possible: tuple[float, float], unit: str) -> RuleSpec:
    edges = [options.as_number("edges", edge) for edge in options.array("edges", edges)]
    if not edges or edges != sorted(set(edges)) or not all(map(math.isfinite, edges)):
        raise options.error("needs edges that are finite and rise, such as [10, 20]")
    low, high = options.number("min", possible[0]), options.number("max", possible[1])
    if not low < edges[0] <= edges[-1] <= high:
        raise options.error(f"needs its edges between min ({low:g}) and max ({high:g})")
    outputs: list[str | None] = [*bin_labels(edges, unit)]
    if low > -math.inf:
        edges, outputs = [low, *edges], [None, *outputs]
    if high < math.inf:  # a bin leaves out its upper edge, but max itself is possible
        edges, outputs = [*edges, math.nextafter(high, math.inf)], [*outputs, None]
    return {"kind": "bins", "edges": edges, "outputs": outputs, "units": {}}


def _temperature(options: RuleTable) -> RuleSpec:
    unit_of = {spelt: unit for unit, spellings in presets.TEMPERATURE_SPELLINGS.items() for spelt in spellings}
    own = unit_of.get(label_key(options.text("unit")))
    if own is None:
        raise options.error("needs the unit C, F or K")

    def convert(degrees: float, unit: str, to: str) -> float:
        (scale, zero), (to_scale, to_zero) = presets.TEMPERATURE_UNITS[unit], presets.TEMPERATURE_UNITS[to]
        return degrees if unit == to else round((degrees - zero) / scale * to_scale + to_zero, 9)

    low, high = (convert(degrees, "c", own) for degrees in presets.TEMPERATURE_RANGE_C)
    rule = _bins(options, [convert(edge, "c", own) for edge in presets.TEMPERATURE_EDGES_C], (low, high), own.upper())
    rule["units"] = {spelt: [convert(edge, own, unit) for edge in rule["edges"]] for spelt, unit in unit_of.items()}
    return rule


def _places(options: RuleTable) -> RuleSpec:
    fences = []
    for label, circles in options.table("places").items():
        for circle in circles if isinstance(circles, list) else [circles]:
            if not isinstance(circle, dict):
                raise options.error(f"needs {{ latitude = ..., longitude = ..., radius_m = ... }} for {label!r}")
            fence = RuleTable(f"{options.name}.places.{label}", circle)
            latitude, longitude = fence.number("latitude"), fence.number("longitude")
            radius_m = fence.number("radius_m", _PLACE_RADIUS_M)
            fence.refuse_others()
            if not (abs(latitude) <= 90 and abs(longitude) <= 180 and 0 < radius_m < math.inf):
                raise fence.error("needs a latitude within ±90, a longitude within ±180 and a radius above 0")
            fences.append([label.strip(), latitude, longitude, radius_m])
    personal = [options.as_text("personal", name) for name in options.array("personal", [])]
    return {
        "fences": fences,
        "personal": [[as_key(name), name] for name in personal],
        "otherwise": options.text("otherwise", "elsewhere"),
    }


def _rename(rule: RuleSpec, options: RuleTable) -> None:
    """Put a data set's own labels in place of the rule's. An empty label is no label."""
    renaming = {as_key(old): options.as_text("rename", new) for old, new in options.table("rename").items()}
    own: dict[str, str] = {}

    def renamed(label: str | None) -> str | None:
        if not label:
            return None
        own[as_key(label)] = label
        return renaming.get(as_key(label), label) or None

    for field in rule.keys() & {"values", "personal"}:
        rule[field] = [[key, new] for key, label in rule[field] if (new := renamed(label))]
    if "outputs" in rule:
        rule["outputs"] = [renamed(label) for label in rule["outputs"]]
    if "fences" in rule:
        rule["fences"] = [[new, *circle] for label, *circle in rule["fences"] if (new := renamed(label))]
        rule["otherwise"] = renamed(rule["otherwise"])
    if strangers := renaming.keys() - own.keys():
        raise options.error(f"cannot rename {min(strangers)!r}. Its labels are: {', '.join(own.values()) or 'none'}")


def _refuse_two_meanings(spec: RuleSpec, options: RuleTable) -> None:
    """Where labels and raw values arrive under one name, a label must not be the raw value of another label."""
    if label_key(spec["source"]) != label_key(options.name):
        return
    rule = KINDS[spec["kind"]](spec)
    for label in dict.fromkeys(filter(None, rule.outputs)):
        with contextlib.suppress(Unusable):
            if as_key(other := rule.label(label, "", Scene())) != as_key(label):
                raise options.error(
                    f"takes {label!r} both as a label and as a value that means {other!r}. "
                    "Give the dimension a name that differs from its source"
                )
