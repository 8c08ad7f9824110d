"""Read the formats whose cells have types: DataFrames, Parquet and workbooks."""

import datetime
import io

import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError

from runtime.errors import InputError
from runtime.text import label_key
from trainer.phrases import listed, quoted
from trainer.reading.formats.header import ROWS_SEARCHED, Header, column_names, find_header
from trainer.reading.formats.nested import is_nested, read_records
from trainer.reading.names import Schema
from trainer.reading.table import EXACT_FLOAT_LIMIT, Cells, SourceTable, cell_text


def read_frame(frame: pd.DataFrame, name: str, item: str | None) -> SourceTable:
    if is_nested(frame, item):
        return read_records(enumerate(frame.to_dict("records"), 1), name, "row", item)
    if levels := [level for level in frame.index.names if level is not None and level not in frame.columns]:
        frame = frame.reset_index(levels)
    frame = frame.reset_index(drop=True)
    names = column_names([cell_text(column) for column in frame.columns], name)
    columns = {column: _plain(frame.iloc[:, at]) for at, column in enumerate(names)}
    return SourceTable(pd.DataFrame(columns, copy=False), name, lambda row: f"row {row + 1}", [])


def _plain(column: Cells) -> Cells:
    """Numbers and datetimes keep their type; anything else becomes text."""
    if column.dtype.kind in "iufM" or isinstance(column.dtype, pd.StringDtype):
        return column
    if isinstance(column.dtype, pd.CategoricalDtype) and pd.api.types.is_string_dtype(column.cat.categories):
        return column
    return pd.Series([cell_text(cell) for cell in column.astype(object)], dtype="string[pyarrow]")


def read_parquet(content: bytes, name: str, item: str | None) -> SourceTable:
    try:
        # Nullable types, because one null would turn a column of long integer IDs into rounded floats.
        frame = pd.read_parquet(io.BytesIO(content), dtype_backend="numpy_nullable")
        texts = frame.select_dtypes(["string", "category"]).items()
        for _, column in [*texts, *frame.index.to_frame().items()]:
            pa.array(column).validate(full=True)  # Arrow takes a file's text on trust
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{name} is not a readable Parquet file ({error}).") from None
    return read_frame(frame, name, item)


def read_workbook(content: bytes, name: str, schema: Schema, sheet: str | None) -> SourceTable:
    try:
        with pd.ExcelFile(io.BytesIO(content), engine="calamine") as book:
            sheets = [str(title) for title in book.sheet_names]
            chosen = [title for title in sheets if sheet is None or label_key(title) == label_key(sheet)]
            grids = pd.read_excel(book, chosen, header=None, dtype=object, na_filter=False) if chosen else {}
    except (CalamineError, ValueError, OverflowError) as error:
        raise InputError(f"{name} is not a readable workbook ({error}).") from None
    if sheet is not None and not grids:
        raise InputError(f"{name} has no sheet {quoted(sheet)}. Its sheets are {listed(sheets)}.")

    headers: dict[str, Header] = {}
    for title, grid in grids.items():
        if header := find_header(grid.head(ROWS_SEARCHED).map(cell_text).to_numpy().tolist(), schema):
            headers[title] = header
    if not headers:
        raise InputError(f"{name} has no rows.")
    fitting = [title for title, header in headers.items() if header.roles >= set(schema.required)] or list(headers)
    if len(fitting) > 1:
        raise InputError(
            f"{name} has several sheets that could be meant: {listed(fitting)}. "
            f"Choose one with --sheet, or add it to the path, as in {quoted(f'{name}/{fitting[0]}')}."
        )
    title = fitting[0]
    header = headers[title]
    if len(sheets) > 1:
        header.notes.insert(0, f"Read the sheet {quoted(title)}.")
    body = grids[title].iloc[header.first_data_row :]
    columns = {column: _sheet_text(body.iloc[:, at]) for at, column in enumerate(column_names(header.names, name))}
    return SourceTable(pd.DataFrame(columns), name, lambda row: f"row {row + 1}", header.notes)


def _sheet_text(column: Cells) -> Cells:
    # A workbook has no type for a bare date, and none for an integer: every number was a float.
    dates_only = all(cell.time() == datetime.time() for cell in column if isinstance(cell, datetime.datetime))

    def text(cell: object) -> str:
        if isinstance(cell, datetime.datetime) and dates_only:
            return cell_text(cell.date())
        return cell_text(float(cell) if isinstance(cell, int) and abs(cell) >= EXACT_FLOAT_LIMIT else cell)

    return pd.Series([text(cell) for cell in column], index=column.index, dtype="string[pyarrow]")
