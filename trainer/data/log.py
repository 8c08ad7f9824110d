"""A log of events in the numeric form that training and evaluation work on."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from runtime.context.numbering import first_conditions
from runtime.personal.events import THUMBS, Event, Scale

EVENT_FIELDS = ("user", "item", "conditions", "rating", "uses", "time_s", "offset_s", "event_id")


@dataclass(frozen=True)
class Log:
    """Row r says that `users[user[r]]` met `items[item[r]]` under `conditions[r]`.

    Conditions are numbered from 1 through the labels of every dimension in order; 0 is a missing condition.
    Rows keep the order of the file, which settles equal times.
    """

    users: list[str]
    items: list[str]
    context: dict[str, Any]  # {"dimensions": [{"name", "labels", ...}], ...}, as the manifest carries it
    scale: Scale | None  # None: a usage log, whose only rating is 0 for a dislike
    user: NDArray[np.int32]
    item: NDArray[np.int32]
    conditions: NDArray[np.int32]  # [rows, dimensions]
    rating: NDArray[np.float32]  # NaN: used, not rated
    uses: NDArray[np.float32]  # 1 where the log has no counts
    time_s: NDArray[np.float64]  # Unix time; NaN where unknown
    offset_s: NDArray[np.float32]  # time_s + offset_s is the local time that the clock rules saw; NaN where unknown
    event_id: NDArray[np.int64]  # the place of the row's event in `feedback`, from 1; 0 for an ordinary row
    feedback: list[Event] = field(default_factory=list)  # as stored, whatever became of their ratings and labels here
    source: str = "data"  # a file's or data set's name, never a path
    synthetic: bool = False  # the built-in sample

    @classmethod
    def empty(cls, context: dict[str, Any]) -> Self:
        """A usage log that has its rules and nothing else."""
        integers, floats = np.zeros(0, np.int32), np.zeros(0, np.float32)
        conditions = np.zeros((0, len(context["dimensions"])), np.int32)
        times_s, event_ids = np.zeros(0), np.zeros(0, np.int64)
        return cls([], [], context, None, integers, integers, conditions, floats, floats, times_s, floats, event_ids)

    def __len__(self) -> int:
        return len(self.user)

    @property
    def dimensions(self) -> list[str]:
        return [dimension["name"] for dimension in self.context["dimensions"]]

    @property
    def label_counts(self) -> list[int]:
        return [len(dimension["labels"]) for dimension in self.context["dimensions"]]

    @property
    def event_scale(self) -> Scale:
        """The scale that the rows have as a device's events."""
        return self.scale or THUMBS

    @property
    def liked(self) -> NDArray[np.bool_]:
        """A row without a rating counts as liked: the user chose the item."""
        return ~(self.rating <= 0 if self.scale is None else self.rating < np.float32(self.scale.liked_from))

    @property
    def is_timed(self) -> bool:
        return 2 * int(np.isnan(self.time_s).sum()) < len(self)

    def label_numbers(self, dimension: int) -> NDArray[np.int32]:
        """Each row's place among the labels of one dimension, or -1."""
        return np.maximum(self.conditions[:, dimension] - first_conditions(self.context)[dimension], -1)

    def items_in(self, rows: NDArray[Any] | slice = slice(None)) -> NDArray[np.bool_]:
        return np.bincount(self.item[rows], minlength=len(self.items)) > 0

    def in_order_of_use(self, rows: NDArray[np.integer] | None = None) -> NDArray[np.integer]:
        """The rows by user and then time. Those without a time come first, and equal times keep their order."""
        chosen = slice(None) if rows is None else rows
        order = np.lexsort((np.nan_to_num(self.time_s[chosen], nan=-np.inf), self.user[chosen]))
        return order if rows is None else rows[order]

    def take(self, rows: NDArray[Any] | slice) -> Self:
        """Keep some rows. Users, items and conditions keep their numbers, so some may have no events left."""
        return replace(self, **{name: getattr(self, name)[rows] for name in EVENT_FIELDS})

    def without_context(self) -> Self:
        return replace(self, context={**self.context, "dimensions": []}, conditions=self.conditions[:, :0])
