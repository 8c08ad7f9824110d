"""cars-train."""

from pathlib import Path

import click

from runtime.commands import clear_errors
from trainer.commands.options import data_options
from trainer.commands.shared import dir_option, items_option, model_option, recipe_option, seed_option
from trainer.progress import reporting
from trainer.reading.options import ReadOptions


@click.command()
@click.version_option(package_name="cars-edge")
@model_option
@recipe_option
@items_option
@seed_option
@dir_option
@click.argument("logs", metavar="[LOG]...", nargs=-1)
@data_options
def main(
    logs: tuple[str, ...], options: ReadOptions, model: str, recipe: str, items: Path | None, seed: int, directory: Path
) -> None:
    """Train a model on logs of who used or rated what in which situation.

    A LOG may also be a device's export, a phone's history, a checkpoint or a public data set's name. Without one it
    trains on the built-in synthetic sample. An interrupted run resumes when it is repeated.
    """
    with clear_errors(), reporting():
        from trainer.job import train

        folder = train(
            logs or None, model, recipe=recipe, options=options, items=items, seed=seed, dir=directory, verbose=True
        )
        click.echo(f"Wrote {folder}. Next: cars-export --model {model} --dir {click.format_filename(directory)}")
