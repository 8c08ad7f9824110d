"""Applying rules to a whole log. The runtime's rules look up each distinct label, and its formulas run on arrays."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import or_
from typing import Any

import numpy as np
from numpy.typing import NDArray

from runtime.context.places import POSITION, inside
from runtime.context.quality import Limits, as_confidence
from runtime.context.rules import BinsRule, ClockRule, PlacesRule, Rule, Scene
from runtime.context.values import Unusable, as_number
from runtime.text import label_key
from trainer.reading.base_table import Mask
from trainer.reading.cells.column import Column
from trainer.reading.context.clock import Clock, read_clock
from trainer.reading.context.coordinates import read_positions
from trainer.reading.context.design import ContextDesign

_FAULTS = ("that are stale", "that are inaccurate", "of low confidence")


@dataclass
class RuleResult:
    """Row r has the label `rule.outputs[codes[r]]`; code -1 is none."""

    codes: NDArray[np.integer]
    rejected: dict[str, Mask]  # reason -> the rows that had a reading and lost it


class Sensors:
    """A log's columns, as the sources that rules read."""

    def __init__(self, design: ContextDesign, clock: Clock | None, rows: int) -> None:
        self._design = design
        self._clock = clock
        self._zone = design.rules.zone
        self._rows = rows
        self.used: set[Column] = set()
        unknown = np.full(rows, np.nan)
        self.time_s = clock.moments.unix_s if clock else unknown  # the ages of a row's readings count from it
        self.offset_s = np.rint(clock.moments.local_s - self.time_s if clock else unknown).astype(np.float32)

    def apply(self, rule: Rule) -> RuleResult | None:
        """None where the log lacks the rule's source."""
        column = self._design.columns.get(label_key(rule.source))
        if isinstance(rule, PlacesRule):
            if self._positions is None:
                return None
            result = self._find_places(rule, *self._positions)
        elif isinstance(rule, ClockRule) and self._clock and (column is None or column.name == self._clock.name):
            result = self._read_clock(rule, self._clock)
        elif column is None:
            return None
        else:
            self.used.add(column)
            if isinstance(rule, ClockRule):
                result = self._read_clock(rule, read_clock(column, self._zone, None, None))
            elif isinstance(rule, BinsRule):
                result = self._find_bins(rule, column)
            else:
                result = _look_up(rule, column)
        self.drop_faulty(result, rule.source, rule.limits)
        return result

    def possible_labels(self, rule: Rule, column: Column) -> Column:
        """A rule's source without its raw numbers and times, of which there may be millions."""
        raw = column.moments(self._zone).unix_s if isinstance(rule, ClockRule) else column.numbers
        return column.only(np.isnan(raw) | np.isin(column.numbers, [as_number(label) for label in rule.outputs]))

    def drop_faulty(self, result: RuleResult, source: str, limits: Limits) -> None:
        for reason, rows in self._faults(source, limits).items():
            result.rejected[reason] = rows & (result.codes >= 0)
            result.codes = np.where(rows, -1, result.codes)

    def _faults(self, source: str, limits: Limits) -> dict[str, Mask]:
        details = {field: column for field, column in self._design.details(source).items() if field != "unit"}
        if not details:
            return {}
        self.used.update(details.values())
        stated = {field: np.full(self._rows, np.nan) for field in ("time", "accuracy_m", "confidence")}
        unreadable = np.zeros(self._rows, bool)
        for field, column in details.items():
            if field == "time":
                numbers = column.moments(self._zone).unix_s
            else:
                numbers = column.numbers.copy()
                if field == "confidence":
                    numbers[np.isnan(numbers)] = column.apply(as_confidence, np.isnan(numbers))
            stated[field] = numbers[column.codes]
            unreadable |= column.unreadable_rows(np.isnan(numbers))
        faults = limits.faults(np.abs(self.time_s - stated["time"]), stated["accuracy_m"], stated["confidence"])
        return {
            **dict(zip(_FAULTS, faults, strict=True)),
            "with an impossible time, accuracy or confidence": unreadable,
        }

    @cached_property
    def _positions(self) -> tuple[list[Column], NDArray[np.float64]] | None:
        found = read_positions(self._design.columns.values())
        self.used.update(found[0] if found else ())
        return found

    def _find_places(self, rule: PlacesRule, columns: list[Column], degrees: NDArray[np.float64]) -> RuleResult:
        """A log does not say where each user's personal places are; their labels come from the dimension's column."""
        is_known = ~np.isnan(degrees[0])
        codes = np.where(is_known, len(rule.outputs) - 1, -1)
        for name, north, east, radius_m in reversed(rule.fences):
            codes[inside(north, east, radius_m, degrees[0], degrees[1], np)] = rule.outputs.index(name)
        is_suspect = np.zeros(len(columns[0].cells), bool)
        is_suspect[columns[0].codes[~is_known]] = True
        return RuleResult(codes, {"with impossible coordinates": columns[0].unreadable_rows(is_suspect) & ~is_known})

    def _read_clock(self, rule: ClockRule, clock: Clock) -> RuleResult:
        unix_s, local_s, has_time = clock.moments
        degrees = np.zeros((2, 1))
        if rule.needs_position:
            degrees = np.array(rule.position or (np.nan, np.nan), np.float64)[:, None]
            if self._positions:
                faults = self._faults(POSITION, Limits(max_accuracy_m=np.inf)).values()
                unusable = _any([np.isnan(self._positions[1][0]), *faults])
                degrees = np.where(unusable, degrees, self._positions[1])
        is_time = ~np.isnan(local_s)
        rejected = {
            "with an unreadable time or an unset clock": clock.unreadable,
            "with no time of day": is_time & ~has_time & rule.needs_time_of_day,
            "with no position": is_time & np.isnan(degrees[0]),
        }
        whole_s = np.fmax(local_s, 0).astype(np.int64)  # the calendar's divisions are far quicker on integers
        quantity = rule.quantity(unix_s, whole_s, degrees[0], degrees[1], np)
        codes = np.searchsorted(rule.edges, quantity, side="right")
        return RuleResult(np.where(_any([~is_time, *rejected.values()]), -1, codes), rejected)

    def _find_bins(self, rule: BinsRule, column: Column) -> RuleResult:
        numbers = column.numbers[column.codes]
        codes = np.searchsorted(rule.edges[""], numbers, side="right")
        rejected = {"that are not numbers": column.unreadable_rows(np.isnan(column.numbers))}
        if units := self._design.details(rule.source).get("unit"):
            self.used.add(units)
            known = [code for code, key in enumerate(units.keys) if key and key in rule.edges]
            for code in known:
                rows = units.codes == code
                codes[rows] = np.searchsorted(rule.edges[units.keys[code]], numbers[rows], side="right")
            if len(rule.edges) > 1:
                is_strange = np.array([key not in rule.edges for key in units.keys])
                rejected["in an unknown unit"] = units.unreadable_rows(is_strange) & ~np.isnan(numbers)
        has_no_label = np.array([label is None for label in rule.outputs])
        rejected["out of range"] = has_no_label[codes] & ~_any([np.isnan(numbers), *rejected.values()])
        return RuleResult(np.where(_any([np.isnan(numbers), *rejected.values()]), -1, codes), rejected)


def _look_up(rule: Rule, column: Column) -> RuleResult:
    code_of = {label: code for code, label in enumerate(rule.outputs)}
    scene = Scene()

    def code(value: Any) -> int:
        try:
            return code_of[rule.label(value, "", scene)]
        except Unusable:
            return -1

    codes = np.array([code(value) for value in column.plain])
    return RuleResult(codes[column.codes], {"with a value that has no label": column.unreadable_rows(codes < 0)})


def _any(masks: Iterable[Mask]) -> Mask:
    return reduce(or_, masks)
