"""How tools spell an empty cell, a space and a number."""

import math
import re

from runtime.context.values import MISSING
from runtime.text import label_key

SPREADSHEET_ERRORS = frozenset(
    ["#n/a", "#value!", "#ref!", "#div/0!", "#name?", "#num!", "#null!", "#spill!", "#calc!"]
)
BLANKS = MISSING | SPREADSHEET_ERRORS
NO_BREAK_SPACE = "[\xa0\u2007\u202f]"
_THOUSANDS_GAP = re.compile(r"(?<=\d)[ '’\xa0\u202f](?=\d{3}(?!\d))")
_ACCOUNTANTS_MINUS = re.compile(r"^\(([\d.,]+)\)$|^([\d.,]+)-$")


def is_missing(cell: object) -> bool:
    if isinstance(cell, str):
        return label_key(cell) in BLANKS
    return cell is None or (isinstance(cell, float) and not math.isfinite(cell))


def tidy_numeral(text: str) -> str:
    """Write the sign as a leading hyphen, and close the gaps between thousands."""
    return _ACCOUNTANTS_MINUS.sub(r"-\1\2", _THOUSANDS_GAP.sub("", text.strip().replace("−", "-")))
