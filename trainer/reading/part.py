"""What one source adds to a Log, before its context becomes conditions."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from runtime.personal.events import Event, Scale
from trainer.reading.base_table import Mask
from trainer.reading.cells.column import Column
from trainer.reading.context.clock import Clock


@dataclass(frozen=True)
class Ids:
    """Row r has the ID `names[number[r]]`."""

    names: list[str]  # sorted
    number: NDArray[np.int32]

    @classmethod
    def of(cls, ids: list[str]) -> Self:
        names = sorted(set(ids))
        return cls(names, pd.Index(names, dtype=object).get_indexer(pd.Index(ids, dtype=object)).astype(np.int32))

    def take(self, rows: Mask) -> Self:
        """An ID goes with its last row."""
        number = self.number[rows]
        is_used = np.bincount(number, minlength=len(self.names)) > 0
        names = [name for name, used in zip(self.names, is_used.tolist(), strict=True) if used]
        return type(self)(names, (np.cumsum(is_used, dtype=np.int32) - 1)[number])


@dataclass(frozen=True)
class LogPart:
    source: str
    users: Ids
    items: Ids
    rating: NDArray[np.float32]
    uses: NDArray[np.float32]
    scale: Scale | None  # a guess, unless the part is stored. A row with an event has that event's scale
    columns: list[Column]  # its readings and labels
    clock: Clock | None
    is_stored: bool = False  # its labels were made by a model's rules, and its rows come from a device or a checkpoint
    events: dict[int, Event] = field(default_factory=dict)  # by row
    roles: dict[str, str] = field(default_factory=dict)  # role -> column
    left_out: dict[str, str] = field(default_factory=dict)  # column -> reason
    notes: list[str] = field(default_factory=list)
    kept: dict[str, NDArray[Any]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.rating)

    def take(self, rows: Mask) -> Self:
        if rows.all():
            return self
        moved = np.cumsum(rows) - 1
        return replace(
            self,
            users=self.users.take(rows),
            items=self.items.take(rows),
            rating=self.rating[rows],
            uses=self.uses[rows],
            columns=[column.take(rows) for column in self.columns],
            clock=self.clock and self.clock.take(rows),
            events={int(moved[row]): event for row, event in self.events.items() if rows[row]},
            kept={name: cells[rows] for name, cells in self.kept.items()},
        )
