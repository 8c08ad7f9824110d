"""Deciding what each column of a log becomes: a rule's source, a dimension of labels, or nothing."""

import re
from itertools import product

from runtime.context.places import POSITION
from runtime.context.values import as_key
from runtime.text import label_key
from trainer.conditions.compiler import RuleSpec, compile_rule
from trainer.conditions.names import detail_columns, words
from trainer.conditions.rules_file import Rules
from trainer.reading.cells.column import Column
from trainer.reading.cells.dates import is_date_alone, is_time_of_day
from trainer.reading.context.automatic import automatic_edges, holds_times
from trainer.reading.context.coordinates import coordinate_columns

_MOST_TIME_LABELS = 24  # show times, say
_CLOCK_PRESETS = ("part_of_day", "weekday")


class ColumnUses:
    """The rules of context.toml, and automatic ones for the columns that it does not mention."""

    def __init__(self, columns: dict[str, Column], rules: Rules, notes: list[str], *, from_device: bool) -> None:
        self.columns = dict(columns)  # by the key of their name
        self.dimensions: dict[str, RuleSpec | None] = dict(rules.dimensions)
        self.coordinates = coordinate_columns(columns.values())
        self.objections = dict.fromkeys(self.coordinates, "coordinates become context only through a places rule")
        self._notes = notes
        self._sources = {label_key(rule["source"]) for rule in rules.dimensions.values()}
        self._named = self._sources | set(map(label_key, rules.dimensions))
        self._join_date_and_time()
        clocks = (label_key(rule["source"]) for rule in rules.dimensions.values() if rule["kind"] == "clock")
        self.clock = next((self.columns[key] for key in clocks if key in columns), None)  # the rows' own time

        taken = rules.columns
        free = [
            column for column in self.columns.values() if column.name not in taken and column not in self.objections
        ]
        times = sorted(filter(holds_times, free), key=lambda column: len(words(column.name)))  # time, then signup_time
        if times and self.clock is None:
            self.clock = times[0]
            self._add_clock_rules(self.clock)
        elif from_device and not any(rule["kind"] == "clock" for rule in rules.dimensions.values()):
            self._restore_clock_rules(free)
        for column in free:
            if self.clock and column in times:
                self.objections[column] = f"the time of a row is in {self.clock.name!r}"
            elif label_key(column.name) not in map(label_key, self.dimensions):
                self._add_dimension(column)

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

    def _join_date_and_time(self) -> None:
        """Spreadsheets often keep the two apart."""
        columns = self.columns.values()
        dates = [column for column in columns if column.mostly(is_date_alone)]
        times = [column for column in columns if column.mostly(is_time_of_day)]
        if len(dates) == len(times) == 1:
            self.columns[label_key(times[0].name)] = dates[0].joined(times[0])
            self.objections[dates[0]] = f"it is joined to {times[0].name!r}, which takes a date and a time together"

    def _add_clock_rules(self, clock: Column) -> None:
        """A column that already has a dimension's name joins it if it holds its labels, or else keeps it."""
        made = {}
        for preset in ["weekday"] if clock.mostly(is_date_alone) else _CLOCK_PRESETS:
            rule = compile_rule(preset, {"preset": preset, "source": clock.name})
            namesake = self.columns.get(preset)
            is_taken = preset in self._named or (namesake is not None and not _holds_labels_of(rule, namesake))
            made[f"{clock.name}_{preset}" if is_taken else preset] = rule
        self.dimensions |= made
        self._notes.append(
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
                    self._notes.append(
                        f"{column.name}: has the labels of the {preset} preset, so the device takes the raw {source!r}."
                        " For another reading's name, other hours or a timezone, give a context.toml."
                    )

    def _add_dimension(self, column: Column) -> None:
        if len(column.sample) > _MOST_TIME_LABELS and column.mostly(is_time_of_day):
            self.objections[column] = "it has times of day without their dates"
        elif edges := automatic_edges(column):
            self.dimensions[column.name] = compile_rule(column.name, {"edges": edges})
            shown = ", ".join(f"{edge:.15g}" for edge in edges)
            self._notes.append(
                f"{column.name}: continuous, so cut into bins at {shown}. The device takes the raw value."
            )
        else:
            self.dimensions[column.name] = None


def _holds_labels_of(rule: RuleSpec, column: Column) -> bool:
    return all(as_key(value) in rule["outputs"] for value in column.sample)
