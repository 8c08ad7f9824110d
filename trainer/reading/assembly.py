"""From the parts that were read to one Log."""

from dataclasses import replace
from typing import Any

import numpy as np

from runtime.errors import InputError
from runtime.personal.events import LOG_ROW_ID
from runtime.text import label_key
from trainer.conditions import Rules
from trainer.data.log import Log
from trainer.reading.cells.column import Column
from trainer.reading.context.build import build_conditions
from trainer.reading.context.design import ContextDesign
from trainer.reading.context.personal import kind_of_name
from trainer.reading.context.screening import FEWEST_ROWS, personal_objection
from trainer.reading.joining import joined
from trainer.reading.names import name_key
from trainer.reading.options import ReadOptions
from trainer.reading.part import LogPart
from trainer.reading.scales import choose_scale, on_scale
from trainer.reading.stored import without_repeated_events

NEARLY_ALL = 0.98
NO_SPEC: dict[str, Any] = {"dimensions": []}


def assemble(
    parts: list[LogPart],
    options: ReadOptions,
    declared: Rules,
    rules: Rules,
    application: Log | None,
    replacing: Log | None,
) -> tuple[Log, LogPart]:
    """`rules` are the `declared` ones over the `application`'s. Also return what the summary tells."""
    parts = without_repeated_events(parts)
    if not any(map(len, parts)):
        raise InputError(f"{parts[0].source} has no events to train on.")
    parts = [part for part in parts if len(part)]
    scale = choose_scale(parts, options, application)
    kept_spec = NO_SPEC if application is None else application.context
    asked = {*map(name_key, options.as_context), *map(name_key, declared.columns)}
    trusted = asked | set(map(name_key, rules.columns))
    ignored = (set(map(name_key, kept_spec.get("left_out", ()))) - trusted) | set(map(name_key, options.ignore))
    whole = joined([_screened(on_scale(part, scale), trusted, ignored) for part in parts], bool(rules.timezone))
    if not whole.is_stored:
        share = NEARLY_ALL if len(whole.users.names) == 1 else 1
        unasked = [column for column in whole.columns if name_key(column.name) not in trusted]
        whole = _leaving_out(whole, {column.name: _constant(column, share) for column in unasked})
    is_local = application is not None and not rules.timezone and not np.isnan(application.offset_s).all()
    if is_local and whole.clock and whole.clock.is_utc:
        raise InputError("The new log is in UTC, and the application's is in local time. Give --timezone Area/City.")

    earlier_spec = kept_spec if replacing is None else replacing.context
    design = ContextDesign(whole.columns, whole.clock, rules, earlier_spec, is_stored=whole.is_stored)
    context, conditions, time_s, offset_s = build_conditions(design, whole.users.number, asked, kept_spec)
    clocks = [part.clock.name for part in parts if part.clock and part.clock.name]
    context["left_out"] = _left_out(context, [*whole.left_out, *clocks, *kept_spec.get("left_out", ())])

    feedback = {row: event for row, event in whole.events.items() if event.id != LOG_ROW_ID}
    event_id = np.zeros(len(whole), np.int64)
    event_id[list(feedback)] = np.arange(1, len(feedback) + 1)
    log = Log(
        users=whole.users.names,
        items=whole.items.names,
        context=context,
        scale=scale,
        user=whole.users.number,
        item=whole.items.number,
        conditions=conditions,
        rating=whole.rating,
        uses=whole.uses,
        time_s=time_s,
        offset_s=offset_s,
        event_id=event_id,
        feedback=list(feedback.values()),
        source=whole.source,
    )
    return log, replace(whole, notes=[*whole.notes, *design.notes])


def _left_out(context: dict[str, Any], more: list[str]) -> list[str]:
    """The names that the device accepts and ignores. They ship, and a JSON key or a header can be anything."""
    used = [name for each in context["dimensions"] for name in (each["name"], each.get("rule", {}).get("source", ""))]
    names = {label_key(name): name for name in (*context["left_out"], *more)}
    return [name for key, name in names.items() if key not in map(label_key, used) and not kind_of_name(name)]


def _screened(part: LogPart, trusted: set[str], ignored: set[str]) -> LogPart:
    """Stored labels were context already, however little they vary for a device's few users. They may be personal."""
    reasons: dict[str, str | None] = {}
    for column in part.columns:
        if name_key(column.name) in ignored:
            reasons[column.name] = "it is ignored, or the application left it out"
        elif part.is_stored and name_key(column.name) not in trusted:
            reasons[column.name] = personal_objection(column)
    return _leaving_out(part, reasons)


def _constant(column: Column, share: float) -> str | None:
    """That is how a household's country shows, or one person's make of phone."""
    if len(column.codes) < FEWEST_ROWS or not column.sample:
        return None
    values = column.value_numbers(slice(None, None, len(column.codes) // 20_000 + 1))
    commonest = np.bincount(values + 1, minlength=2)[1:].max()
    return "it hardly varies, so it is a property of the user" if commonest >= share * len(values) else None


def _leaving_out(part: LogPart, reasons: dict[str, str | None]) -> LogPart:
    left_out = {name: reason for name, reason in reasons.items() if reason}
    columns = [column for column in part.columns if column.name not in left_out]
    return replace(part, columns=columns, left_out=part.left_out | left_out)
