"""cars-init."""

import shlex
from pathlib import Path

import click

from runtime.commands import clear_errors
from runtime.text import printable
from trainer.commands.shared import encoding_option, items_option
from trainer.phrases import counted


@click.command()
@click.version_option(package_name="cars-edge")
@click.argument("directory", metavar="DIR", type=click.Path(path_type=Path))
@items_option
@click.option("--context", type=click.Path(path_type=Path), metavar="FILE.toml", help="The readings, and their rules.")
@encoding_option
def main(directory: Path, items: Path | None, context: Path | None, encoding: str) -> None:
    """Make a working application in DIR with no log. It learns from feedback, on the device.

    Run it again to add items or to change the rules. What people have taught it stays.
    """
    with clear_errors():
        from exporter.starting.application import init
        from runtime.bundle.opened import Bundle

        notes = list[str]()
        bundle = Bundle(init(directory, items=items, context=context, encoding=encoding, notes=notes))
        notes += [
            f"Published {bundle.folder}, with {counted(len(bundle.items), 'item')}. Others join as people use them.",
            f"It takes the readings: {', '.join(sorted(bundle.context.names))}.",
            f"To serve it: cars-serve {shlex.quote(str(directory))}",
        ]
        click.echo("\n".join(map(printable, notes)))
