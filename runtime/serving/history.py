"""A user's latest events in a bundle's own numbers."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from runtime.bundle.opened import Bundle
from runtime.personal.events import FEEDBACK, Event, Scale

Rows = NDArray[np.int64]


class History(NamedTuple):
    """The last axis of each array is the events, oldest first."""

    rows: Rows
    conditions: NDArray[np.int32]  # [dimensions, events]
    figures: NDArray[np.float32]  # [3, events]: rating or NaN, uses, and 1 for feedback

    @classmethod
    def of(cls, events: Sequence[Event], bundle: Bundle) -> "History":
        """An event on an item that this bundle lacks is left out; it counts again if the item returns."""
        row_of, encoded, scale = bundle.catalogue.row, {}, Scale.of(bundle.manifest["scale"])
        rows, conditions, figures = list[int](), list[int](), list[float]()
        for event in events:
            if (row := row_of[event.item]) >= 0:
                situation = id(event.labels)  # stored events of one situation share their mapping
                if situation not in encoded:
                    encoded[situation] = bundle.context.encode(event.labels)
                rows.append(row)
                conditions += encoded[situation]
                rating = event.rating if event.scale == scale else event.rating_on(scale)
                figures += (np.nan if rating is None else rating, max(event.uses, 1), event.kind == FEEDBACK)
        return cls(
            np.array(rows, np.int64),
            np.array(conditions, np.int32).reshape(len(rows), len(bundle.context.dimensions)).T,
            np.array(figures, np.float32).reshape(-1, 3).T,
        )

    def then(self, later: "History", dropped: int) -> "History":
        """Both histories, without the oldest `dropped` events."""
        return History._make(np.concatenate((self[part], later[part]), -1)[..., dropped:] for part in range(3))

    def take(self, events: Any) -> "History":
        return History._make(part[..., events] for part in self)

    def feed(self) -> dict[str, Any]:
        """The graphs' history inputs. An empty history is one event with no uses."""
        rows, conditions, figures = self
        if not len(rows):
            rows, figures = np.zeros(1, np.int64), np.zeros((3, 1), np.float32)
            conditions = np.zeros((len(conditions), 1), np.int32)
        own, slots = np.unique(rows, return_inverse=True)
        ratings, uses, told = np.ascontiguousarray(figures)[:, None]
        return {
            "own_items": own[None],
            "slots": slots[None],
            "event_conditions": np.ascontiguousarray(conditions)[None],
            "ratings": ratings,
            "uses": uses,
            "told": told,
        }
