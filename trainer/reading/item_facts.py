"""What an item file's columns say: IDs, titles, tags, positions and retirement. None of it needs pandas."""

import gc
import math
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain, compress
from operator import ne

import numpy as np
from numpy.typing import NDArray

from runtime.context.values import as_number
from runtime.errors import InputError
from runtime.limits import MAX_TEXT_CHARS
from runtime.text import label_key
from trainer.data.catalogue import FactsByItem, ItemFacts
from trainer.phrases import counted, listed, quoted
from trainer.reading.base_table import BaseTable
from trainer.reading.cells.spelling import is_missing, tidy_numeral
from trainer.reading.ids import tidy_ids, without_total
from trainer.reading.names import LIST_HEADERS, RECBOLE_TYPE, USUAL_NAMES, Schema, name_key
from trainer.reading.options import DEFAULTS

TAG_COLUMNS = ("tags", "tag", "genres", "genre", "categories", "category", "categoryid", "cuisine", "keywords", "class")
NO_TAG = ("unknown", "(no genres listed)")  # Frappe's and MovieLens's placeholders
TAGS_REMEMBERED = 10_000
YES_OR_NO = dict.fromkeys(("yes", "y", "true", "x", "retired"), True) | dict.fromkeys(("no", "n", "false"), False)
# MovieLens 100K's u.item has no header, and ends with a 0/1 column for each of these.
ML_100K_GENRES = (
    "unknown Action Adventure Animation Children's Comedy Crime Documentary Drama Fantasy Film-Noir Horror Musical "
    "Mystery Romance Sci-Fi Thriller War Western"
)
ML_100K_COLUMNS = ["item", "title", "released", "on video", "link", *(f"tag:{name}" for name in ML_100K_GENRES.split())]


def item_schema(item_column: str | None = None) -> Schema:
    item_names = (name_key(item_column or ""), *USUAL_NAMES["item"][:3], "id", *USUAL_NAMES["item"][3:])
    facts = {role: USUAL_NAMES[role] for role in ("title", "latitude", "longitude", "retired")}
    return Schema(
        usual={"item": item_names, **facts},
        given={},
        required=("item",),
        name_headerless=_name_headerless,
        file_names=r"(items?|movies|meta|catalog(ue)?)\..*|.*\.item",
        may_be_a_list=True,
    )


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
def read_facts(
    open_as: Callable[[str], BaseTable], schema: Schema, encoding: str, notes: list[str] | None
) -> FactsByItem:
    """`open_as` takes an encoding. UTF-8 comes first, since an item file need not share its log's `encoding`."""
    try:
        table = open_as(DEFAULTS.encoding)
    except InputError:
        if encoding == DEFAULTS.encoding:
            raise
        table = open_as(encoding)
    is_a_list = len(table.columns) == 1 and name_key(table.columns[0]) in LIST_HEADERS
    roles = {"item": table.columns[0]} if is_a_list else schema.assign(table)
    table, ids = _rows_with_an_item(table, roles["item"])

    tag_columns = [name for name in table.columns if name_key(name) in TAG_COLUMNS or _is_a_flag(name)]
    by_column = [_tags(table, name) for name in tag_columns] or [[()] * len(ids)]
    tags = by_column[0] if len(by_column) == 1 else [_once(chain(*row)) for row in zip(*by_column, strict=True)]
    titles = [title or None for title in table.stripped(roles["title"])] if "title" in roles else [None] * len(ids)
    retired = _retired(table, roles["retired"]) if "retired" in roles else [False] * len(ids)
    facts = list(map(ItemFacts, titles, tags, _positions(table, roles), retired))

    catalogue: FactsByItem = {}
    if (differs := np.fromiter(map(ne, map(catalogue.setdefault, ids, facts), facts), bool)).any():
        table.refuse(roles["item"], differs, "is listed earlier with other details. Keep one row.")
    if not catalogue:
        raise InputError(f"{table.name} has no row with an item.")
    if notes is not None:
        used = [*roles.values(), *tag_columns]
        unused = [name for name in table.columns if name not in used]
        notes.append(
            f"{table.name}: {counted(len(catalogue), 'item')}, from {listed(used)}."
            + (f" Not used: {listed(unused)}." if unused else "")
        )
        notes.extend(table.notes)
    return catalogue


def _rows_with_an_item(table: BaseTable, column: str) -> tuple[BaseTable, list[str]]:
    table = without_total(table, [column])
    ids = tidy_ids(table, column, table.texts(column))
    for no_id, reason in (("", "without an item"), (column, "repeating the header")):
        if no_id in ids:
            is_id = [each != no_id for each in ids]
            table, ids = table.skip(~np.array(is_id), reason), list(compress(ids, is_id))
    return table, ids


def _name_headerless(row: list[str]) -> list[str] | None:
    """A plain list, or MovieLens's order: a numeric ID, a title, genres."""
    if len(row) == 1:
        return None if name_key(row[0]) in LIST_HEADERS else ["item"]
    if not re.search(r"\d", row[0]):
        return None
    if len(row) == len(ML_100K_COLUMNS) and set(row[5:]) <= {"0", "1"}:
        return ML_100K_COLUMNS
    return ["item", "title", "tags"][: len(row)] if len(row) <= 3 else None


def _is_a_flag(column: str) -> bool:
    """A column such as `tag:Comedy` has a 1 for the items with that tag."""
    return column.startswith("tag:") and not RECBOLE_TYPE.search(column)


def _once(tags: Iterable[str]) -> tuple[str, ...]:
    return tuple({key: tag for tag in tags if (key := _tag_key(tag))}.values())


@lru_cache(maxsize=TAGS_REMEMBERED)
def _tag_key(tag: str) -> str:
    """Empty for what only stands in for a tag."""
    return "" if is_missing(tag) or tag.lower() in NO_TAG else label_key(tag)


def _tags(table: BaseTable, column: str) -> list[tuple[str, ...]]:
    cells, spaced = table.stripped(column), column.endswith(":token_seq")
    if _is_a_flag(column):
        cells = [column.removeprefix("tag:") if cell == "1" else "" for cell in cells]
    # One separator for the whole column, so that a tag may hold a weaker one: "Food, fast|Cheap".
    separator = " " if spaced else next((mark for mark in "|;" if any(mark in cell for cell in cells)), ",")
    tags_of = {}
    for cell in set(cells):
        is_list = cell.startswith("[") and cell.endswith("]")  # as pandas writes a list
        parts = [part.strip(" '\"") for part in cell[1:-1].split(",")] if is_list else cell.split(separator)
        tags_of[cell] = _once(map(str.strip, parts))
    if too_long := {cell for cell, tags in tags_of.items() for tag in tags if len(tag) > MAX_TEXT_CHARS}:
        table.refuse_any(
            column, lambda cell: cell.strip() in too_long, f"has a tag of over {MAX_TEXT_CHARS:,} characters."
        )
    return [tags_of[cell] for cell in cells]


def _number(text: str) -> float:
    """NaN for a missing value, and infinite for other text."""
    number = as_number(tidy_numeral(text)) if len(text) <= MAX_TEXT_CHARS else math.nan
    return math.inf if math.isnan(number) and not is_missing(text) else number


def _retired(table: BaseTable, column: str) -> list[bool]:
    cells = table.texts(column)
    numbers = {cell: YES_OR_NO.get(cell.strip().lower(), _number(cell)) for cell in set(cells)}
    if math.inf in numbers.values():
        table.refuse_any(column, lambda cell: numbers[cell] == math.inf, "is neither yes nor no.")
    return [numbers[cell] > 0 for cell in cells]


def _positions(table: BaseTable, roles: dict[str, str]) -> list[tuple[float, float] | None]:
    present = [roles[role] for role in ("latitude", "longitude") if role in roles]
    if not present:
        return [None] * len(table)
    if len(present) == 1:
        raise InputError(f"{table.name} has the column {quoted(present[0])}, but needs both latitude and longitude.")
    north, east = _degrees(table, present[0], "latitude", 90), _degrees(table, present[1], "longitude", 180)
    if (alone := np.isnan(north) != np.isnan(east)).any():
        items = counted(int(alone.sum()), "item")
        table.notes.append(f"Gave no position to {items} with only one coordinate (first: {table.where(alone)}).")
        north[alone] = np.nan
    return [None if math.isnan(pair[0]) else pair for pair in zip(north.tolist(), east.tolist(), strict=True)]


def _degrees(table: BaseTable, column: str, axis: str, limit: int) -> NDArray[np.float64]:
    if (degrees := table.typed_numbers(column)) is None:
        texts = [text.replace(",", ".") or "nan" for text in table.texts(column)]  # a coordinate has no thousands
        try:
            degrees = np.array(texts, np.float64)
        except ValueError:
            degrees = np.array(list(map(_number, texts)))
    if (wrong := np.isinf(degrees)).any():
        table.refuse(column, wrong, "is not a number.")
    if (outside := np.abs(degrees) > limit).any():
        table.refuse(column, outside, f"is not a {axis}, which is from -{limit} to {limit}.")
    return degrees
