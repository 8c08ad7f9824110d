"""cars-train."""

from pathlib import Path

import click

from runtime.commands import clear_errors
from trainer.commands.options import data_options
from trainer.commands.shared import dir_option, items_option, model_option, recipe_option, seed_option
from trainer.reading.options import ReadOptions


@click.command()
@click.version_option(package_name="cars-edge")
@model_option
@recipe_option
@items_option
@seed_option
@dir_option
@data_options
def main(
    data: str | None, options: ReadOptions, model: str, recipe: str, items: Path | None, seed: int, directory: Path
) -> None:
    """Train a model on DATA: a log of who used or rated what in which situation, or a public data set's name.

    Without DATA it trains on the built-in synthetic sample. An interrupted run resumes when it is repeated.
    """
    with clear_errors():
        from trainer.job import train

        folder = train(data, model, recipe=recipe, options=options, items=items, seed=seed, dir=directory, verbose=True)
        click.echo(f"Wrote {folder}. Next: cars-export --model {model} --dir {click.format_filename(directory)}")
