"""Building a log's conditions and the spec that reproduces them on a device."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from runtime.context.clock import find_zone
from runtime.context.numbering import first_conditions
from runtime.context.rules import KINDS, MapRule, PlacesRule, Rule
from runtime.context.spec import check_dimension_count, check_spec
from runtime.context.values import as_key
from runtime.text import label_key
from trainer.phrases import listed
from trainer.privacy import FEWEST_USERS, FEWEST_USERS_PER_LABEL, has_few_users
from trainer.reading.base_table import Mask
from trainer.reading.cells.column import Column
from trainer.reading.cells.moments import completed
from trainer.reading.cells.spelling import BLANKS
from trainer.reading.context.clock import Clock
from trainer.reading.context.design import ContextDesign
from trainer.reading.context.labels import Labelled, column_labels, merge_spellings
from trainer.reading.context.personal import kind_of
from trainer.reading.context.sensors import RuleResult, Sensors
from trainer.reading.names import name_key

_SHOWN_LABELS = 4


def build_conditions(
    design: ContextDesign, user: NDArray[np.int32], asked: Collection[str] = (), kept_spec: dict[str, Any] | None = None
) -> tuple[dict[str, Any], NDArray[np.int32], NDArray[np.float64], NDArray[np.float32]]:
    """Return a Log's `context`, `conditions`, `time_s` and `offset_s`. `design.notes` is told of every loss.

    `asked` holds the name keys of the columns that the owner asked for. The rules of `kept_spec` keep their labels.
    """
    check_dimension_count(len(design.dimensions))
    zone_spec = _zone_spec(design)
    sensors = Sensors(design, _in_zone(design.clock, zone_spec), len(user))
    hides_people = np.count_nonzero(np.bincount(user)) >= FEWEST_USERS
    kept = {label_key(each["name"]): each for each in kept_spec["dimensions"]} if kept_spec else {}
    dimensions: list[dict[str, Any]] = []
    by_dimension = np.empty((len(design.dimensions), len(user)), np.int32)
    left_out: list[str] = []
    for name, spec in design.dimensions.items():
        rule = KINDS[spec["kind"]](spec) if spec else None
        column = design.columns.get(label_key(name))
        outputs = _outputs(rule)
        found = _label_rows(name, rule, None if column in design.coordinates else column, sensors, design)
        labelled = found or Labelled.of(np.full(len(user), -1), [None])
        earlier = kept.get(label_key(name), {})
        labels, place = merge_spellings(labelled, outputs, earlier.get("labels", ()))
        is_asked = name_key(name) in asked or earlier.get("asked", False)
        crowd = user if hides_people else None
        is_withheld = _withheld(design, name, labels, outputs, place, labelled, crowd=crowd, is_asked=is_asked)
        if is_withheld.all():
            source = rule.source if rule else name
            why = "no row has a usable label" if found else f"the log has no column {source!r}"
            design.notes.append(f"{name}: left out, because {why}.")
            left_out += [name, source]
            continue
        labels = [labels[at] for at in np.flatnonzero(~is_withheld)]
        dimensions.append({"name": name, "labels": labels, **({"rule": spec} if spec else {})})
        if is_asked and any(map(kind_of, set(labels) - set(outputs))):
            dimensions[-1]["asked"] = True  # so that exporting and retraining know that these labels are meant
        numbers = np.cumsum(~is_withheld) - 1 + first_conditions({"dimensions": dimensions})[-1]
        numbers = np.append(np.where(is_withheld, 0, numbers), 0).astype(np.int32)
        by_dimension[len(dimensions) - 1] = numbers[place].take(labelled.codes)
    left_out += _unused(design, sensors)
    context = {"dimensions": dimensions, "left_out": list(dict.fromkeys(left_out)), **zone_spec}
    check_spec(context)
    return context, np.ascontiguousarray(by_dimension[: len(dimensions)].T), sensors.time_s, sensors.offset_s


def _outputs(rule: Rule | None) -> list[str]:
    return [label for label in (rule.outputs if rule else ()) if label is not None]


def _label_rows(
    name: str, rule: Rule | None, column: Column | None, sensors: Sensors, design: ContextDesign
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
        _note_blanks(column, given, design)
        had_label = given.present() if rule else None
        if rule and had_label is not None and label_key(rule.source) == label_key(name):
            checked = RuleResult(np.where(had_label, given.codes, -1), {})
            sensors.drop_faulty(checked, name, rule.limits)
            _note_rejected(design, name, checked.rejected, None)
            given = Labelled.of(checked.codes, given.labels)
    elif isinstance(rule, PlacesRule) and rule.personal and result:
        design.notes.append(
            f"{name}: personal places are learnt from a column {name!r} of labels, and the log has none."
        )
    if rule is None or result is None:
        return given
    _note_rejected(design, name, result.rejected, had_label)
    derived = Labelled.of(result.codes, [*rule.outputs, None])
    return given.over(derived) if given else derived


def _note_rejected(design: ContextDesign, name: str, rejected: dict[str, Mask], had_label: Mask | None) -> None:
    for reason, rows in rejected.items():
        if count := np.count_nonzero(rows if had_label is None else rows & ~had_label):
            design.note_loss(name, count, reason)


def _note_blanks(column: Column, given: Labelled, design: ContextDesign) -> None:
    used = np.flatnonzero(column.counts).tolist()
    if blank := [code for code in used if given.labels[code] is None and column.keys[code] in BLANKS - {""}]:
        spelt = listed(sorted({column.keys[code] for code in blank}), _SHOWN_LABELS)
        design.note_loss(column.name, column.counts[blank].sum(), f"spelt {spelt}")


def _withheld(
    design: ContextDesign,
    name: str,
    labels: list[str],
    outputs: list[str],
    place: NDArray[np.int32],
    labelled: Labelled,
    *,
    crowd: NDArray[np.int32] | None,
    is_asked: bool,
) -> Mask:
    """The labels that must not ship. `crowd` is each row's user, where there are enough for the bundle to be shared."""
    declared = set(map(as_key, outputs))
    is_undeclared = np.array([as_key(label) not in declared for label in labels], bool)
    is_personal = np.array([not is_asked and kind_of(label) is not None for label in labels], bool)
    objections = {"that are addresses, IDs or free text": is_personal}
    if crowd is not None and is_undeclared.any():
        is_rare = has_few_users(place.take(labelled.codes), crowd, len(labels))
        objections[f"from fewer than {FEWEST_USERS_PER_LABEL} users"] = is_rare & ~is_personal
    is_withheld = np.zeros(len(labels), bool)
    for kind, is_such in objections.items():
        if (lost := is_such & is_undeclared).any():
            rows = labelled.counts[np.append(lost, False)[place]].sum()
            design.note_loss(name, rows, f"with {lost.sum():,} of the labels, those {kind},", ", for privacy")
            is_withheld |= lost
    if outputs and (extra := [labels[at] for at in np.flatnonzero(is_undeclared & ~is_withheld)]):
        design.notes.append(f"{name}: the log has labels that the rule never gives: {listed(extra, _SHOWN_LABELS)}.")
    return is_withheld


def _unused(design: ContextDesign, sensors: Sensors) -> list[str]:
    dimensions = {label_key(name) for name in design.dimensions}
    unused = [column for key, column in design.columns.items() if column not in sensors.used and key not in dimensions]
    design.notes += [
        f"{column.name}: left out, because {design.objections.get(column, 'no rule uses it')}." for column in unused
    ]
    return [column.name for column in unused]


def _zone_spec(design: ContextDesign) -> dict[str, Any]:
    """Where the time zone mattered and the log gave none, UTC was used, so the device must use it too."""
    rules, clock = design.rules, design.clock
    if clock and clock.is_utc and rules.timezone in (None, "UTC"):
        if not rules.timezone:
            design.notes.append(
                f"{clock.name}: is in UTC, so UTC is assumed on the device too. Give --timezone Area/City."
            )
        return {"timezone": "UTC", "offsets": "none"}
    if rules.timezone == "UTC" and rules.offsets != "all" and not (clock and clock.name):  # an export of such a model
        return {"timezone": "UTC", "offsets": "none"}
    wants_sun = any(rule and rule.get("of") == "sun" for rule in design.dimensions.values())
    if wants_sun and clock and not rules.timezone and not clock.has_offsets:
        design.notes.append(f"{clock.name}: has no UTC offset, so UTC is assumed. Give --timezone Area/City.")
        return {"timezone": "UTC", "offsets": "all"}
    return rules.zone_spec


def _in_zone(clock: Clock | None, zone_spec: dict[str, Any]) -> Clock | None:
    """Stored events may know their instant alone, or a local time that this model does not go by."""
    if clock is None or not zone_spec["timezone"]:
        return clock
    unix_s, local_s, _ = clock.moments
    if zone_spec.get("offsets") == "none":
        local_s = np.where(np.isnan(local_s), np.nan, unix_s)
    if (unknown := np.isnan(local_s) & ~np.isnan(unix_s)).any():
        stated = clock.moments._replace(unix_s=np.where(unknown, unix_s, np.nan))
        local_s = np.where(unknown, completed(stated, find_zone(zone_spec["timezone"])).local_s, local_s)
    return replace(clock, moments=clock.moments._replace(local_s=local_s))
