"""The reading options, shared by every command that takes a log."""

import functools
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from trainer.commands.shared import encoding_option
from trainer.reading.options import ReadOptions

_PARAMETERS = (
    click.option("--user", metavar="COL", help="The column of user IDs, if its name is unusual."),
    click.option("--item", metavar="COL", help="The column of item IDs."),
    click.option("--rating", metavar="COL", help="The column of ratings."),
    click.option("--count", metavar="COL", help="The column that counts uses."),
    click.option("--time", metavar="COL", help="The column that says when each row happened."),
    click.option("--person", metavar="NAME", help="Whose log it is, where it has no user column."),
    click.option("--event-type", metavar="COL", help="The column of event types, such as view and purchase."),
    click.option(
        "--event", metavar="WORD=USES", multiple=True, help="What an event type counts as: uses, skip or dislike."
    ),
    click.option("--ignore", metavar="COL", multiple=True, help="A column that is not context. Repeatable."),
    click.option("--as-context", metavar="COL", multiple=True, help="Use a column that was left out. Repeatable."),
    click.option(
        "--context", type=click.Path(path_type=Path), metavar="FILE.toml", help="Rules from readings to conditions."
    ),
    click.option("--scale", type=(float, float), metavar="LOW HIGH", help="The lowest and highest possible rating."),
    click.option("--liked-from", type=float, metavar="RATING", help="The lowest rating that counts as liked."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    encoding_option,
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, for numbers like 1,234."),
    click.option("--day-first/--month-first", default=None, help="The order in dates like 01/02/2024."),
    click.option("--utc/--local-time", default=None, help="What times without an offset are."),
    click.option("--timezone", metavar="AREA/CITY", help="Where the users of a log in UTC live."),
    click.option(
        "--archives",
        metavar="FOLDER|URL",
        envvar="CARS_ARCHIVES",
        show_envvar=True,
        help="Take a public data set's archive from here, not from its publisher.",
    ),
)


def data_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the reading options. The command receives them as `options`, a ReadOptions."""

    @functools.wraps(command)
    def with_options(**given: Any) -> None:
        options = ReadOptions(**{field.name: given.pop(field.name) for field in fields(ReadOptions)})
        command(options=options, **given)

    for parameter in reversed(_PARAMETERS):
        parameter(with_options)
    return with_options
