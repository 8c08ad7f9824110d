"""Building a log's conditions and the spec that reproduces them on a device."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from runtime.context.clock import find_zone
from runtime.context.numbering import first_conditions
from runtime.context.rules import KINDS, MapRule, PlacesRule, Rule
from runtime.context.spec import check_dimension_count, check_spec
from runtime.context.values import MISSING, as_key, as_number
from runtime.errors import InputError
from runtime.limits import MAX_TEXT_CHARS
from runtime.text import label_key, printable
from trainer.conditions.rules_file import Rules
from trainer.phrases import counted
from trainer.reading.cells.column import Column
from trainer.reading.context.labels import (
    FEWEST_USERS_PER_LABEL,
    PRIVATE_ABOVE_USERS,
    Labelled,
    column_labels,
    merge_spellings,
    rare_labels,
)
from trainer.reading.context.sensors import RuleResult, Sensors
from trainer.reading.context.uses import ColumnUses

_SHOWN_LABELS = 4


def build_conditions(
    frame: pd.DataFrame,
    user: NDArray[np.int32],
    rules: Rules | None,
    notes: list[str],
    *,
    decimal: str = ".",
    day_first: bool | None = None,
    from_device: bool = False,
) -> tuple[dict[str, Any], NDArray[np.int32], NDArray[np.float64], NDArray[np.float32]]:
    """Return a Log's `context`, `conditions`, `time_s` and `offset_s`. `notes` is told of every loss."""
    rules = rules or Rules()
    said: list[str] = []
    uses = ColumnUses(_columns(frame, decimal, day_first, said), rules, said, from_device=from_device)
    check_dimension_count(len(uses.dimensions))
    zone_spec = _timezone_of(uses, said) if rules.timezone in (None, "UTC") else {}
    zone_spec = zone_spec if zone_spec.get("timezone") else rules.zone_spec
    sensors = Sensors(uses, find_zone(rules.timezone or "UTC", zone_spec.get("offsets", "all")), len(user))
    is_private = np.count_nonzero(np.bincount(user)) > PRIVATE_ABOVE_USERS
    dimensions: list[dict[str, Any]] = []
    by_dimension = np.empty((len(uses.dimensions), len(user)), np.int32)
    left_out: list[str] = []
    for name, spec in uses.dimensions.items():
        rule = KINDS[spec["kind"]](spec) if spec else None
        column = uses.columns.get(label_key(name))
        labelled = _label_rows(name, rule, None if column in uses.coordinates else column, sensors, said)
        labels, place = merge_spellings(labelled, _outputs(rule)) if labelled else ([], np.empty(0, np.int32))
        if labelled and labels and is_private:
            labels, place = _without_rare(name, labelled, labels, place, user, said)
        if labelled is None or not labels:
            source = rule.source if rule else name
            why = "no row has a usable label" if labelled else f"the log has no column {source!r}"
            said.append(f"{name}: left out, because {why}.")
            left_out += [name, source]
            continue
        dimensions.append({"name": name, "labels": labels, **({"rule": spec} if spec else {})})
        numbers = np.where(place < 0, 0, place + first_conditions({"dimensions": dimensions})[-1])
        by_dimension[len(dimensions) - 1] = numbers.astype(np.int32)[labelled.codes]
    left_out += _unused(uses, sensors, said)
    kept = {
        label_key(name) for entry in dimensions for name in (entry["name"], entry.get("rule", {}).get("source", ""))
    }
    context = {
        "dimensions": dimensions,
        "left_out": [name for name in dict.fromkeys(left_out) if label_key(name) not in kept],
        **zone_spec,
    }
    check_spec(context)
    notes.extend(map(printable, said))
    return context, np.ascontiguousarray(by_dimension[: len(dimensions)].T), sensors.time_s, sensors.offset_s


def _columns(frame: pd.DataFrame, decimal: str, day_first: bool | None, notes: list[str]) -> dict[str, Column]:
    columns: dict[str, Column] = {}
    for heading, cells in frame.items():
        name = str(heading).strip()
        if twin := columns.get(label_key(name)):
            raise InputError(f"The columns {twin.name!r} and {name!r} have the same name. Rename or --ignore one.")
        column = columns[label_key(name)] = Column(name, cells, decimal, day_first)
        if column.overlong:
            notes.append(_lost(name, column.counts[column.overlong].sum(), f"of over {MAX_TEXT_CHARS:,} characters"))
    return columns


def _outputs(rule: Rule | None) -> list[str]:
    return [label for label in (rule.outputs if rule else ()) if label is not None]


def _label_rows(
    name: str, rule: Rule | None, column: Column | None, sensors: Sensors, notes: list[str]
) -> Labelled | None:
    """As on the device, a label under the dimension's own name outranks the raw reading."""
    outputs = _outputs(rule)
    only_labels = rule is None or (isinstance(rule, MapRule) and not outputs)
    result = sensors.apply(rule) if rule and not only_labels else None
    given = had_label = None
    if column:
        is_source = rule is not None and result is not None and label_key(rule.source) == label_key(name)
        only_outputs = is_source and not isinstance(rule, PlacesRule)
        if rule and only_outputs:
            column = sensors.possible_labels(rule, column)
        given = column_labels(column, outputs, only_outputs=only_outputs)
        _note_labels(column, given, outputs, notes)
        had_label = given.present() if rule else None
        if rule and had_label is not None and label_key(rule.source) == label_key(name):
            checked = RuleResult(np.where(had_label, given.codes, -1), {})
            sensors.drop_faulty(checked, name, rule.limits)
            notes += [_lost(name, rows.sum(), reason) for reason, rows in checked.rejected.items() if rows.any()]
            given = Labelled.of(checked.codes, given.labels)
    elif isinstance(rule, PlacesRule) and rule.personal and result:
        notes.append(f"{name}: personal places are learnt from a column {name!r} of labels, and the log has none.")
    if rule is None or result is None:
        return given
    for reason, rows in result.rejected.items():
        if count := np.count_nonzero(rows if had_label is None else rows & ~had_label):
            notes.append(_lost(name, count, reason))
    derived = Labelled.of(result.codes, [*rule.outputs, None])
    return given.over(derived) if given else derived


def _note_labels(column: Column, given: Labelled, outputs: list[str], notes: list[str]) -> None:
    used = np.flatnonzero(column.counts).tolist()
    blank = [code for code in used if given.labels[code] is None and column.keys[code] and column.keys[code] in MISSING]
    if blank:
        spelt = _some([column.keys[code] for code in blank])
        notes.append(_lost(column.name, column.counts[blank].sum(), f"spelt {spelt}"))
    own = set(map(as_key, outputs))
    if outputs and (
        extra := [column.keys[code] for code in used if given.labels[code] and column.keys[code] not in own]
    ):
        notes.append(f"{column.name}: the log has labels that the rule never gives: {_some(extra)}.")


def _without_rare(
    name: str,
    labelled: Labelled,
    labels: list[str],
    place: NDArray[np.int32],
    user: NDArray[np.int32],
    notes: list[str],
) -> tuple[list[str], NDArray[np.int32]]:
    """Labels ship in the bundle, where one that only a person or two have could give them away."""
    rare = rare_labels(labelled, place, user)
    if rare.any():
        rows = labelled.counts[np.append(rare, False)[place]].sum()
        why = f"with {rare.sum():,} of the labels, each from fewer than {FEWEST_USERS_PER_LABEL} users,"
        notes.append(_lost(name, rows, why).removesuffix(".") + ", for privacy.")
    moved = np.append(np.where(rare, -1, np.cumsum(~rare) - 1), -1).astype(np.int32)
    return [label for label, is_rare in zip(labels, rare, strict=True) if not is_rare], moved[place]


def _unused(uses: ColumnUses, sensors: Sensors, notes: list[str]) -> list[str]:
    dimensions = {label_key(name) for name in uses.dimensions}
    unused = [column for key, column in uses.columns.items() if column not in sensors.used and key not in dimensions]
    notes += [
        f"{column.name}: left out, because {uses.objections.get(column, 'no rule uses it')}." for column in unused
    ]
    return [column.name for column in unused]


def _timezone_of(uses: ColumnUses, notes: list[str]) -> dict[str, Any]:
    """Where the time zone mattered and the log gave none, UTC was used, so the device must use it too."""
    if uses.clock is None:
        return {"timezone": None}
    is_utc = uses.clock.mostly(_is_instant) and not any(map(_has_other_offset, uses.clock.sample))
    wants_sun = any(rule and rule.get("of") == "sun" for rule in uses.dimensions.values())
    if not is_utc and not (wants_sun and uses.clock.mostly(_has_no_offset)):
        return {"timezone": None}
    notes.append(
        f'{uses.clock.name}: has no UTC offset, so UTC is assumed. Set timezone = "Area/City" in context.toml.'
    )
    return {"timezone": "UTC", "offsets": "none" if is_utc else "all"}


def _is_instant(value: object) -> bool:
    return as_number(value) >= 0 or as_key(value).endswith(("z", "utc", "gmt", "+00:00", "+0000"))


def _has_other_offset(value: object) -> bool:
    return not _has_no_offset(value) and not _is_instant(value)


def _has_no_offset(value: object) -> bool:
    return not re.search(r":\d\d.*[+-]\d\d", str(value))


def _lost(name: str, count: Any, kind: str) -> str:
    return f"{name}: readings {kind} count as missing in {counted(int(count), 'row')}."


def _some(labels: Sequence[str]) -> str:
    distinct = sorted(set(labels))
    return ", ".join(repr(label[:40]) for label in distinct[:_SHOWN_LABELS]) + ", ..." * (len(distinct) > _SHOWN_LABELS)
