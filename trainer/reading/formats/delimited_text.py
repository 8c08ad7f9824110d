"""The layout and rows of delimited text: CSV, TSV, RecBole's files and MovieLens's `::` files."""

import csv
import io
import re
import statistics
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import compress, islice
from typing import Self

import numpy as np
from numpy.typing import NDArray

from runtime.errors import InputError
from runtime.limits import MAX_LINE_BYTES
from trainer.phrases import counted
from trainer.reading.base_table import ALL_ROWS, BaseTable, Mask
from trainer.reading.formats.header import ROWS_SEARCHED, Header, column_names, find_header
from trainer.reading.names import Schema

DOUBLE_COLON = "\x1f"  # stands for "::", since parsers take one character
DELIMITERS = (",", "\t", ";", "|", DOUBLE_COLON, " ")
HEAD_BYTES = 2**18

Records = Iterator[tuple[int, list[str]]]  # each with the line that it starts on


class DelimitedText:
    def __init__(self, utf8: bytes, name: str, schema: Schema) -> None:
        self.name = name
        self.delimiter, header, self.first_rows = _find_layout(utf8, name, schema)
        self.utf8 = _with_delimiter(utf8, self.delimiter)
        self.has_quotes = self.delimiter != DOUBLE_COLON and b'"' in utf8
        self.columns = column_names(header.names, name)
        self.notes = header.notes
        self._first_data_row = header.first_data_row
        first_line, _ = next(self._body(), (0, []))
        if not first_line:
            raise InputError(f"{name} has a header and no rows.")
        self.body_start = sum(len(line.encode()) for line in islice(_lines(self.utf8), first_line - 1))

    def locate(self, row: int) -> str:
        return f"line {next(islice(self._body(), row, None))[0]}"

    def evened_rows(self) -> Iterator[list[str]]:
        """The rows, all as wide as the header."""
        width, short_lines = len(self.columns), []
        # A stray quote, as in "Weird Al" Yankovic, is harmless unless it swallows delimiters or lines.
        is_uneven = (len(row) != width or re.search(r"[\r\n]", "".join(row)) for _, row in self._body())
        for line, row in self._body(strict=self.has_quotes and any(is_uneven)):
            if any(cell.strip() for cell in row[width:]):
                raise InputError(
                    f"{self.name}, line {line}: {len(row):,} cells under {counted(width, 'column name')}. "
                    "Put quotes around a value that holds the delimiter, or name the extra column."
                )
            if len(row) < width and any(cell.strip() for cell in row):
                short_lines.append(line)
            yield row[:width] + [""] * (width - len(row))
        if short_lines:
            rows = counted(len(short_lines), "short row")
            self.notes.append(f"Took the last cells of {rows} as empty (first: line {short_lines[0]}).")

    def _body(self, *, strict: bool = False) -> Records:
        records = islice(_records(self.utf8, self.name, self.delimiter, strict=strict), self._first_data_row, None)
        return ((line, row) for line, row in records if row)


@dataclass(frozen=True)
class TextTable(BaseTable):
    """A table in plain lists, for the base install."""

    cells: dict[str, list[str]]
    source_rows: NDArray[np.integer]
    name: str
    locate: Callable[[int], str]
    notes: list[str]

    @classmethod
    def of(cls, text: DelimitedText) -> Self:
        rows = list(text.evened_rows())
        cells = {column: [row[at] for row in rows] for at, column in enumerate(text.columns)}
        return cls(cells, np.arange(len(rows)), text.name, text.locate, text.notes)

    def __len__(self) -> int:
        return len(self.source_rows)

    @property
    def columns(self) -> list[str]:
        return list(self.cells)

    def texts(self, column: str, rows: slice = ALL_ROWS) -> list[str]:
        return self.cells[column][rows]

    def take(self, rows: Mask) -> Self:
        cells = {column: list(compress(texts, rows)) for column, texts in self.cells.items()}
        return replace(self, cells=cells, source_rows=self.source_rows[rows])

    def where(self, rows: Mask) -> str:
        return self.locate(int(self.source_rows[rows.argmax()]))


def _lines(utf8: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(utf8), encoding="utf-8", newline="")


def _records(utf8: bytes, name: str, delimiter: str, *, strict: bool = False) -> Records:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    reader = csv.reader(
        _lines(utf8),
        delimiter=delimiter,
        quoting=csv.QUOTE_NONE if delimiter == DOUBLE_COLON else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
        strict=strict,
    )
    line = 1
    try:
        for record in reader:
            yield line, record
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{name}, line {line}: a quote is not closed or a cell is too long ({error}).") from None


def _with_delimiter(utf8: bytes, delimiter: str) -> bytes:
    return utf8.replace(b"::", delimiter.encode()) if delimiter == DOUBLE_COLON else utf8


def _find_layout(utf8: bytes, name: str, schema: Schema) -> tuple[str, Header, list[list[str]]]:
    """Choose the delimiter that shows the columns we look for, and failing that the one that splits rows alike."""
    head = utf8[: utf8.find(b"\n", HEAD_BYTES) + 1 or None]
    layouts = []
    absent = [delimiter for delimiter in DELIMITERS if delimiter.encode() not in _with_delimiter(head, delimiter)]
    for delimiter in (delimiter for delimiter in DELIMITERS if delimiter not in absent[1:]):  # those all read alike
        rows: list[list[str]] = []
        with suppress(InputError):  # under a wrong delimiter, quotes do not pair up
            records = _records(_with_delimiter(head, delimiter), name, delimiter)
            rows.extend(row for _, row in islice(records, 20 * ROWS_SEARCHED))
        if header := find_header(rows, schema):
            below = rows[header.first_data_row :]
            widths = [len(row) for row in below if row] or [len(header.names)]
            width = statistics.mode(widths)
            alike = widths.count(width) / len(widths)
            splits = width > 1 and len(header.names) > 1
            # Spaces are also inside names and values, so they delimit only if they give every row the header's width.
            named = header.roles if header.is_written else set()
            is_even = splits and alike > 0.9 and width == len(header.names)
            if delimiter != " " or (is_even and not _is_a_list_of_phrases(header, schema)):
                # A wrong delimiter can split rows evenly too, as decimal commas do, but leaves the right one behind.
                leaves_none = not any(other in row[0] for row in below[:1] if row for other in ("\t", ";", "::"))
                required = len(named & set(schema.required))
                score = (splits, required, leaves_none, delimiter != " ", len(named), alike, width)
                layouts.append((score, (delimiter, header, below)))
    if not layouts:
        raise InputError(f"{name} has no rows.")
    return max(layouts, key=lambda layout: layout[0])[1]


def _is_a_list_of_phrases(header: Header, schema: Schema) -> bool:
    """A space does not split "noodle bar" into an ID and a title, nor the header "Item ID" into two."""
    is_one_name = bool(schema.roles_among([" ".join(header.names)]))
    return schema.may_be_a_list and (is_one_name or not (header.is_written and header.roles >= set(schema.required)))
