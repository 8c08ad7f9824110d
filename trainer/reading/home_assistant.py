"""Turn Home Assistant's history of states into actions, each with what the sensors said at that moment."""

from dataclasses import replace

import numpy as np
import pandas as pd

from runtime.context.clock import find_zone
from runtime.errors import InputError
from runtime.limits import MAX_DIMENSIONS
from trainer.phrases import counted
from trainer.reading.cells.column import Column
from trainer.reading.cells.spelling import is_missing
from trainer.reading.names import name_key
from trainer.reading.table import SourceTable, map_text, rows_where

SENSORS = {"sensor", "binary_sensor", "weather", "person", "device_tracker", "sun", "zone", "calendar", "schedule"}
SWITCHED = {"light", "switch", "script", "cover", "media_player", "climate", "fan", "vacuum", "input_boolean"}
SWITCHED |= {"humidifier", "water_heater", "valve", "siren", "remote", "lawn_mower"}  # no automation: nobody chose it
TRIGGERED = {"scene", "button", "input_button", "lock", "alarm_control_panel", "select", "input_select"}
AT_REST = {"off", "closed", "closing", "idle", "standby", "docked", "returning"}
IN_PASSING = {"locking", "unlocking", "arming", "pending", "disarming"}
_COLUMNS = ("entityid", "state", "lastchanged")


def from_history(table: SourceTable, user: str | None) -> tuple[SourceTable, list[str]] | None:
    """Return the actions and the names of their sensors' columns, or None for any other table."""
    by_key = {name_key(column): column for column in table.columns}
    if not set(_COLUMNS) <= by_key.keys():
        return None
    entity, state, changed = (by_key[key] for key in _COLUMNS)
    times = Column(changed, table.frame[changed])
    states = pd.DataFrame(
        {
            # The REST API names an entity in its first state alone.
            "entity": map_text(table.frame[entity], str.strip).astype(object).replace("", None).ffill(),
            "state": map_text(table.frame[state], str.strip).astype(object),
            "time_s": times.moments(find_zone("UTC")).unix_s[times.codes],
        }
    )
    states = states.dropna().sort_values("time_s", kind="stable")
    domain = states["entity"].str.partition(".")[0].str.lower() if len(states) else states["entity"]
    actions = _actions(states, domain)
    if actions.empty:
        raise InputError(f"{table.name} is Home Assistant's history, but nothing in it is switched on or run.")

    frame = table.frame.loc[actions.index, [*filter(None, [user]), changed]].rename(columns={changed: "time"})
    columns = {"item": actions["entity"].astype("string")}
    sensors = states[domain.isin(SENSORS)].groupby("entity")
    if len(sensors) > MAX_DIMENSIONS:
        raise InputError(f"{table.name} has {len(sensors):,} sensors; the limit is {MAX_DIMENSIONS}. Export fewer.")
    for name, sensed in sensors:
        latest = np.searchsorted(sensed["time_s"], actions["time_s"], side="right") - 1
        columns[str(name)] = pd.Series(np.append(sensed["state"], "")[latest], actions.index, "string")
    table.notes.append(
        f"Read as Home Assistant's history: {counted(len(table), 'state')} gave "
        f"{counted(len(actions), 'action')} and {counted(len(sensors), 'sensor')}. Switching off is no action."
    )
    return replace(table, frame=pd.concat([frame, pd.DataFrame(columns)], axis=1)), list(columns)[1:]


def _actions(states: pd.DataFrame, domain: "pd.Series[str]") -> pd.DataFrame:
    """An entity leaves its rest, or one that has no rest changes. A restart's `unavailable` changes nothing."""
    is_known = ~rows_where(states["state"], lambda text: is_missing(text) or text.lower() in IN_PASSING)
    at_start = states["time_s"] == states["time_s"].min()  # an export opens with every entity's state
    is_opening = at_start & (at_start.sum() > 1)
    states, domain, is_opening = states[is_known], domain[is_known], is_opening[is_known]
    state = states["state"].str.lower()
    before = state.groupby(states["entity"]).shift()
    is_started = domain.isin(SWITCHED) & ~state.isin(AT_REST) & (before.isin(AT_REST) | before.isna())
    is_triggered = domain.isin(TRIGGERED) & ~state.isin(AT_REST) & (state != before)
    return states.iloc[np.flatnonzero((is_started | is_triggered) & ~is_opening)]
