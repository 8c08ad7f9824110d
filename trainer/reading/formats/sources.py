"""Turn a path or a DataFrame into a SourceTable: choose the reader for its format."""

import os
from pathlib import Path

import pandas as pd

from runtime.errors import InputError
from trainer.reading.formats.delimited import read_delimited
from trainer.reading.formats.files import as_utf8, format_of, read_file
from trainer.reading.formats.nested import read_json
from trainer.reading.formats.typed import read_frame, read_parquet, read_workbook
from trainer.reading.names import Schema
from trainer.reading.table import SourceTable


def open_table(
    data: str | Path | pd.DataFrame, schema: Schema, *, encoding: str, sheet: str | None = None
) -> SourceTable:
    """A path may go on inside its file: `archive.zip/ratings.csv`, `book.xlsx/Sheet 2`."""
    if not isinstance(data, str | os.PathLike | pd.DataFrame):
        raise InputError(f"The data must be a path or a pandas DataFrame, not {type(data).__name__}.")
    name = "The DataFrame" if isinstance(data, pd.DataFrame) else Path(data).name
    try:
        if isinstance(data, pd.DataFrame):
            table = read_frame(data, "DataFrame", schema.given.get("item"))
        else:
            table = _read_path(Path(data), schema, encoding, sheet)
    except UnicodeError as error:
        raise InputError(f"{name} holds a value that is not valid Unicode text ({error}).") from None
    except RecursionError:
        raise InputError(f"{name} holds a value that is nested too deeply.") from None
    if table.frame.empty and not table.history:
        raise InputError(f"{table.name} has no rows.")
    return table


def _read_path(path: Path, schema: Schema, encoding: str, sheet: str | None) -> SourceTable:
    name, content, inner = read_file(path, schema)
    kind, item = format_of(name, content), schema.given.get("item")
    if kind == "workbook":
        return read_workbook(content, name, schema, inner or sheet)
    if sheet is not None:
        raise InputError(f"--sheet is for workbooks, and {name} is not one.")
    if kind == "parquet":
        return read_parquet(content, name, item)
    content = as_utf8(content, name, encoding)
    return read_json(content, name, item) if kind == "json" else read_delimited(content, name, schema)
