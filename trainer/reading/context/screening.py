"""Tell the columns that cannot be context: outcomes, anything personal, and properties of the user or the item."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from runtime.context.values import as_key
from trainer.reading.cells.column import Column
from trainer.reading.cells.dates import is_time_of_day
from trainer.reading.context import personal
from trainer.reading.context.automatic import automatic_edges, holds_times
from trainer.reading.context.coordinates import holds_pairs
from trainer.reading.context.properties import Owners
from trainer.reading.names import name_key
from trainer.reading.vocabulary import ITEM_WORDS, OUTCOME_NAMES, OUTCOME_WORDS, SENSED_WORDS, SITUATION_WORDS, says

AN_OUTCOME = "it is an outcome, which a device cannot know before the choice"
FEWEST_ROWS = 20  # under this, values that all differ prove nothing
ROWS_SAMPLED = 20_000
ROWS_COUNTED = 1_000

_COUNTER_NAME = re.compile(r"id|index|idx|row|line|no\.?|nr\.?|#", re.IGNORECASE)
_HOW_LONG = re.compile(r"(watch|play|listen|view)(ing)?(time|ratio|percent|pct|ms|sec|min)")
_NEARLY_READABLE = {
    r"(?=.{10,60}$)(?=.*(?<!\d)(19|20)\d\d(?!\d)).*(?<![^\W_])\d\d?[-:h]\d\d(?![^\W_]).*": (
        "its times are not in a known spelling. Write them as 2024-05-31 18:30"
    ),
    r"-?[$€£¥] ?-?[\d.,]+|-?[\d.,]+ ?([$€£¥%]|°[CF]?)|-?[\d.,]+ [a-zA-Z/]{1,5}": (
        "its numbers carry a unit. Remove that, and they become bins"
    ),
}


def names_an_outcome(name: str) -> bool:
    is_outcome = says(name, OUTCOME_WORDS) or name_key(name) in OUTCOME_NAMES or _HOW_LONG.search(name_key(name))
    return bool(is_outcome) and not says(name, SENSED_WORDS)


def personal_objection(column: Column) -> str | None:
    """This test holds for every column that the owner did not ask for, whatever the log's size or origin."""
    if kind := personal.named_kind(column.name) or personal.kind_of_name(column.name):
        return f"it is {kind}"
    kinds = Counter(map(personal.kind_of, column.sample))
    if 2 * kinds.pop(None, 0) <= len(column.sample) and kinds and not _holds_times_or_places(column):
        return _why_unreadable(column) or f"it is {kinds.most_common(1)[0][0]}"
    values = column.value_numbers(slice(None, None, len(column.codes) // ROWS_SAMPLED + 1))
    different, filled = values.max() + 1, np.count_nonzero(values >= 0)
    if different >= FEWEST_ROWS and different > filled / 2 and not _holds_readings(column):
        return _why_unreadable(column) or "it is free text or an ID"
    return None


def objection(column: Column, owners: Sequence[Owners], *, is_one_person: bool) -> str | None:
    """Say why a raw log's column is not context, or return None if it can be."""
    if _counts_rows(column):
        return "it numbers the rows"
    if names_an_outcome(column.name):
        return AN_OUTCOME
    if says(column.name, ITEM_WORDS) and not says(column.name, SITUATION_WORDS):
        return "it is a property of the item"
    if holder := next((each for each in owners if each.have_property(column)), None):
        return f"it is a property of the {holder.role}"
    if reason := personal_objection(column):
        return reason
    items = owners[0]
    if (
        is_one_person
        and len(column.codes) >= FEWEST_ROWS
        and not (items.come_again or says(column.name, SITUATION_WORDS))
    ):
        return "no item comes twice, so it may be a property of the item"
    return None


def _holds_times_or_places(column: Column) -> bool:
    """The context rules turn them into conditions, or leave them out with a reason of their own."""
    return holds_times(column) or column.mostly(is_time_of_day) or holds_pairs(column)


def _holds_readings(column: Column) -> bool:
    return _holds_times_or_places(column) or bool(automatic_edges(column))


def _why_unreadable(column: Column) -> str | None:
    for pattern, reason in _NEARLY_READABLE.items():
        if sum(bool(re.fullmatch(pattern, str(value).strip())) for value in column.sample) > len(column.sample) / 2:
            return reason
    return None


def _counts_rows(column: Column) -> bool:
    """Whole numbers that go up by one, or that never repeat under a name such as `index`."""
    first_codes = column.codes[:ROWS_COUNTED] % len(column.cells)
    if len(np.unique(first_codes)) < len(first_codes):
        return False
    texts = list(map(as_key, column.cells.take(first_codes).to_pylist()))
    if len(texts) < 2 or not all(text.isdecimal() and len(text) < 19 for text in texts):
        return False
    numbers = np.array([int(text) for text in texts])
    goes_up_by_one = bool((np.diff(numbers) == 1).all())
    if _COUNTER_NAME.fullmatch(column.name):
        return goes_up_by_one or len(set(texts)) == len(texts) >= FEWEST_ROWS
    # Neither the days of one month nor a clock that ticks once a row.
    return goes_up_by_one and len(texts) > 31 and int(numbers[0]) < 10**8
