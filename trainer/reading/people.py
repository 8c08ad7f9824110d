"""Decide whether a log that names no user is one person's."""

from runtime.context.values import as_key
from runtime.errors import InputError
from trainer.phrases import quoted
from trainer.reading.cells.column import Column
from trainer.reading.context import personal
from trainer.reading.context.automatic import automatic_edges, holds_times
from trainer.reading.context.properties import Owners
from trainer.reading.context.screening import names_an_outcome
from trainer.reading.vocabulary import PERSON_WORDS, SITUATION_WORDS, says, words

ONE_PERSON = "me"
_ABOUT_A_PERSON = frozenset(["agent", "rating", "type", "age", "gender", "ip"])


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
        return not items.have(column, by_name=False)
    is_id = personal.named_kind(name) in (personal.ID, personal.NAME) or column.mostly(
        lambda value: personal.kind_of(value) in (personal.ID, personal.PHONE) or "@" in str(value)
    )
    is_flag = set(map(as_key, values)) <= {"true", "false", "yes", "no"}
    leads = is_first and not (says(name, SITUATION_WORDS) or is_flag or automatic_edges(column))
    repeats = 2 * len(values) <= filled.sum() or len(column.codes) < 20
    return (is_id or leads) and repeats and not items.have(column)
