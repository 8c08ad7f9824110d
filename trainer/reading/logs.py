"""Read logs, exports and histories, from any source, into one Log."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from runtime.errors import InputError
from runtime.text import printable
from trainer.conditions import Rules, load_rules
from trainer.data.catalogue import FactsByItem
from trainer.data.log import Log
from trainer.item_file import unlisted_note
from trainer.reading import public
from trainer.reading.assembly import assemble
from trainer.reading.items import read_catalogue
from trainer.reading.log_file import history_part, open_log, options_that_fit, read_parts
from trainer.reading.options import DEFAULTS, ReadOptions
from trainer.reading.part import LogPart
from trainer.reading.stored import EventsByUser, part_of_histories, part_of_log
from trainer.reading.summary import summarise
from trainer.sample import SAMPLE_RULES, sample_events, sample_items

Source: TypeAlias = "str | Path | pd.DataFrame | Log | EventsByUser"


@dataclass(frozen=True)
class Reading:
    log: Log
    summary: str  # what was understood, ready to print
    kept: dict[str, NDArray[Any]]  # the cells of each `keep` column as text, one per row of the log
    catalogue: FactsByItem = field(default_factory=dict)  # from `items`, else the sample's or data set's own


def read_log(
    data: "Source | Sequence[Source] | None",
    options: ReadOptions = DEFAULTS,
    *,
    items: str | Path | pd.DataFrame | None = None,
    keep: Sequence[str] = (),
    replacing: Log | None = None,
) -> Reading:
    """Read files, DataFrames and public data sets by their names, or for None the built-in synthetic sample.

    A Log among the sources brings its rules and its scale. `replacing` is the Log of the application's present model:
    its bins stay, and so do its rules and scale for feedback that comes without a log.
    """
    if data is None:
        reading = _read([sample_events()], replace(options, context=options.context or SAMPLE_RULES), keep, None)
        log = replace(reading.log, source="synthetic sample", synthetic=True)
        summary = reading.summary.replace(reading.log.source, log.source, 1)
        summary = f"No data was given, so this is the built-in synthetic sample.\n{summary}"
        reading = Reading(log, summary, reading.kept, read_catalogue(sample_items()))
    else:
        reading = _read(as_sources(data), options, keep, replacing)
    return reading if items is None else _with_items(replace(reading, catalogue={}), items, options)


def join_logs(
    log: Log,
    catalogue: FactsByItem,
    logs: Sequence[str | Path | pd.DataFrame] = (),
    histories: EventsByUser | None = None,
    *,
    options: ReadOptions = DEFAULTS,
    items: str | Path | pd.DataFrame | None = None,
    without: Collection[str] = (),
) -> Reading:
    """An application's Log with further logs and users' events, under its own rules, scale and items.

    What comes twice counts once. The users in `without` are left out of `log` and `logs`; `histories` are taken as they
    are, since someone who was forgotten may have given feedback since. `items` updates the `catalogue`.
    """
    reading = _read([log, *logs, *([histories] if histories else [])], options, (), None, without)
    reading = replace(reading, catalogue=catalogue | reading.catalogue)
    return reading if items is None else _with_items(reading, items, options)


def as_sources(data: "Source | Sequence[Source]") -> list[Source]:
    return list(data) if isinstance(data, Sequence) and not isinstance(data, str) else [data]


def _with_items(reading: Reading, items: str | Path | pd.DataFrame, options: ReadOptions) -> Reading:
    notes = list[str]()
    listed = read_catalogue(items, options, notes=notes)
    notes += unlisted_note(reading.log.items, listed)
    summary = "\n".join([reading.summary, *map(printable, notes)])
    return replace(reading, summary=summary, catalogue=reading.catalogue | listed)


def _read(
    sources: list[Source],
    options: ReadOptions,
    keep: Sequence[str],
    replacing: Log | None,
    without: Collection[str] = (),
) -> Reading:
    if not sources:
        raise InputError("The list of logs is empty.")
    application = next((source for source in sources if isinstance(source, Log)), None)
    declared = load_rules(Path(options.context)) if options.context else Rules()
    declared = declared.in_zone(options.timezone) if options.timezone else declared
    rules = declared if application is None else declared.over(application.context)

    files, credits, catalogue = {}, [], FactsByItem()
    for at, source in enumerate(sources):
        if isinstance(source, str) and (data_set := _data_set(source)):
            path, own = public.fetch(data_set, options)
            files[at] = replace(open_log(path, own), name=source.lower()), own
            credits += [f"Cite: {data_set.citation}", f"Terms: {data_set.terms}"]
            catalogue |= read_catalogue(path.with_name(data_set.items)) if data_set.items else {}
        elif not isinstance(source, Log | Mapping):
            files[at] = open_log(source, options), options

    parts: list[LogPart] = []
    tables = [table for table, _ in files.values()]
    for at, source in enumerate(sources):
        if isinstance(source, Mapping):
            parts.append(part_of_histories("the feedback", source))
            continue
        if isinstance(source, Log):
            own_parts = [part_of_log(source)]
        elif (table := files[at][0]).history:
            own_parts = [history_part(table, options.person or _person_of(source, sources))]
        else:
            own_parts = read_parts(table, options_that_fit(files[at][1], table, tables), rules, keep)
        parts += [_without_users(part, without) for part in own_parts]

    if replacing is not None and application is None and all(part.is_stored for part in parts):
        application, rules = replacing, declared.over(replacing.context)
    log, whole = assemble(parts, options, declared, rules, application, replacing)
    return Reading(log, "\n".join([summarise(log, whole), *credits]), whole.kept, catalogue)


def _data_set(name: str) -> public.DataSet | None:
    if not re.fullmatch(r"\w{1,64}", name) or (Path(name).exists() and not Path(name).is_dir()):
        return None
    if name.lower() not in public.DATA_SETS:
        raise InputError(f"{name} is neither a file nor a public data set ({', '.join(public.DATA_SETS)}).")
    return public.DATA_SETS[name.lower()]


def _person_of(source: Source, sources: list[Source]) -> str:
    """A history is named after its file, and where files share a name, after their folders too."""
    path = Path(str(source)).absolute()
    paths = {Path(each).absolute() for each in sources if isinstance(each, str | Path)}
    stem = path.name.removesuffix(".gz").rpartition(".")[0]
    return f"{path.parent.name}/{stem}" if sum(each.name == path.name for each in paths) > 1 else stem


def _without_users(part: LogPart, users: Collection[str]) -> LogPart:
    if not users:
        return part
    return part.take(np.array([name not in users for name in part.users.names], bool)[part.users.number])
