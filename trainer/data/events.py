"""A Log's rows as the events that a device works with."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from runtime.context.numbering import condition_labels
from runtime.personal.events import LOG, Event
from trainer.data.log import Log


def in_time_order(log: Log, rows: NDArray[np.int64]) -> NDArray[np.int64]:
    """As in the users file: rows without a time come first, and the log's order settles equal times."""
    return rows[np.argsort(np.nan_to_num(log.time_s[rows], nan=-np.inf), kind="stable")]


def rows_by_user(log: Log, users: NDArray[np.integer]) -> Iterator[tuple[str, NDArray[np.int64]]]:
    """Each of these numbered users who has rows, with the rows in time order."""
    rows = np.flatnonzero(np.isin(log.user, users))
    rows = rows[np.argsort(log.user[rows], kind="stable")]
    for own in np.split(rows, np.flatnonzero(np.diff(log.user[rows])) + 1) if len(rows) else ():
        yield log.users[log.user[own[0]]], in_time_order(log, own)


def events_of(log: Log, rows: NDArray[np.int64]) -> list[Event]:
    """Feedback comes as it was stored. Other rows have no ID or order yet."""
    labels, scale = condition_labels(log.context), log.event_scale

    def event_of(row: int) -> Event:
        if place := log.event_id[row]:
            return log.feedback[int(place) - 1].with_scale(scale)
        rating, time_s, offset_s = (_known(column[row]) for column in (log.rating, log.time_s, log.offset_s))
        return Event(
            log.items[log.item[row]],
            dict(labels[condition] for condition in log.conditions[row].tolist() if condition),
            rating,
            None if rating is None else scale,
            time_s,
            None if offset_s is None else int(offset_s),
            LOG,
            float(log.uses[row]),
        )

    return list(map(event_of, rows.tolist()))


def _known(number: float) -> float | None:
    return None if np.isnan(number) else float(number)
