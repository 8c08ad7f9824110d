"""One dimension of the context: its labels, their condition numbers and its rule."""

from typing import Any
from zlib import crc32

from runtime.context.quality import Limits
from runtime.context.rules import KINDS, MapRule, Rule
from runtime.context.values import MISSING, as_key
from runtime.errors import InputError
from runtime.limits import MAX_RULE_ENTRIES

FIRST_OPEN_CONDITION = 2**30


class Dimension:
    def __init__(self, spec: dict[str, Any], index: int, first_condition: int) -> None:
        self.name: str = spec["name"]
        self.index, self._first_condition = index, first_condition
        self.labels: list[str] = spec["labels"]
        self.rule: Rule | None = KINDS[spec["rule"]["kind"]](spec["rule"]) if spec.get("rule") else None
        self.limits = self.rule.limits if self.rule else Limits()
        self.takes_any_label = self.rule is None or (isinstance(self.rule, MapRule) and not self.rule.values)

        # Key -> condition and label. A label that the rule gives but training did not keep has condition 0.
        self.by_key = {as_key(label): (number, label) for number, label in enumerate(self.labels, first_condition)}
        if len(self.by_key) < len(self.labels):
            raise InputError(f"The context dimension {self.name!r} has the same label twice.")
        outputs = [label for label in (self.rule.outputs if self.rule else ()) if label is not None]
        self.by_output = {label: self.by_key.setdefault(as_key(label), (0, label)) for label in outputs}
        self.by_key.pop("", None)  # the key of everything that is no label
        self.is_open = spec.get("open") is True
        self._open_labels: dict[int, str] = {}  # the latest ones, by their numbers
        self._has_only_words = not self.is_open and not any(key[-1].isdigit() and " " not in key for key in self.by_key)

    def find(self, value: object) -> tuple[int, str] | None:
        """The condition and label that a value names, or None where it is no label."""
        if self._has_only_words and (type(value) is int or type(value) is float):
            return None
        key = as_key(value)
        known = self.by_key.get(key)
        if self.is_open:
            return self._open_label(key, value.strip() if isinstance(value, str) else key)
        if known is None and self.takes_any_label and isinstance(value, str) and _is_word(key):
            return 0, value.strip()
        return known

    def label(self, condition: int) -> str | None:
        if self.is_open or not condition:
            return self._open_labels.get(condition)
        return self.labels[condition - self._first_condition]

    def _open_label(self, key: str, label: str) -> tuple[int, str] | None:
        """The model only compares such labels, so a checksum can be the number in every process."""
        if not _is_word(key) and not (key.isascii() and key.isdigit() and len(key) < 4):
            return None
        if len(self._open_labels) >= MAX_RULE_ENTRIES:
            self._open_labels.clear()
        number = FIRST_OPEN_CONDITION + crc32(key.encode()) % FIRST_OPEN_CONDITION
        self._open_labels[number] = label
        return number, label


def _is_word(key: str) -> bool:
    """Whether unseen text is safe to store: no number, time or position starts with a letter and has so few digits."""
    return key[:1].isalpha() and key.isprintable() and key not in MISSING and sum(map(str.isdigit, key)) < 4
