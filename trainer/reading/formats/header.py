"""Find the header among a file's first rows: under a title, split over two rows, or absent."""

import re
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from runtime.errors import InputError
from runtime.limits import MAX_COLUMNS, MAX_TEXT_CHARS
from runtime.text import label_key
from trainer.phrases import counted, listed, quoted
from trainer.reading.names import LIST_HEADERS, Schema, name_key

ROWS_SEARCHED = 50
TITLE_ROWS = 4
UNNAMED = re.compile(r"unnamed column \d+|Unnamed: \d+")  # ours, and what pandas leaves in files


class Header(NamedTuple):
    names: list[str]
    first_data_row: int
    roles: set[str]  # of the names, whether written or positional
    is_written: bool
    notes: list[str]


def find_header(rows: Sequence[Sequence[str]], schema: Schema) -> Header | None:
    """Return None if every row is blank."""
    cells = [[cell.strip() for cell in row] for row in rows[:ROWS_SEARCHED]]
    filled = [sum(map(bool, row)) for row in cells]
    if not any(filled):
        return None
    # A title or a "key, value" line is narrower than the table under it.
    full_width = min(3, max(statistics.multimode(filter(None, filled))))
    first_full = next(number for number, count in enumerate(filled) if count >= full_width)
    roles = [schema.roles_among(row) for row in cells]
    best = max(range(len(cells)), key=lambda number: (len(roles[number]), filled[number] >= full_width))
    # One usual name further down is just a value, such as "movie".
    # So are two beside a number, under a row that names a required column.
    is_data = bool(roles[first_full] & set(schema.required)) and any(cell[:1].isdecimal() for cell in cells[best])
    at = best if len(roles[best]) >= 2 and not is_data else first_full
    if full_width == 1 and not roles[at]:  # over a list, a title is as wide as the header
        keys = [name_key("".join(row)) for row in cells[: TITLE_ROWS + 1]]
        at = next((number for number, key in enumerate(keys) if key in LIST_HEADERS), at)

    names, start, notes = cells[at], at + 1, []
    if not roles[at] & set(schema.required) and (positional := schema.name_headerless(names)):
        names, start = positional, at
        notes.append(f"There is no header, so the columns were read as {listed(names)}.")
    elif at and len(cells[at - 1]) == len(names):
        # A name in a cell that is merged over two rows sits in the upper one.
        completed = [name or above for name, above in zip(names, cells[at - 1], strict=True)]
        if schema.roles_among(completed) > roles[at]:
            names, filled[at - 1] = completed, 0
    if titles := sum(map(bool, filled[:at])):
        notes.append(f"Skipped {counted(titles, 'row')} above the table.")
    return Header(names, start, schema.roles_among(names), start > at, notes)


def column_names(names: Sequence[str], source: str) -> list[str]:
    """Return names that are trimmed, present and different from each other."""
    if len(names) > MAX_COLUMNS:
        raise InputError(f"{source} has {len(names):,} columns; the limit is {MAX_COLUMNS:,}.")
    tidy = [name.strip() or f"unnamed column {number}" for number, name in enumerate(names, 1)]
    seen = set()
    for name in tidy:
        if len(name) > MAX_TEXT_CHARS:
            raise InputError(f"{source}: the column name {quoted(name)} is over {MAX_TEXT_CHARS:,} characters long.")
        if label_key(name) in seen:
            raise InputError(f"{source} has two columns named {quoted(name)}. Rename or remove one.")
        seen.add(label_key(name))
    return tidy
