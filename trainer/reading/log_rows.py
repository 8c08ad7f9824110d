"""Read the rows of a log as another program wrote them."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from runtime.errors import InputError
from runtime.text import label_key
from trainer.conditions import Rules
from trainer.phrases import quoted
from trainer.reading.cells.column import Column, count_codes
from trainer.reading.cells.numbers import decimal_mark
from trainer.reading.cells.respelling import respelt
from trainer.reading.context import screening
from trainer.reading.context.automatic import holds_times
from trainer.reading.context.clock import Clock, choose_time, read_clock, with_time_of_day
from trainer.reading.context.offsets import find_offsets
from trainer.reading.context.personal import named_kind
from trainer.reading.context.properties import Owners
from trainer.reading.formats.header import UNNAMED
from trainer.reading.ids import tidy_ids, without_total
from trainer.reading.names import named_column
from trainer.reading.options import ReadOptions
from trainer.reading.outcomes import Outcomes
from trainer.reading.part import Ids, LogPart
from trainer.reading.people import ONE_PERSON, require_one_person
from trainer.reading.ratings import find_rating, read_ratings
from trainer.reading.table import SourceTable, distinct, rows_where


def read_rows(
    table: SourceTable,
    roles: dict[str, str],
    left_out: dict[str, str],
    options: ReadOptions,
    rules: Rules,
    *,
    wanted: Collection[str],
    sensors: Collection[str],
    keep: dict[str, str],
) -> LogPart:
    """`wanted` columns are context whatever they look like, and `sensors` are unless they are personal."""
    table = without_total(table, [roles[role] for role in ("user", "item") if role in roles])
    table, users, items = _identified_rows(table, roles, options.person or ONE_PERSON)
    free = [name for name in table.columns if name not in {*roles.values(), *left_out, *wanted, *sensors}]
    outcomes = Outcomes(table, free, options)
    if "rating" not in roles and (rating_column := find_rating(table, free, outcomes.rated_rows)):
        roles = roles | {"rating": rating_column}
    if not (is_choice := outcomes.choices(roles.get("count"))).all():
        table, users, items = table.take(is_choice), users.take(is_choice), items.take(is_choice)
    rated_rows = None if outcomes.rated_rows is None else outcomes.rated_rows[is_choice]
    rating, uses, scale = read_ratings(table, roles, options, outcomes.weight[is_choice], rated_rows)

    left_out = left_out | dict.fromkeys(outcomes.columns, screening.AN_OUTCOME)
    part = LogPart(table.name, users, items, rating, uses, scale, [], None, roles=roles, left_out=left_out)
    part = _with_context(part, table, options, rules, wanted, sensors)
    if "user" not in roles:
        table.notes.append(f"There is no user column, so the log is one person's, named {quoted(users.names[0])}.")
    kept = {name: np.array(table.stripped(column), object) for name, column in keep.items()}
    return replace(part, notes=table.notes, kept=kept)


def _with_context(
    part: LogPart,
    table: SourceTable,
    options: ReadOptions,
    rules: Rules,
    wanted: Collection[str],
    sensors: Collection[str],
) -> LogPart:
    left_out, cells = dict(part.left_out), {}
    for name in (name for name in table.columns if name not in {*part.roles.values(), *left_out}):
        if name in wanted or not UNNAMED.fullmatch(name):
            cells[name] = respelt(table, name, options)
        elif rows_where(table.frame[name], str.strip).any():  # an empty one is a sheet's margin, and not worth a word
            left_out[name] = "it has no name"
    columns = {name: Column(name, own, ".", options.day_first) for name, own in cells.items()}
    user, item = part.users.number, part.items.number

    unclaimed = [column for name, column in columns.items() if name not in rules.columns and name not in sensors]
    clock, used = _find_clock(table, columns, unclaimed, part, options, rules)
    left_out |= used
    if clock and label_key(clock.name) not in map(label_key, rules.dimensions):
        del columns[clock.name]
    time_s = clock.moments.unix_s if clock else None
    owners = [Owners(role, user, item, time_s) for role in ("item", "user") if columns]
    unasked = [column for name, column in columns.items() if name not in {*wanted, *sensors, *left_out}]
    if "user" not in part.roles and not options.person and unasked:
        require_one_person(table.name, unasked, table.columns[0], owners[0])
    is_one_person = len(part.users.names) == 1
    objections = {column.name: screening.objection(column, owners, is_one_person=is_one_person) for column in unasked}
    objections |= {
        name: screening.personal_objection(columns[name]) for name in sensors if name in columns.keys() - wanted
    }
    left_out |= {name: reason for name, reason in objections.items() if reason}

    context = [name for name in columns if name not in left_out]
    frame = pd.DataFrame({name: cells[name] for name in context}, copy=False)
    if (mark := decimal_mark(replace(table, frame=frame), context, options.decimal)) != ".":
        columns = {name: Column(name, cells[name], mark, options.day_first) for name in context}
    return replace(part, columns=[columns[name] for name in context], clock=clock, left_out=left_out)


def _find_clock(
    table: SourceTable,
    columns: dict[str, Column],
    unclaimed: Sequence[Column],
    part: LogPart,
    options: ReadOptions,
    rules: Rules,
) -> tuple[Clock | None, dict[str, str]]:
    """Return the rows' times, and what became of the other columns that went into them."""
    by_key = {label_key(name): column for name, column in columns.items()}
    sources = [label_key(rule["source"]) for rule in rules.dimensions.values() if rule["kind"] == "clock"]
    times = list(filter(holds_times, unclaimed))
    if options.time:
        chosen = columns.get(named_column(table, options.time, "--time"))
    else:
        chosen = next((by_key[key] for key in sources if key in by_key), None)
    if chosen is None and times and not options.time:
        items = Owners("item", part.users.number, part.items.number, None)
        possible = [
            each for each in times if not named_kind(each.name) and not items.have_property(each, by_name=False)
        ]
        chosen = choose_time(possible, rules.zone)
    others = [column for column in unclaimed if column is not chosen and not _is_a_span(column)]
    chosen, date = with_time_of_day(chosen, others) if chosen else (None, None)
    if options.time and not (chosen and holds_times(chosen)):
        raise InputError(f"In {table.name}, the column {quoted(options.time)} for --time holds no dates or times.")
    if chosen is None:
        return None, {}
    used = {column.name: f"the time of a row is in {quoted(chosen.name)}" for column in times}
    if date:
        used[date.name] = f"it is joined to {quoted(chosen.name)}, which takes a date and a time together"
    if offsets := find_offsets(others):
        used[offsets.name] = f"it gives the local time of {quoted(chosen.name)}"
    used.pop(chosen.name, None)
    clock = read_clock(chosen, rules.zone, offsets, options.utc)
    is_unmarked = clock.moments.has_time.any() and np.isnan(chosen.stated_moments.unix_s).all()
    if is_unmarked and options.utc is None and not (clock.is_utc or offsets):
        table.notes.append(f"{chosen.name}: has no UTC offset, so it is taken as local time. If it is UTC, give --utc.")
    return clock, used


def _is_a_span(column: Column) -> bool:
    """A duration of 00:44:50 looks like a time of day."""
    return screening.names_an_outcome(column.name) and not holds_times(column)


def _identified_rows(table: SourceTable, roles: dict[str, str], person: str) -> tuple[SourceTable, Ids, Ids]:
    """Number the users and items, after skipping the rows that name none: blanks, totals, footnotes, headers."""
    numbered = {role: _numbered(table, roles[role]) for role in ("user", "item") if role in roles}
    nameless = np.logical_or.reduce([ids.number < 0 for ids in numbered.values()])
    headers = np.logical_and.reduce([_has_id(roles[role], ids) for role, ids in numbered.items()])
    users, items = numbered.get("user", Ids([person], np.zeros(len(nameless), np.int32))), numbered["item"]
    if (is_kept := ~nameless & ~headers).all():
        return table, users, items
    if not is_kept.any():
        raise InputError(f"{table.name} has no row with both a user and an item.")
    table = table.skip(nameless, "without a user or an item").skip(headers[~nameless], "repeating the header")
    return table, users.take(is_kept), items.take(is_kept)


def _numbered(table: SourceTable, column: str) -> Ids:
    """A row without an ID gets -1. Sorting makes the numbers independent of the order of the rows."""
    codes, texts = distinct(table.frame[column])
    is_used = count_codes(codes, len(texts)) > 0
    ids = pa.array(tidy_ids(table, column, list(compress(texts, is_used.tolist()))), pa.large_string())
    names = ids.filter(pc.not_equal(ids, "")).unique().sort()
    numbers = np.full(len(texts), -1, np.int32)
    numbers[is_used] = pc.index_in(ids, names).fill_null(-1)
    return Ids(names.to_pylist(), numbers.take(codes))


def _has_id(wanted: str, ids: Ids) -> NDArray[np.bool_]:
    return np.asarray(ids.number == (ids.names.index(wanted) if wanted in ids.names else len(ids.names)))
