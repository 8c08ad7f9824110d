"""User and item IDs, which are text whatever they look like."""

import re
import unicodedata
from itertools import compress

import numpy as np

from runtime.limits import MAX_TEXT_CHARS
from trainer.phrases import counted, quoted
from trainer.reading.base_table import AnyTable, BaseTable
from trainer.reading.cells.spelling import NO_BREAK_SPACE, SPREADSHEET_ERRORS

ROUNDED = re.compile(r"-?[0-9][.,][0-9]+E\+[0-9][0-9]")  # how a spreadsheet shows a long number
AS_FORMULA = re.compile(r'^="(.*)"$')  # how exports keep a spreadsheet from making 7 of 007
AS_FLOAT = re.compile(r"(-?[0-9]+)[.,]0+")  # how pandas saves whole numbers once a cell is empty
FRACTION = re.compile(r"-?[0-9]+[.,]0*[1-9][0-9]*")
INVISIBLE = "\u200b\ufeff"
FOOTER = re.compile(
    r"((grand |sub)?totals?|sum|average|mean|count|summe|gesamt(ergebnis)?):?|```|[*#] .*", re.IGNORECASE
)
FOOTER_ROWS = 5
_PLAIN_SPACES = str.maketrans(dict.fromkeys(NO_BREAK_SPACE.strip("[]"), " ") | dict.fromkeys(INVISIBLE, ""))


def without_total(table: AnyTable, columns: list[str]) -> AnyTable:
    """Skip a totals row or a footnote at the end, whose label would otherwise become a user or an item."""
    footer = np.zeros(len(table), bool)
    last_rows = zip(*(table.texts(column, slice(-FOOTER_ROWS, None)) for column in columns), strict=True)
    for from_the_end, row in enumerate(reversed(list(last_rows)), 1):
        footer[-from_the_end] = any(
            FOOTER.fullmatch(text.strip()) and table.texts(column).count(text) == 1
            for column, text in zip(columns, row, strict=True)
        )
        if not footer[-from_the_end] and all(map(str.strip, row)):
            break  # with an event after it, such a row is an event too
    return table.skip(footer, "of totals or notes at the end")


def tidy_ids(table: BaseTable, column: str, written: list[str]) -> list[str]:
    """The ID that each of the column's `written` texts stands for, which is empty where there is none."""
    ids = _without_tools_spelling(written)
    whole = "".join(ids)
    if len(longest := max(ids, key=len, default="")) > MAX_TEXT_CHARS:
        table.refuse_any(column, written[ids.index(longest)].__eq__, f"is over {MAX_TEXT_CHARS:,} characters long.")
    if "E+" in whole and (rounded := next(filter(ROUNDED.fullmatch, ids), None)):
        problem = "is a rounded number, so the ID has lost digits. Store the column as text and export it again."
        table.refuse_any(column, written[ids.index(rounded)].__eq__, problem)

    if ids != written and (merged := len(set(compress(written, ids))) - len(set(filter(None, ids)))):
        table.notes.append(
            f"Merged {counted(merged, 'ID')} in {quoted(column)} that differed only in spaces or in a tool's spelling."
        )
    if alike := _count_alike(ids):
        table.notes.append(
            f"Kept apart {counted(alike, 'ID')} in {quoted(column)} that differed from another only in letter case "
            "or in how an accent is stored."
        )
    return ids


def _without_tools_spelling(ids: list[str]) -> list[str]:
    """Each step first looks at all the IDs as one text, since nearly every column needs none."""
    whole = "\n".join(ids)
    if any(chr(code) in whole for code in _PLAIN_SPACES):
        ids = [each.translate(_PLAIN_SPACES) for each in ids]
    ids = list(map(str.strip, ids))
    if '="' in whole:
        ids = [AS_FORMULA.sub(r"\1", each) for each in ids]
    if "#" in whole:
        ids = ["" if each.lower() in SPREADSHEET_ERRORS else each for each in ids]
    # Beside 2.1, an ID such as 2.0 is no whole number.
    if (".0" in whole or ",0" in whole) and not any(map(FRACTION.fullmatch, ids)):
        ids = [number[1] if (number := AS_FLOAT.fullmatch(each)) else each for each in ids]
    return ids


def _count_alike(ids: list[str]) -> int:
    whole = "\0".join(ids)
    folded = unicodedata.normalize("NFD", whole.lower())
    if folded == whole or (different := len(set(folded.split("\0")))) >= len(ids):
        return 0
    return max(0, len(set(ids)) - different)
