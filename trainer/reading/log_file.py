"""Read one file or DataFrame: work out what kind of log it is, and which column plays which role."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from trainer.conditions import Rules
from trainer.phrases import quoted
from trainer.reading import exported, layouts
from trainer.reading.formats.sources import open_table
from trainer.reading.home_assistant import from_history
from trainer.reading.log_rows import read_rows
from trainer.reading.names import USUAL_NAMES, Schema, columns_named, named_column
from trainer.reading.options import ReadOptions
from trainer.reading.part import LogPart
from trainer.reading.stored import part_of_histories
from trainer.reading.table import SourceTable, rows_where

LOG_ROLES = ("user", "item", "rating", "count")


def open_log(data: str | Path | pd.DataFrame, options: ReadOptions) -> SourceTable:
    return open_table(data, _schema(options), encoding=options.encoding, sheet=options.sheet)


def read_parts(table: SourceTable, options: ReadOptions, rules: Rules, keep: Sequence[str]) -> list[LogPart]:
    """A log that an export's rows were added to has two parts."""
    table, derived = layouts.without_recbole_types(table)
    table = layouts.from_loose(layouts.from_binary(table))
    schema, sensors = _schema(options), list[str]()
    user = next(iter(schema.candidates("user", table.columns)), None)
    if not options.item and (actions := from_history(table, user)):
        table, sensors = actions

    kept = {name: named_column(table, name, "keeping") for name in keep}
    left_out = dict.fromkeys(derived, "DeepCARSKit derives it from the other columns")
    left_out |= {named_column(table, name, "--ignore"): "it is ignored" for name in options.ignore}
    left_out |= dict.fromkeys(kept.values(), "it is set aside")
    asked = {named_column(table, name, "--as-context") for name in options.as_context}
    wanted = asked | {name for name in table.columns if name in rules.columns}
    claims = {"--time": options.time, "--event-type": options.event_type}
    claimed = [named_column(table, name, option) for option, name in claims.items() if name]
    roles = schema.assign(table, [*left_out, *wanted, *sensors, *claimed])
    left_out = {name: reason for name, reason in left_out.items() if name not in roles.values()}

    parts, is_event = [], exported.exported_rows(table) & ("user" in roles)
    if is_event.any():
        export = table.take(is_event)
        is_named = rows_where(export.frame[roles["user"]], bool) & rows_where(export.frame[roles["item"]], bool)
        export = export.skip(~is_named, "without a user or an item")
        part = part_of_histories(table.name, exported.read_export(export, roles, left_out, options))
        beside = {name: exported.cells_by_event(export, column, part.events.values()) for name, column in kept.items()}
        parts.append(replace(part, left_out=left_out, kept=beside))
        table = exported.without_export(table, is_event)
        roles = {role: name for role, name in roles.items() if name in table.frame}
        if not {"user", "item"} <= roles.keys():
            return [replace(parts[0], notes=[*table.notes, *parts[0].notes])]
    return [read_rows(table, roles, left_out, options, rules, wanted=wanted, sensors=sensors, keep=kept), *parts]


def history_part(table: SourceTable, person: str) -> LogPart:
    part = part_of_histories(table.name, {person: exported.read_history(table.name, table.history)})
    return replace(part, notes=[f"Read as one person's history, named {quoted(person)}.", *part.notes])


def options_that_fit(options: ReadOptions, table: SourceTable, tables: Sequence[SourceTable]) -> ReadOptions:
    """Among several logs, an option applies to those that have its column. One that fits none stays, to be refused."""

    def fits(name: str) -> bool:
        having = [each for each in tables if columns_named(name, each.columns)]
        return not having or any(each is table for each in having)

    names = {role: getattr(options, role) for role in (*LOG_ROLES, "time", "event_type")}
    return replace(
        options,
        **{role: name if name and fits(name) else None for role, name in names.items()},  # type: ignore[arg-type]
        ignore=list(filter(fits, options.ignore)),
        as_context=list(filter(fits, options.as_context)),
    )


def _schema(options: ReadOptions) -> Schema:
    return Schema(
        usual={role: USUAL_NAMES[role] for role in LOG_ROLES},
        given={role: getattr(options, role) for role in LOG_ROLES},
        required=("user", "item"),
        optional=("user",),
        name_headerless=_name_headerless,
        file_names=r"(ratings?|frappe)\..*|u\.data|.*\.inter",
    )


def _name_headerless(row: list[str]) -> list[str] | None:
    """MovieLens's order: user, item, then a rating, a timestamp or both."""
    has_number = len(row) > 2 and re.fullmatch(r"[-+]?\d+([.,]\d*)?", row[2])
    if not has_number and not (len(row) > 1 and all(re.search(r"\d", cell) and " " not in cell for cell in row[:2])):
        return None
    names = ["user", "item", *(f"column {number}" for number in range(3, len(row) + 1))]
    if times := [at for at in range(2, len(row)) if re.match(r"\d{9,13}(\.\d*)?$|\d{4}-\d\d-\d\d", row[at])]:
        names[times[0]] = "timestamp"
    if has_number and names[2] != "timestamp":
        names[2] = "rating"
    return names
