"""Read numbers written with a decimal point or a decimal comma, and refuse to guess between them."""

import math
import re
from collections.abc import Iterable, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from runtime.limits import MAX_TEXT_CHARS
from trainer.reading.cells.numerals import as_numbers, matching, plain_numerals
from trainer.reading.cells.spelling import is_missing, tidy_numeral
from trainer.reading.table import SourceTable, distinct, is_text, rows_where, texts_with

_NUMERAL = re.compile(r"[-+]?\d+(?:[.,]\d{3})*(?:[.,]\d+)?")
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 is a little over one, or over a thousand


def is_numeral(text: str) -> bool:
    return len(text) <= MAX_TEXT_CHARS and _NUMERAL.fullmatch(tidy_numeral(text)) is not None


def decimal_mark(table: SourceTable, columns: Iterable[str], given: str | None) -> str:
    """Return the mark that these columns show. One `3,5` settles what `1,234` means."""
    if given:
        return given
    shown, doubtful = set(), []
    for column in (column for column in columns if is_text(table.frame[column])):
        marked = texts_with(table.frame[column], "[.,]")
        numerals = [tidy_numeral(text) for text in marked if is_numeral(text)]
        for text in numerals if len(numerals) > len(marked) / 2 else ():
            if not _EITHER_WAY.fullmatch(text):
                marks = re.sub(r"[^.,]", "", text)
                # The last mark is the decimal one, unless it repeats.
                shown.add(marks[-1] if marks.count(marks[-1]) == 1 else ".,".replace(marks[-1], ""))
            elif "," in text or table.points_may_group:
                doubtful.append(column)
    if doubtful and len(shown) != 1:
        rows = rows_where(table.frame[doubtful[0]], lambda text: _EITHER_WAY.fullmatch(tidy_numeral(text)))
        fix = "Name the decimal mark: --decimal . or --decimal ,"
        table.refuse(doubtful[0], rows, f"could have decimals or thousands. {fix}")
    return "," if "," in shown else "."


def read_numbers(
    table: SourceTable, column: str, mark: str, words: Mapping[str, float] | None = None
) -> NDArray[np.float64]:
    """Return NaN for a missing value, and refuse any other text that is neither a number nor one of `words`."""
    if (numbers := table.typed_numbers(column)) is None:
        codes, written = distinct(table.frame[column])
        texts = pa.array(written, pa.large_string())
        untidy = ~matching(texts, r"^-?[\d.,]+$")
        tidy = pa.array([tidy_numeral(written[code]) for code in np.flatnonzero(untidy)], texts.type)
        parsed = as_numbers(plain_numerals(pc.replace_with_mask(texts, untidy, tidy), mark))
        parsed[np.asarray(pc.utf8_length(texts)) > MAX_TEXT_CHARS] = np.nan
        for code in np.flatnonzero(np.isnan(parsed)):
            text = written[code]
            parsed[code] = math.nan if is_missing(text) else (words or {}).get(text.strip().lower(), math.inf)
        numbers = parsed.take(codes)
    if (wrong := np.isinf(numbers)).any():
        table.refuse(column, wrong, "is not a number.")
    return numbers
