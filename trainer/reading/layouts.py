"""Bring RecBole's and CARSKit's layouts to ours: one row per event, one column per dimension."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from runtime.errors import InputError
from runtime.limits import MAX_DIMENSIONS
from runtime.text import label_key
from trainer.phrases import counted, quoted
from trainer.reading.formats.header import column_names
from trainer.reading.names import RECBOLE_TYPE, name_key
from trainer.reading.table import SourceTable, distinct, map_text, rows_where

DEEPCARSKIT_DERIVED = ("contexts", "uc_id")


def without_recbole_types(table: SourceTable) -> tuple[SourceTable, list[str]]:
    """Rename `user_id:token` to `user_id`. Also return the columns that DeepCARSKit derives from the others."""
    if not all(RECBOLE_TYPE.search(column) for column in table.columns):
        return table, []
    names = column_names([RECBOLE_TYPE.sub("", column) for column in table.columns], table.name)
    if "rating" not in names:
        names = ["rating" if name == "label" else name for name in names]  # RecBole's name for a 0/1 outcome
    derived = [name for name in names if name in DEEPCARSKIT_DERIVED]
    return replace(table, frame=table.frame.set_axis(names, axis=1)), derived


def from_binary(table: SourceTable) -> SourceTable:
    """CARSKit's binary layout has a 0/1 column per condition, named `dimension:label`."""
    flags: dict[str, dict[str, str]] = defaultdict(dict)  # dimension -> column -> label
    for column in table.columns:
        dimension, _, label = column.partition(":")
        if dimension and label and {text.strip() for text in distinct(table.frame[column])[1]} <= {"0", "1", ""}:
            flags[dimension.strip()][column] = label.strip()
    if not flags:
        return table
    frame = table.frame.drop(columns=[column for labels in flags.values() for column in labels])
    column_names([*frame.columns, *flags], table.name)
    for dimension, labels in flags.items():
        chosen = np.full(len(frame), -1)
        for number, column in enumerate(labels):
            is_set = rows_where(table.frame[column], lambda text: text.strip() == "1")
            if (second := is_set & (chosen >= 0)).any():
                table.refuse(column, second, f"sets a second condition of {quoted(dimension)}; a row can have one.")
            chosen[is_set] = number
        frame[dimension] = pd.Categorical(np.array([*labels.values(), ""], object)[chosen])
    table.notes.append("Read as CARSKit's binary layout, with a column per condition.")
    return replace(table, frame=frame)


def from_loose(table: SourceTable) -> SourceTable:
    """CARSKit's loose layout spreads an event over several rows, each with a `dimension` and its `condition`."""
    by_key = {name_key(column): column for column in table.columns}
    if not {"dimension", "condition"} <= by_key.keys() or len(by_key) == 2:
        return table
    rest = table.frame.drop(columns=[by_key["dimension"], by_key["condition"]])
    spelling: dict[str, str] = {}
    named = map_text(table.frame[by_key["dimension"]], lambda text: spelling.setdefault(label_key(text), text.strip()))
    dimension, names = pd.factorize(named)
    if len(names) > MAX_DIMENSIONS:
        raise InputError(f"{table.name} names {len(names):,} dimensions; the limit is {MAX_DIMENSIONS:,}.")
    condition, labels = distinct(table.frame[by_key["condition"]])

    subject = rest.groupby(list(rest.columns), sort=False, dropna=False, observed=True).ngroup().to_numpy()
    event = _events(subject, dimension)
    frame = rest.iloc[np.unique(event, return_index=True)[1]].copy()
    column_names([*frame.columns, *filter(None, names)], table.name)
    for number, name in enumerate(names):
        if name:  # an event without context is one row that names no dimension
            chosen = np.full(len(frame), -1)
            chosen[event[dimension == number]] = condition[dimension == number]
            frame[name] = pd.Categorical(np.array(labels, object)[chosen])
    table.notes.append(
        f"Read as CARSKit's loose layout: {counted(len(rest), 'row')} gave {counted(len(frame), 'event')}."
    )
    return replace(table, frame=frame)


def _events(subject: NDArray[np.integer], dimension: NDArray[np.integer]) -> NDArray[np.integer]:
    """Number each row's event. Rows of one subject (user, item and rating) can describe several events."""
    rows = pd.DataFrame({"subject": subject, "dimension": dimension})
    mentions = rows.groupby(["subject", "dimension"]).size().groupby("subject")
    if (mentions.size() == dimension.max() + 1).all() and (mentions.min() == mentions.max()).all():
        # Every event lists every dimension, so the nth mention belongs to the nth event, however the rows are sorted.
        rows["turn"] = rows.groupby(["subject", "dimension"]).cumcount()
        return rows.groupby(["subject", "turn"], sort=False).ngroup().to_numpy()
    # Otherwise an event lasts until its subject names a dimension again.
    event = np.empty_like(subject)
    latest: dict[int, tuple[int, set[int]]] = {}
    events = 0
    for row, (who, named) in enumerate(zip(subject.tolist(), dimension.tolist(), strict=True)):
        if who not in latest or named in latest[who][1]:
            latest[who] = (events, set())
            events += 1
        event[row] = latest[who][0]
        latest[who][1].add(named)
    return event
