"""Read a column of user or item IDs, which are text whatever they look like."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from runtime.limits import MAX_TEXT_CHARS
from trainer.phrases import counted, quoted
from trainer.reading.cells.numerals import all_digits, matching
from trainer.reading.table import NO_BREAK_SPACE, SPREADSHEET_ERRORS, SourceTable, cell_text, distinct, rows_where

ROUNDED = r"^-?\d[.,]\d+E\+\d\d$"  # how a spreadsheet shows a long number
AS_FORMULA = r'^="(.*)"$'  # how exports keep a spreadsheet from making 7 of 007
AS_FLOAT = r"^(-?\d+)[.,]0+$"  # how pandas saves whole numbers once a cell is empty
FRACTION = r"^-?\d+[.,]\d*[1-9]\d*$"
INVISIBLE = "[\u200b\ufeff]"
FOOTER = re.compile(
    r"((grand |sub)?totals?|sum|average|mean|count|summe|gesamt(ergebnis)?):?|```|[*#] .*", re.IGNORECASE
)
FOOTER_ROWS = 5


def without_total(table: SourceTable, columns: list[str]) -> SourceTable:
    """Skip a totals row or a footnote at the end, whose label would otherwise become a user or an item."""
    footer = np.zeros(len(table.frame), bool)
    for column in columns:
        for text in map(cell_text, table.frame[column].tail(FOOTER_ROWS)):
            if FOOTER.fullmatch(text.strip()) and (rows := rows_where(table.frame[column], text.__eq__)).sum() == 1:
                footer |= rows
    # With events after it, such a row is an event too.
    for row in np.flatnonzero(footer)[::-1]:
        later = table.frame[columns].iloc[row + 1 :][~footer[row + 1 :]]
        footer[row] = not any(all(cell_text(cell).strip() for cell in ids) for ids in later.itertuples(index=False))
    return table.skip(footer, "of totals or notes at the end")


def number_ids(table: SourceTable, column: str) -> tuple[list[str], NDArray[np.int32]]:
    """Return the sorted IDs, and each row's position among them or -1 for an empty cell.

    Sorting makes the numbers independent of the file's format and of the order of its rows.
    """
    codes, texts = distinct(table.frame[column])
    used = np.zeros(len(texts), bool)
    used[codes] = True
    written = pa.array(texts, pa.large_string(), mask=~used)
    trimmed = written if all_digits(written) else _tidy(written)
    for wrong, problem in (
        (pc.greater(pc.utf8_length(trimmed), MAX_TEXT_CHARS), f"is over {MAX_TEXT_CHARS:,} characters long."),
        (
            pc.match_substring_regex(trimmed, ROUNDED),
            "is a rounded number, so the ID has lost digits. Store the column as text and export it again.",
        ),
    ):
        if pc.any(wrong).as_py():
            table.refuse(column, np.asarray(wrong.fill_null(False))[codes], problem)

    is_id = pc.not_equal(trimmed, "")
    ids = trimmed.filter(is_id).unique().sort()
    if merged := len(written.filter(is_id)) - len(ids):
        table.notes.append(
            f"Merged {counted(merged, 'ID')} in {quoted(column)} that differed only in spaces or in a tool's spelling."
        )
    if alike := _count_alike(ids):
        table.notes.append(
            f"Kept apart {counted(alike, 'ID')} in {quoted(column)} that differed from another only in letter case "
            "or in how an accent is stored."
        )
    return ids.to_pylist(), np.asarray(pc.index_in(trimmed, ids).fill_null(-1))[codes]


def _tidy(ids: pa.Array) -> pa.Array:
    """Undo what tools do to an ID."""
    if not pc.all(pc.string_is_ascii(ids)).as_py():
        ids = pc.replace_substring_regex(pc.replace_substring_regex(ids, NO_BREAK_SPACE, " "), INVISIBLE, "")
    ids = pc.utf8_trim_whitespace(ids)
    if pc.any(pc.starts_with(ids, '="')).as_py():
        ids = pc.replace_substring_regex(ids, AS_FORMULA, r"\1")
    if pc.any(pc.starts_with(ids, "#")).as_py():
        ids = pc.if_else(pc.is_in(pc.ascii_lower(ids), pa.array(SPREADSHEET_ERRORS, ids.type)), "", ids)
    # Beside 2.1, an ID such as 2.0 is no whole number.
    if matching(ids, AS_FLOAT).any() and not matching(ids, FRACTION).any():
        ids = pc.replace_substring_regex(ids, AS_FLOAT, r"\1")
    return ids


def _count_alike(ids: pa.Array) -> int:
    is_ascii = pc.all(pc.string_is_ascii(ids)).as_py()
    folded = pc.ascii_lower(ids) if is_ascii else pc.utf8_normalize(pc.utf8_lower(ids), "NFD")
    return 0 if folded.equals(ids) else len(ids) - len(folded.unique())
