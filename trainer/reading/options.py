"""What a user can say about how to read their data."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Each field is the command-line option of the same name. None means "work it out from the data"."""

    user: str | None = None
    item: str | None = None
    rating: str | None = None
    count: str | None = None
    time: str | None = None
    person: str | None = None  # whose log it is, where no column says
    event_type: str | None = None
    event: Sequence[str] = ()  # "WORD=USES", "WORD=skip" or "WORD=dislike"
    ignore: Sequence[str] = ()
    as_context: Sequence[str] = ()  # columns to use even if they look like IDs or properties
    context: Path | None = None  # a context.toml
    scale: tuple[float, float] | None = None  # the lowest and highest possible rating
    liked_from: float | None = None
    sheet: str | None = None
    encoding: str = "utf-8"
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    utc: bool | None = None  # whether times without an offset are UTC
    timezone: str | None = None  # as in context.toml
    archives: str | Path | None = None  # a folder or mirror that has the public data sets' archives


DEFAULTS = ReadOptions()
