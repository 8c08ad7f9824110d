"""cars-eval: does a model, and does its context, beat the simple alternatives on this log?"""

import os
from pathlib import Path

import click

from runtime.commands import clear_errors
from runtime.errors import InputError
from trainer.commands.options import data_options
from trainer.commands.shared import items_option, model_option, recipe_option, seed_option
from trainer.evaluation import evaluate
from trainer.evaluation.settings import DEFAULT_FOLDS, DEFAULT_K, PROTOCOLS
from trainer.progress import reporting
from trainer.reading.options import ReadOptions


@click.command(context_settings={"show_default": True})
@click.version_option(package_name="cars-edge")
@model_option
@recipe_option
@items_option
@seed_option
@click.option(
    "--protocol",
    "protocols",
    type=click.Choice(PROTOCOLS),
    multiple=True,
    help="Repeatable. Without it: live and install on a log with times, and time too if it has ratings; "
    "on any other, repeat, discover and new-users.",
)
@click.option("--folds", default=DEFAULT_FOLDS, help="The number of parts to divide the log into.")
@click.option(
    "--fold-column",
    "fold_columns",
    metavar="[PROTOCOL=]COL",
    multiple=True,
    help="Take a protocol's folds from a column; a bare COL is for repeat. Repeatable.",
)
@click.option("--k", default=DEFAULT_K, help="The length of the lists.")
@click.option("--max-folds", type=int, help="Folds to run per protocol. Without it, fewer on a long log.")
@click.option("--max-queries", type=int, help="Queries to score per fold. Without it, fewer on a large catalogue.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option(
    "--report", type=click.Path(dir_okay=False, path_type=Path), metavar="FILE.html", help="Write a report with plots."
)
@click.argument("data", required=False)
@data_options
def main(
    data: str | None,
    options: ReadOptions,
    model: str,
    recipe: str,
    items: Path | None,
    seed: int,
    protocols: tuple[str, ...],
    folds: int,
    fold_columns: tuple[str, ...],
    k: int,
    max_folds: int | None,
    max_queries: int | None,
    as_json: bool,
    report: Path | None,
) -> None:
    """Test a model on held-out parts of DATA, beside simple counting rules and itself without context.

    DATA is a file or the name of a public data set. Without it, the built-in synthetic sample is used.
    """
    with clear_errors(), reporting():
        if report:
            _check_report_path(report)
        evaluation = evaluate(
            data,
            model,
            recipe=recipe,
            options=options,
            items=items,
            seed=seed,
            protocols=protocols,
            folds=folds,
            fold_columns=_by_protocol(fold_columns),
            k=k,
            max_folds=max_folds,
            max_queries=max_queries,
            progress=True,
        )
        click.echo(evaluation.to_json() if as_json else str(evaluation))
        if report:
            evaluation.save_report(report)
            click.echo(f"Wrote {click.format_filename(report)}", err=True)


def _check_report_path(path: Path) -> None:
    """Before the training and not after it. The suffix keeps a slip of the hand from overwriting the log."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--report needs a name that ends in .html, not {path}.")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise InputError(f"Cannot write {path}: {path.parent} is not a folder that you can write to.")


def _by_protocol(fold_columns: tuple[str, ...]) -> dict[str, str]:
    columns: dict[str, str] = {}
    for given in fold_columns:
        protocol, column = given.split("=", 1) if "=" in given else ("repeat", given)
        if protocol in columns:
            raise InputError(f"There are two fold columns for {protocol}. Name each one's protocol: PROTOCOL=COL.")
        columns[protocol] = column
    return columns
