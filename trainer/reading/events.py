"""Read a log of events, from any source, into a Log."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from runtime.errors import InputError
from runtime.personal.profiles_csv import COLUMNS, EVENT_TIME
from runtime.text import label_key, printable
from trainer.conditions import load_rules
from trainer.data.catalogue import FactsByItem
from trainer.data.log import Log
from trainer.phrases import counted, quoted
from trainer.reading import exported, layouts, public
from trainer.reading.cells.numbers import decimal_mark
from trainer.reading.cells.respelling import respelt
from trainer.reading.context.build import build_conditions
from trainer.reading.context.screening import Screen
from trainer.reading.formats.header import UNNAMED
from trainer.reading.formats.sources import open_table
from trainer.reading.ids import number_ids, without_total
from trainer.reading.items import read_catalogue
from trainer.reading.names import USUAL_NAMES, Schema, named_column
from trainer.reading.options import DEFAULTS, ReadOptions
from trainer.reading.ratings import read_outcomes
from trainer.reading.summary import summarise
from trainer.reading.table import Cells, SourceTable, distinct, rows_where
from trainer.sample import SAMPLE_RULES, sample_events, sample_items

LOG_ROLES = ("user", "item", "rating", "count")


@dataclass(frozen=True)
class Reading:
    log: Log
    summary: str  # what was understood, ready to print
    kept: dict[str, NDArray[Any]]  # the cells of each `keep` column as text, one per row of the log
    catalogue: FactsByItem = field(default_factory=dict)  # from `items`, else the sample's or data set's own


def read_log(
    data: str | Path | pd.DataFrame | None,
    options: ReadOptions = DEFAULTS,
    *,
    items: str | Path | pd.DataFrame | None = None,
    keep: Sequence[str] = (),
) -> Reading:
    """Read a file, a DataFrame, a public data set by its name, or for None the built-in synthetic sample."""
    reading = _read_source(data, options, keep)
    if items is None:
        return reading
    notes = list[str]()
    catalogue = read_catalogue(items, options, notes=notes)
    if unlisted := [item for item in reading.log.items if item not in catalogue]:
        notes.append(f"The item file lacks {counted(len(unlisted), 'item')} of the log, such as {quoted(unlisted[0])}.")
    return replace(reading, summary="\n".join([reading.summary, *map(printable, notes)]), catalogue=catalogue)


def _read_source(data: str | Path | pd.DataFrame | None, options: ReadOptions, keep: Sequence[str]) -> Reading:
    if data is None:
        reading = _read(
            sample_events(), replace(options, context=options.context or SAMPLE_RULES), keep, "synthetic sample"
        )
        summary = f"No data was given, so this is the built-in synthetic sample.\n{reading.summary}"
        return Reading(replace(reading.log, synthetic=True), summary, reading.kept, read_catalogue(sample_items()))
    if isinstance(data, str) and re.fullmatch(r"\w{1,64}", data) and (Path(data).is_dir() or not Path(data).exists()):
        if data_set := public.DATA_SETS.get(data.lower()):
            path, options = public.fetch(data_set, options)
            reading = _read(path, options, keep, data.lower())
            summary = f"{reading.summary}\nCite: {data_set.citation}\nTerms: {data_set.terms}"
            catalogue = read_catalogue(path.with_name(data_set.items)) if data_set.items else {}
            return replace(reading, summary=summary, catalogue=catalogue)
        raise InputError(f"{data} is neither a file nor a public data set ({', '.join(public.DATA_SETS)}).")
    return _read(data, options, keep)


def _read(data: str | Path | pd.DataFrame, options: ReadOptions, keep: Sequence[str], source: str = "") -> Reading:
    rules = load_rules(Path(options.context)) if options.context else None
    schema = Schema(
        usual={role: USUAL_NAMES[role] for role in LOG_ROLES},
        given={role: getattr(options, role) for role in LOG_ROLES},
        required=("user", "item"),
        name_headerless=_name_headerless,
        file_names=r"(ratings?|frappe)\..*|u\.data|.*\.inter",
    )
    table = open_table(data, schema, encoding=options.encoding, sheet=options.sheet)
    if from_device := exported.is_exported(table):
        table, derived = exported.without_repeats(exported.unguarded(table)), list[str]()
    else:
        table, derived = layouts.without_recbole_types(table)
        table = layouts.from_loose(layouts.from_binary(table))

    kept = {name: named_column(table, name, "keeping") for name in keep}
    left_out = dict.fromkeys(derived, "DeepCARSKit derives it from the other columns")
    left_out |= {named_column(table, name, "--ignore"): "it is ignored" for name in options.ignore}
    left_out |= dict.fromkeys(kept.values(), "it is set aside")
    wanted = {label_key(named_column(table, name, "--as-context")) for name in options.as_context}
    wanted |= {label_key(name) for name in (rules.columns if rules else ())}
    roles = schema.assign(table, [*left_out, *(name for name in table.frame.columns if label_key(name) in wanted)])
    left_out = {name: reason for name, reason in left_out.items() if name not in roles.values()}

    table = without_total(table, [roles["user"], roles["item"]])
    table, (users, user), (items, item) = _identified_rows(table, roles, trim=not from_device)
    rating, uses, scale = read_outcomes(table, roles, options)

    spoken_for = {*roles.values(), *left_out, *(COLUMNS if from_device else ())}
    candidates = [name for name in table.frame.columns if name not in spoken_for and not _is_margin(table, name)]
    # A device's columns are context already, however little they vary for its few users.
    trusted = {name for name in candidates if from_device or label_key(name) in wanted}
    readings, objections = _readings(table, candidates, trusted, Screen(user, item), options)
    left_out |= objections
    mark = decimal_mark(replace(table, frame=readings), readings.columns, options.decimal)
    context, conditions, time_s, offset_s = build_conditions(
        readings, user, rules, table.notes, decimal=mark, day_first=options.day_first, from_device=from_device
    )
    context["left_out"] = list(dict.fromkeys([*context.get("left_out", ()), *left_out]))

    log = Log(
        users=users,
        items=items,
        context=context,
        scale=scale,
        user=user,
        item=item,
        conditions=conditions,
        rating=rating,
        uses=uses,
        time_s=exported.event_times_s(table) if from_device and EVENT_TIME in table.frame else time_s,
        offset_s=offset_s,
        event_id=exported.event_ids(table) if from_device else np.zeros(len(user), np.int64),
        source=source or table.name,
    )
    summary = summarise(log, {role: roles[role] for role in LOG_ROLES if role in roles}, left_out, table.notes)
    return Reading(log, summary, {name: _cells(table.frame[column]) for name, column in kept.items()})


def _readings(
    table: SourceTable, candidates: list[str], trusted: set[str], screen: Screen, options: ReadOptions
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Return the context columns, and what speaks against each of the other candidates."""
    columns = {name: respelt(table, name, options) for name in candidates}
    objections = {
        name: objection
        for name, column in columns.items()
        if name not in trusted and (objection := screen.objection(name, column))
    }
    frame = pd.DataFrame(
        {name: columns[name] for name in columns if name not in objections}, table.frame.index, copy=False
    )
    return frame, objections


Numbered = tuple[list[str], NDArray[np.int32]]


def _identified_rows(
    table: SourceTable, roles: dict[str, str], *, trim: bool
) -> tuple[SourceTable, Numbered, Numbered]:
    """Number the users and items, after skipping the rows that name none: blanks, totals, footnotes, headers."""
    notes = list[str]()
    user, item = (number_ids(replace(table, notes=notes), roles[role], trim=trim) for role in ("user", "item"))
    nameless = (user[1] < 0) | (item[1] < 0)
    headers = _rows_of(roles["user"], user) & _rows_of(roles["item"], item)
    if not nameless.any() and not headers.any():
        table.notes.extend(notes)
        return table, user, item
    table = table.skip(nameless, "without a user or an item").skip(headers[~nameless], "repeating the header")
    if table.frame.empty:
        raise InputError(f"{table.name} has no row with both a user and an item.")
    return _identified_rows(table, roles, trim=trim)


def _rows_of(wanted: str, numbered: Numbered) -> NDArray[np.bool_]:
    ids, numbers = numbered
    return np.asarray(numbers == (ids.index(wanted) if wanted in ids else len(ids)))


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


def _is_margin(table: SourceTable, name: str) -> bool:
    """An empty column without a name comes from a trailing delimiter or a sheet's margin, and is not worth a word."""
    return bool(UNNAMED.fullmatch(name)) and not rows_where(table.frame[name], str.strip).any()


def _cells(column: Cells) -> NDArray[Any]:
    codes, texts = distinct(column)
    return np.array([text.strip() for text in texts], object).take(codes)
