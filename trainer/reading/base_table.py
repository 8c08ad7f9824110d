"""What a table can do whether or not pandas holds its cells: say where a row came from, refuse it or skip it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NoReturn, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from runtime.errors import InputError
from trainer.phrases import counted, quoted

Mask: TypeAlias = NDArray[np.bool_]
AnyTable = TypeVar("AnyTable", bound="BaseTable")
ALL_ROWS = slice(None)


class BaseTable(ABC):
    name: str
    notes: list[str]  # sentences for the summary, shared by every table made from this one

    @abstractmethod
    def __len__(self) -> int: ...

    @property
    @abstractmethod
    def columns(self) -> list[str]: ...

    @abstractmethod
    def texts(self, column: str, rows: slice = ALL_ROWS) -> list[str]:
        """The cells as a CSV file would hold them."""

    def stripped(self, column: str) -> list[str]:
        return list(map(str.strip, self.texts(column)))

    def typed_numbers(self, column: str) -> NDArray[np.float64] | None:
        """None unless the format stores the column as numbers."""
        return None

    @abstractmethod
    def take(self, rows: Mask) -> Self: ...

    @abstractmethod
    def where(self, rows: Mask) -> str:
        """Name the first marked row as its source does: "line 12"."""

    def refuse(self, column: str, rows: Mask, problem: str) -> NoReturn:
        """Raise for the first marked row. The message goes on from its column and value."""
        first = int(rows.argmax())
        value = self.texts(column, slice(first, first + 1))[0].strip()
        raise InputError(f"{self.name}, {self.where(rows)}: {quoted(value)} in column {quoted(column)} {problem}")

    def refuse_any(self, column: str, is_wrong: Callable[[str], object], problem: str) -> None:
        if (rows := np.fromiter(map(bool, map(is_wrong, self.texts(column))), bool)).any():
            self.refuse(column, rows, problem)

    def skip(self, rows: Mask, reason: str) -> Self:
        """Drop the marked rows, and say so."""
        if not rows.any():
            return self
        self.notes.append(f"Skipped {counted(int(rows.sum()), 'row')} {reason} (first: {self.where(rows)}).")
        return self.take(~rows)
