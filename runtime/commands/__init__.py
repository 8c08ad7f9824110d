"""The commands of the device install, and the error handling that every command shares."""

from collections.abc import Iterator
from contextlib import contextmanager

import click

from runtime.errors import CarsError
from runtime.text import printable


@contextmanager
def clear_errors(extra: str = "train") -> Iterator[None]:
    """Turn what a user can cause into one message and exit status 1."""
    try:
        yield
    except BrokenPipeError:
        raise  # click ends quietly when the reader goes away
    except (CarsError, OSError) as error:
        raise click.ClickException("\n".join(map(printable, str(error).split("\n")))) from None
    except ModuleNotFoundError as error:
        raise click.ClickException(
            f"This command needs the {extra} extra ({error.name} is not installed). "
            f'In the cars-edge checkout, run: pip install ".[{extra}]"'
        ) from None
