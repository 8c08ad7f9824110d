"""Names and counts as messages spell them."""

from collections.abc import Iterable


def quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...").replace("\\u3000", "\u3000")


def listed(names: Iterable[str], most: int = 20) -> str:
    shown = [quoted(name) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
