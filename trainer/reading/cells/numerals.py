"""A column of text as numbers, also as spreadsheets write them: decimal commas and thousands separators."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_THOUSANDS = {".": ",", ",": "."}
_GROUPED = {
    mark: rf"^[+-]?(\d+|[1-9]\d{{0,2}}(\{other}\d{{3}})+)(\{mark}\d+)?([eE][+-]?\d+)?$"
    for mark, other in _THOUSANDS.items()
}
_PLAIN = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def matching(texts: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return np.asarray(pc.match_substring_regex(texts, pattern).fill_null(False))


def all_digits(texts: pa.Array) -> bool:
    """Several times quicker than any pattern, and true of the commonest large column: Unix times."""
    return bool(pc.all(pc.ascii_is_decimal(texts)).as_py())


def plain_numerals(texts: pa.Array, decimal: str) -> pa.Array:
    """Respell a column's numbers with a decimal point. Its own values decide; `decimal` settles 1,234 and 1.234."""
    if all_digits(texts) or (decimal != "," and not pc.any(pc.match_substring(texts, ",")).as_py()):
        return texts
    trimmed = pc.utf8_trim_whitespace(texts)
    fits = {mark: matching(trimmed, pattern) for mark, pattern in _GROUPED.items()}
    marks = [mark for mark, other in _THOUSANDS.items() if (fits[mark] & ~fits[other]).any()]
    mark = marks[0] if len(marks) == 1 else decimal
    for own in (_THOUSANDS[mark], mark):
        if fits[own].any():
            plain = pc.replace_substring(pc.replace_substring(trimmed, _THOUSANDS[own], ""), own, ".")
            texts = pc.if_else(fits[own], plain, texts)
    return texts


def as_numbers(cells: pa.Array) -> NDArray[np.float64]:
    """The runtime's `as_number`, for a column of text or numbers."""
    if pa.types.is_large_string(cells.type) and not all_digits(cells):
        cells = pc.ascii_trim_whitespace(cells)
        cells = pc.if_else(matching(cells, _PLAIN), cells, None)
    numbers = np.asarray(cells.cast(pa.float64(), safe=False))
    return np.where(np.isfinite(numbers), numbers, np.nan)
