"""Options that the desktop commands share."""

from pathlib import Path

import click

from trainer.config import MODELS, RECIPES

model_option = click.option("--model", type=click.Choice(MODELS), default=MODELS[0], show_default=True)
recipe_option = click.option(
    "--recipe",
    type=click.Choice(RECIPES),
    default=RECIPES[0],
    show_default=True,
    help="paper: the model as published, without history, ranking output or memory.",
)
items_option = click.option(
    "--items",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="A list of items, or a table with titles, tags and coordinates.",
)
encoding_option = click.option(
    "--encoding", metavar="NAME", default="utf-8", show_default=True, help="The encoding of text files."
)
seed_option = click.option(
    "--seed", type=int, default=0, show_default=True, help="The same seed gives the same result."
)
dir_option = click.option(
    "--dir",
    "directory",
    type=click.Path(path_type=Path, file_okay=False),
    default="models",
    show_default=True,
    help="The folder of one application's models.",
)
