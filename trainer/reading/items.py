"""Read an item file: IDs with titles, tags and coordinates."""

import gc
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from operator import ne
from pathlib import Path

import numpy as np
import pandas as pd

from runtime.errors import InputError
from runtime.limits import MAX_TEXT_CHARS
from runtime.text import label_key
from trainer.data.catalogue import FactsByItem, ItemFacts
from trainer.phrases import counted, listed, quoted
from trainer.reading.cells.numbers import read_numbers
from trainer.reading.formats.sources import open_table
from trainer.reading.ids import number_ids, without_total
from trainer.reading.layouts import without_recbole_types
from trainer.reading.names import USUAL_NAMES, Schema, name_key
from trainer.reading.options import DEFAULTS, ReadOptions
from trainer.reading.table import SourceTable, cell_text, is_missing, is_text

TAG_COLUMNS = ("tags", "tag", "genres", "genre", "categories", "category", "categoryid", "cuisine", "keywords", "class")
NO_TAG = ("unknown", "(no genres listed)")  # Frappe's and MovieLens's placeholders
TAGS_REMEMBERED = 10_000
UNLISTED_SHOWN = 10
YES_OR_NO = dict.fromkeys(("yes", "y", "true", "x", "retired"), 1.0) | dict.fromkeys(("no", "n", "false"), 0.0)
# MovieLens 100K's u.item has no header, and ends with a 0/1 column for each of these.
ML_100K_GENRES = (
    "unknown Action Adventure Animation Children's Comedy Crime Documentary Drama Fantasy Film-Noir Horror Musical "
    "Mystery Romance Sci-Fi Thriller War Western"
)
ML_100K_COLUMNS = ["item", "title", "released", "on video", "link", *(f"tag:{name}" for name in ML_100K_GENRES.split())]


@contextmanager
def _without_collecting() -> Iterator[None]:
    """The garbage collector would walk a million new tuples again and again, and none of them is garbage."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_without_collecting()
def read_catalogue(
    data: str | Path | pd.DataFrame, options: ReadOptions = DEFAULTS, *, notes: list[str] | None = None
) -> FactsByItem:
    """Of the log's `options`, the encoding and the item column's name apply. `notes` gains what was understood."""
    item_names = (name_key(options.item or ""), *USUAL_NAMES["item"][:3], "id", *USUAL_NAMES["item"][3:])
    schema = Schema(
        usual={
            "item": item_names,
            **{role: USUAL_NAMES[role] for role in ("title", "latitude", "longitude", "retired")},
        },
        given={},
        required=("item",),
        name_headerless=_name_headerless,
        file_names=r"(items?|movies|meta|catalog(ue)?)\..*|.*\.item",
    )
    try:
        opened = open_table(data, schema, encoding=DEFAULTS.encoding)  # it need not share the log's encoding
    except InputError:
        if options.encoding == DEFAULTS.encoding:
            raise
        opened = open_table(data, schema, encoding=options.encoding)
    table, _ = without_recbole_types(opened)
    roles = schema.assign(table)
    item = roles["item"]
    table = without_total(table, [item])
    ids, numbers = number_ids(table, item)
    is_named, is_header = numbers >= 0, numbers == (ids.index(item) if item in ids else len(ids))
    table = table.skip(~is_named, "without an item").skip(is_header[is_named], "repeating the header")
    numbers = numbers[is_named & ~is_header]

    tag_columns = [name for name in table.frame.columns if name_key(name) in TAG_COLUMNS or name.startswith("tag:")]
    spaced = {name.removesuffix(":token_seq") for name in opened.frame.columns if name.endswith(":token_seq")}
    by_column = [_tags(table, name, spaced=name in spaced) for name in tag_columns] or [[()] * len(numbers)]
    tags = by_column[0] if len(by_column) == 1 else [_once(chain(*row)) for row in zip(*by_column, strict=True)]
    titles = _texts(table, roles["title"]) if "title" in roles else [""] * len(numbers)
    positions = _positions(table, roles)

    facts = list(map(ItemFacts, (title or None for title in titles), tags, positions, _retired(table, roles)))
    names = [ids[number] for number in numbers.tolist()]
    catalogue: FactsByItem = {}
    if (differs := np.fromiter(map(ne, map(catalogue.setdefault, names, facts), facts), bool)).any():
        table.refuse(item, differs, "is listed earlier with other details. Keep one row.")
    if not catalogue:
        raise InputError(f"{table.name} has no row with an item.")
    if notes is not None:
        used = [*roles.values(), *tag_columns]
        unused = [name for name in table.frame.columns if name not in used]
        notes.append(
            f"{table.name}: {counted(len(catalogue), 'item')}, from {listed(used)}."
            + (f" Not used: {listed(unused)}." if unused else "")
        )
        notes.extend(table.notes)
    return catalogue


def unlisted_note(items: list[str], catalogue: FactsByItem) -> list[str]:
    """Deleting an item's row does not take it out of the lists, which its owner may have meant."""
    if not (unlisted := [item for item in items if item not in catalogue]):
        return []
    return [
        f"The item file lacks {counted(len(unlisted), 'item')} of the log: {listed(unlisted, UNLISTED_SHOWN)}. "
        "Such an item is still recommended, until a row says yes in a column 'retired'."
    ]


def _retired(table: SourceTable, roles: dict[str, str]) -> list[bool]:
    if "retired" not in roles:
        return [False] * len(table.frame)
    return list((read_numbers(table, roles["retired"], ".", YES_OR_NO) > 0).tolist())


def _name_headerless(row: list[str]) -> list[str] | None:
    """MovieLens's order: a numeric ID, a title, genres."""
    if not re.search(r"\d", row[0]):
        return None
    if len(row) == len(ML_100K_COLUMNS) and set(row[5:]) <= {"0", "1"}:
        return ML_100K_COLUMNS
    return ["item", "title", "tags"][: len(row)] if len(row) <= 3 else None


def _texts(table: SourceTable, column: str) -> list[str]:
    cells = table.frame[column]
    texts = cells.astype("string").fillna("").tolist() if is_text(cells) else map(cell_text, cells.to_numpy(object))
    return list(map(str.strip, texts))


def _once(tags: Iterable[str]) -> tuple[str, ...]:
    return tuple({key: tag for tag in tags if (key := _tag_key(tag))}.values())


@lru_cache(maxsize=TAGS_REMEMBERED)
def _tag_key(tag: str) -> str:
    """Empty for what only stands in for a tag."""
    return "" if is_missing(tag) or tag.lower() in NO_TAG else label_key(tag)


def _tags(table: SourceTable, column: str, *, spaced: bool) -> list[tuple[str, ...]]:
    cells = _texts(table, column)
    if column.startswith("tag:"):
        cells = [column.removeprefix("tag:") if cell == "1" else "" for cell in cells]
    # One separator for the whole column, so that a tag may hold a weaker one: "Food, fast|Cheap".
    separator = " " if spaced else next((mark for mark in "|;" if any(mark in cell for cell in cells)), ",")
    tags_of = {}
    for cell in set(cells):
        is_list = cell.startswith("[") and cell.endswith("]")  # as pandas writes a list
        parts = [part.strip(" '\"") for part in cell[1:-1].split(",")] if is_list else cell.split(separator)
        tags_of[cell] = _once(map(str.strip, parts))
    if too_long := {cell for cell, tags in tags_of.items() for tag in tags if len(tag) > MAX_TEXT_CHARS}:
        table.refuse(
            column, np.array([cell in too_long for cell in cells]), f"has a tag of over {MAX_TEXT_CHARS:,} characters."
        )
    return [tags_of[cell] for cell in cells]


def _positions(table: SourceTable, roles: dict[str, str]) -> list[tuple[float, float] | None]:
    limits = {"latitude": 90, "longitude": 180}
    present = [role for role in limits if role in roles]
    if not present:
        return [None] * len(table.frame)
    if len(present) == 1:
        raise InputError(
            f"{table.name} has the column {quoted(roles[present[0]])}, but needs both latitude and longitude."
        )
    degrees = {}
    for role, limit in limits.items():
        # A coordinate has no thousands, so either mark is a decimal one.
        cells = table.frame[roles[role]]
        pointed = (cells.astype("string").str.replace(",", ".") if is_text(cells) else cells).to_frame()
        degrees[role] = read_numbers(replace(table, frame=pointed), roles[role], ".").copy()
        if (outside := np.abs(degrees[role]) > limit).any():
            table.refuse(roles[role], outside, f"is not a {role}, which is from -{limit} to {limit}.")
    if (alone := np.isnan(degrees["latitude"]) != np.isnan(degrees["longitude"])).any():
        items = counted(int(alone.sum()), "item")
        table.notes.append(f"Gave no position to {items} with only one coordinate (first: {table.where(alone)}).")
        degrees["latitude"][alone] = np.nan
    pairs = zip(degrees["latitude"].tolist(), degrees["longitude"].tolist(), strict=True)
    return [None if math.isnan(latitude) else (latitude, longitude) for latitude, longitude in pairs]
