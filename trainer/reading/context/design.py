"""Deciding what each column of a log becomes: a rule's source, a dimension of labels, or nothing."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from runtime.context.places import POSITION
from runtime.context.values import as_key
from runtime.limits import MAX_TEXT_CHARS
from runtime.text import label_key
from trainer.conditions.bins import bin_labels
from trainer.conditions.compiler import RuleSpec, compile_rule
from trainer.conditions.names import detail_columns
from trainer.conditions.rules_file import Rules
from trainer.phrases import counted
from trainer.reading.cells.column import Column
from trainer.reading.cells.dates import is_time_of_day
from trainer.reading.context.automatic import automatic_edges, holds_numbers, holds_times
from trainer.reading.context.clock import Clock
from trainer.reading.context.coordinates import coordinate_columns

_MOST_TIME_LABELS = 24  # show times, say
_CLOCK_PRESETS = ("part_of_day", "weekday")


class ContextDesign:
    """The given rules, and automatic ones for the columns that they do not mention."""

    def __init__(
        self,
        columns: Sequence[Column],
        clock: Clock | None,
        rules: Rules,
        earlier_spec: dict[str, Any] | None = None,
        *,
        is_stored: bool = False,
    ) -> None:
        self.columns = {label_key(column.name): column for column in columns}
        self.clock = clock
        self.rules = rules
        self.dimensions: dict[str, RuleSpec | None] = dict(rules.dimensions)
        self.coordinates = coordinate_columns(columns)
        self.objections = dict.fromkeys(self.coordinates, "coordinates become context only through a places rule")
        self.notes: list[str] = []
        self._earlier_edges = _plain_edges(earlier_spec) if earlier_spec else {}
        self._sources = {label_key(rule["source"]) for rule in rules.dimensions.values()}
        self._named = self._sources | set(map(label_key, rules.dimensions))

        for column in (column for column in columns if column.overlong):
            self.note_loss(column.name, column.counts[column.overlong].sum(), f"of over {MAX_TEXT_CHARS:,} characters")
        taken = replace(rules, labels_only=()).columns
        free = [column for column in columns if column.name not in taken and column not in self.objections]
        if not rules.reads_the_clock and clock and clock.name:
            self._add_clock_rules(clock)
        elif not rules.reads_the_clock and is_stored:
            self._restore_clock_rules(free)
        for column in free:
            if label_key(column.name) not in map(label_key, self.dimensions):
                self._add_dimension(column)

    def note_loss(self, name: str, rows: Any, kind: str, why: str = "") -> None:
        self.notes.append(f"{name}: readings {kind} count as missing in {counted(int(rows), 'row')}{why}.")

    def details(self, source: str) -> dict[str, Column]:
        """The columns that give the time, accuracy, confidence or unit of a source that context.toml names."""
        if label_key(source) not in {*self._sources, POSITION}:
            return {}
        found = {
            field: self.columns[name]
            for field, names in detail_columns(source).items()
            for name in reversed(names)
            if name in self.columns and name not in self._named
        }
        if "time" in found and not (self.clock and holds_times(found["time"])):
            del found["time"]
        return found

    def _add_clock_rules(self, clock: Clock) -> None:
        """A column that already has a dimension's name joins it if it holds its labels, or else keeps it."""
        made = {}
        for preset in _CLOCK_PRESETS if clock.moments.has_time.any() else ["weekday"]:
            rule = compile_rule(preset, {"preset": preset, "source": clock.name})
            namesake = self.columns.get(preset)
            is_taken = preset in self._named or (namesake is not None and not _holds_labels_of(rule, namesake))
            made[f"{clock.name}_{preset}" if is_taken else preset] = rule
        self.dimensions |= made
        self.notes.append(
            f"{clock.name}: a timestamp, so it gives {' and '.join(made)}. The device takes the raw time."
        )

    def _restore_clock_rules(self, columns: list[Column]) -> None:
        """A device's export has the labels that `_add_clock_rules` gave, and no timestamp to make the rules from."""
        for column, preset in product(columns, _CLOCK_PRESETS):
            if named := re.fullmatch(rf"(?:(.+)_)?{preset}", column.name):
                source = named[1] or "time"
                rule = compile_rule(column.name, {"preset": preset, "source": source})
                if label_key(source) not in {POSITION, *self.columns, *self._named} and _holds_labels_of(rule, column):
                    self.dimensions[column.name] = rule
                    self.notes.append(
                        f"{column.name}: has the labels of the {preset} preset, so the device takes the raw {source!r}."
                        " For another reading's name, other hours or a timezone, give a context.toml."
                    )

    def _add_dimension(self, column: Column) -> None:
        earlier = self._earlier_edges.get(label_key(column.name))
        if holds_times(column):
            self.objections[column] = "it has times that are not the rows' own. --time would make them so"
        elif earlier and holds_numbers(column):
            self._add_bins(column.name, earlier, "keeps the application's bins, at {}.")
        elif len(column.sample) > _MOST_TIME_LABELS and column.mostly(is_time_of_day):
            self.objections[column] = "it has times of day without their dates"
        elif edges := automatic_edges(column):
            self._add_bins(column.name, edges, "continuous, so cut into bins at {}. The device takes the raw value.")
        else:
            self.dimensions[column.name] = None

    def _add_bins(self, name: str, edges: list[float], note: str) -> None:
        self.dimensions[name] = compile_rule(name, {"edges": edges})
        self.notes.append(f"{name}: " + note.format(", ".join(f"{edge:.15g}" for edge in edges)))


def _holds_labels_of(rule: RuleSpec, column: Column) -> bool:
    return all(as_key(value) in rule["outputs"] for value in column.sample)


def _plain_edges(spec: dict[str, Any]) -> dict[str, list[float]]:
    """The edges of the bins that an automatic rule could have made, by their column."""
    rules = {label_key(each["name"]): each["rule"] for each in spec["dimensions"] if each.get("rule")}
    return {
        key: rule["edges"]
        for key, rule in rules.items()
        if rule["kind"] == "bins" and rule["outputs"] == bin_labels(rule["edges"])
    }
