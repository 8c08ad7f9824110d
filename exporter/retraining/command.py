"""cars-retrain."""

from pathlib import Path

import click

from runtime.commands import clear_errors
from trainer.commands.options import data_options
from trainer.commands.shared import items_option
from trainer.progress import reporting
from trainer.reading.options import ReadOptions


@click.command()
@click.version_option(package_name="cars-edge")
@click.argument("directory", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("logs", metavar="[LOG]...", nargs=-1)
@click.option(
    "--profiles",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="The application's profiles.  [default: $CARS_PROFILES, else in DIR]",
)
@items_option
@click.option("--force", is_flag=True, help="Publish even if the new model is worse, or nothing is new.")
@click.option("--back", is_flag=True, help="Train nothing, and publish the previous bundle again.")
@data_options
def main(
    directory: Path,
    logs: tuple[str, ...],
    options: ReadOptions,
    profiles: Path | None,
    items: Path | None,
    force: bool,
    back: bool,
) -> None:
    """Train the application in DIR again, on its own events, its profiles and any new logs.

    The new model is published only if it foresees the latest events no worse than the old one. Forgotten people and
    undone events are erased.
    """
    if back and (logs or items or force):
        raise click.UsageError("--back trains nothing, so it takes no LOG, --items or --force.")
    with clear_errors(), reporting():
        from exporter.retraining.job import retrain
        from exporter.retraining.versions import go_back

        if back:
            click.echo(f"{go_back(directory)} is the previous bundle again. The same command undoes this.")
        else:
            retrain(directory, logs, profiles=profiles, items=items, options=options, force=force, verbose=True)
