"""Typed access to one table of context.toml."""

import math
from typing import Any

from runtime.context.values import as_key, as_number
from runtime.errors import InputError
from runtime.text import label_key


class RuleTable:
    """Option names match in any letter case. It remembers what was asked for, to refuse the rest."""

    def __init__(self, name: str, table: dict[str, Any]) -> None:
        self.name = name
        self.given = {label_key(key): value for key, value in table.items()}
        if len(self.given) < len(table):
            raise self.error("gives an option twice")
        self.defaults: dict[str, Any] = {}
        self._asked: set[str] = set()

    def __contains__(self, key: str) -> bool:
        return key in self.given or key in self.defaults

    def error(self, problem: str) -> InputError:
        return InputError(f"[{self.name}] {problem}.")

    def get(self, key: str, default: Any = None) -> Any:
        self._asked.add(key)
        return self.given.get(key, self.defaults.get(key, default))

    def text(self, key: str, default: str = "") -> str:
        return self.as_text(key, self.get(key, default))

    def as_text(self, key: str, value: Any) -> str:
        if not isinstance(value, (str, int)):
            raise self.error(f"needs text in {key}, not {value!r}")
        return value.strip() if isinstance(value, str) else as_key(value)

    def number(self, key: str, default: float | None = None) -> float:
        return self.as_number(key, self.get(key, default))

    def as_number(self, key: str, value: Any) -> float:
        number = value if isinstance(value, float) else as_number(value)
        if math.isnan(number):
            raise self.error(f"needs a number in {key}" + ("" if value is None else f", not {value!r}"))
        return number

    def array(self, key: str, default: list[Any]) -> list[Any]:
        value = self.get(key, default)
        if not isinstance(value, list):
            raise self.error(f"needs a list in square brackets for {key}")
        return value

    def table(self, key: str) -> dict[str, Any]:
        value = self.get(key, {})
        if not isinstance(value, dict):
            raise self.error(f"needs a table such as {{ name = ... }} for {key}")
        if len({as_key(name) for name in value}) < len(value):
            raise self.error(f"has the same name twice in {key}")
        return value

    def refuse_others(self) -> None:
        if others := self.given.keys() - self._asked:
            raise self.error(f"has no option {min(others)!r}. It takes: {', '.join(sorted(self._asked))}")
