"""The events of a version-1 checkpoint as today's Log."""

from dataclasses import replace
from typing import Any

import numpy as np

from runtime.context import ContextReader
from runtime.context.clock import DAY_S
from runtime.context.numbering import condition_labels
from runtime.personal.events import Event, microseconds, numbered_id
from trainer.data.log import Log


def version_1_log(fields: dict[str, Any]) -> Log:
    """It kept no UTC offsets, so each day gets that of the application's zone."""
    reader = ContextReader(fields["context"])
    days, day_of_row = np.unique(fields["time_s"] // DAY_S, return_inverse=True)
    offsets_s = [np.nan if np.isnan(day) else reader.offset_s((day + 0.5) * DAY_S) for day in days]
    return _with_feedback(Log(**fields, offset_s=np.array(offsets_s, np.float32)[day_of_row]))


def _with_feedback(log: Log) -> Log:
    """There, `event_id` held the number in each event's ID."""
    labels, is_feedback = condition_labels(log.context), log.event_id != 0
    feedback = [
        Event(
            item=log.items[log.item[row]],
            labels=dict(labels[condition] for condition in log.conditions[row].tolist() if condition),
            rating=None if np.isnan(log.rating[row]) else float(str(log.rating[row])),
            time_s=(time_s := None if np.isnan(log.time_s[row]) else float(log.time_s[row])),
            order=microseconds(time_s),
            id=numbered_id(int(log.event_id[row])),
        )
        for row in np.flatnonzero(is_feedback)
    ]
    return replace(log, event_id=np.cumsum(is_feedback) * is_feedback, feedback=feedback)
