"""How users' IDs and labels are compared and shown."""

import numbers
import unicodedata

from runtime.errors import InputError
from runtime.limits import MAX_TEXT_CHARS


def as_id(value: object, what: str) -> str:
    """Return a user's or item's ID as text. An integer names the same thing as its digits."""
    if type(value) is str and value.isascii() and len(value) <= MAX_TEXT_CHARS:
        return value
    if isinstance(value, numbers.Integral) and not isinstance(value, bool) and int(value).bit_length() <= 256:
        return str(value)
    if not isinstance(value, str):
        raise InputError(f"The {what} must be text or an integer, not {type(value).__name__}.")
    if len(value) > MAX_TEXT_CHARS:
        raise InputError(f"The {what} has {len(value):,} characters; the limit is {MAX_TEXT_CHARS:,}.")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise InputError(f"The {what} {value!r} is not valid Unicode.") from None
    return value


def label_key(label: str) -> str:
    """Labels, tags and context names match when their keys do. `lower` is the folding that JavaScript shares."""
    return unicodedata.normalize("NFC", label.strip().lower())


def printable(text: str) -> str:
    """Spell out control characters, so that users' text cannot drive a terminal."""
    return "".join(
        char if char.isprintable() or unicodedata.category(char) == "Zs" else ascii(char)[1:-1] for char in text
    )
