"""Rebuild the fixed folds from the publishers' archives, and run the quality benchmark on them.

python -m benchmarks.rebuild ARCHIVES DATA --jobs 2

ARCHIVES is a folder with the five archives. The folds are written to DATA/folds, so DATA can then serve as CARS_DATA.
Further options go to benchmarks.quality.
"""

import hashlib
import os
import zipfile
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import pandas as pd

from benchmarks import quality
from benchmarks.folds import FOLD_COLUMNS, FOLDS, context_columns
from runtime.errors import InputError
from trainer.reading import ReadOptions, public

SEED = 20270102


class Recipe(NamedTuple):
    """pandas reads the files, so that the folds do not depend on the reader that they help to measure."""

    data_set: str
    columns: str  # our name for each of the file's columns, or - to leave it out
    sha256_start: str  # of the fold file that the published figures were measured on
    member: str | None = None  # where it is not the data set's usual file
    rows_above: int = 0


RECIPES = {
    "depaulmovie": Recipe("depaulmovie", "user item rating time location companion", "f56091ab09bf85c7"),
    "incarmusic": Recipe(
        "incarmusic",
        "user item rating driving_style landscape mood natural_phenomena road_type sleepiness traffic weather",
        "b9f7885485c83f49",
    ),
    "tijuana": Recipe("tijuana", "- user item rating - day_of_week -", "0df218f478fec9d0", rows_above=2),
    "tijuana_q8": Recipe("tijuana", "user item situation rating", "05c305558ec3e89b", "Q8.xlsx", rows_above=2),
    "frappe": Recipe(
        "frappe", "user item count daytime weekday isweekend homework - weather country city", "b3dfb779a0e2e56f"
    ),
    "tripadvisor": Recipe("tripadvisor", "user item rating - - - - - trip_type", "a6f8df0636ea74d3"),
}


def published_table(recipe: Recipe, archives: Path) -> pd.DataFrame:
    data_set = public.DATA_SETS[recipe.data_set]
    path, _ = public.fetch(data_set, ReadOptions(archives=archives))
    name = recipe.member or data_set.member
    with zipfile.ZipFile(path.parent) as archive:
        file = archive.open(next(member for member in archive.namelist() if member.endswith(f"/{name}")))
        if name.endswith(".xlsx"):
            sheet = 0 if recipe.member else data_set.sheet or 0
            table = pd.read_excel(file, sheet, skiprows=recipe.rows_above, engine="calamine")
        else:
            table = pd.read_csv(file, sep="\t" if recipe.data_set == "frappe" else ",")
    table = table.set_axis(recipe.columns.split(), axis=1).drop(columns="-", errors="ignore")
    first = ["user", "item", "count" if "count" in table else "rating"]
    table = table.dropna(subset=first)[[*first, *context_columns(table)]].infer_objects().convert_dtypes()
    table = table.astype({"item": "string"})  # the groups are numbered in sorted order, and items sort as text
    return table.apply(lambda column: column.str.strip() if column.dtype == "string" else column)


def with_folds(table: pd.DataFrame) -> pd.DataFrame:
    """Deal out shuffled groups of rows: those of one user, item and context, then those of one user and item."""
    rng, folds = np.random.default_rng(SEED), {}
    for protocol, context in (("repeat", context_columns(table)), ("discover", [])):
        group = table.groupby(["user", "item", *context], dropna=False).ngroup().to_numpy()
        folds[FOLD_COLUMNS[protocol]] = (rng.permutation(group.max() + 1) % FOLDS)[group]
    return table.assign(**folds)


def rebuild(archives: Path, data: Path) -> None:
    (data / "folds").mkdir(parents=True, exist_ok=True)
    for name, recipe in RECIPES.items():
        content = with_folds(published_table(recipe, archives)).to_csv(index=False, lineterminator="\n").encode()
        if not hashlib.sha256(content).hexdigest().startswith(recipe.sha256_start):
            raise click.ClickException(f"The folds of {name} are not the fixed ones. NumPy or pandas may have changed.")
        (data / "folds" / f"{name}.csv").write_bytes(content)


@click.command(help=__doc__, context_settings={"ignore_unknown_options": True})
@click.argument("archives", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("data", type=click.Path(file_okay=False, path_type=Path))
@click.argument("quality_options", nargs=-1, type=click.UNPROCESSED)
def main(archives: Path, data: Path, quality_options: tuple[str, ...]) -> None:
    try:
        rebuild(archives, data)
    except InputError as error:
        raise click.ClickException(str(error)) from None
    click.echo(f"Wrote the folds of {len(RECIPES)} data sets to {data / 'folds'}. Their checksums are right.", err=True)
    os.environ["CARS_DATA"] = str(data)  # the worker processes inherit it
    quality.main(quality_options, standalone_mode=False)


if __name__ == "__main__":
    main()
