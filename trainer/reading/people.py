"""Decide whether a log that names no user is one person's."""

import re

from runtime.context.values import as_key
from runtime.errors import InputError
from trainer.phrases import quoted
from trainer.reading.cells.column import Column
from trainer.reading.context import personal
from trainer.reading.context.automatic import holds_times
from trainer.reading.context.properties import Owners
from trainer.reading.context.screening import FEWEST_ROWS, names_an_outcome
from trainer.reading.vocabulary import ITEM_WORDS, PERSON_WORDS, SITUATION_WORDS, says, words

ONE_PERSON = "me"
_ABOUT_A_PERSON = frozenset(["agent", "rating", "type", "age", "gender", "ip"])
_FLAGS = {"true", "false", "yes", "no", "0", "1"}
_NUMBERED = re.compile(r"[a-z]+[-_]?\d+")  # such as u17


def require_one_person(source: str, columns: list[Column], first: str, items: Owners) -> None:
    """Mixing several people up as one would be a silent fault, so a column that could tell them apart stops us."""
    for column in columns:
        if _could_be_the_user(column, items, is_first=column.name == first):
            raise InputError(
                f"{source} has no user column, unless it is {quoted(column.name)}. Name it with --user, "
                "or give --person NAME if the log is one person's."
            )


def _could_be_the_user(column: Column, items: Owners, *, is_first: bool) -> bool:
    name, values = column.name, column.sample
    if not values or says(name, _ABOUT_A_PERSON) or names_an_outcome(name) or holds_times(column):
        return False
    if says(name, PERSON_WORDS) and not says(name, SITUATION_WORDS):
        return True
    filled = column.counts[column.is_filled]
    if len(values) < 2 or 2 * filled.sum() < len(column.codes) or filled.max() < 2:
        return False
    if words(name) == ["name"]:
        return not items.have_property(column, by_name=False)
    is_id = personal.named_kind(name) in (personal.ID, personal.NAME) or column.mostly(
        lambda value: personal.kind_of(value) in (personal.ID, personal.PHONE) or "@" in str(value)
    )
    keys = list(map(as_key, values))
    is_unexplained = not says(name, SITUATION_WORDS | ITEM_WORDS) and not set(keys) <= _FLAGS
    leads = is_first and (len(keys) > 2 or all(map(str.isalnum, keys))) and not any("." in key for key in keys)
    is_numbered = len(keys) > 2 and all(map(_NUMBERED.fullmatch, keys))
    repeats = 2 * len(values) <= filled.sum() or len(column.codes) < FEWEST_ROWS
    is_of_items = says(name, ITEM_WORDS) or items.have_property(column)
    return (is_id or (is_unexplained and (leads or is_numbered))) and repeats and not is_of_items
