"""Read delimited text: CSV, TSV, RecBole's files and MovieLens's `::` files."""

import csv
import io
import statistics
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from runtime.errors import InputError
from runtime.limits import MAX_LINE_BYTES
from trainer.phrases import counted
from trainer.reading.formats.header import ROWS_SEARCHED, Header, column_names, find_header
from trainer.reading.names import Schema
from trainer.reading.table import SourceTable

DOUBLE_COLON = "\x1f"  # stands for "::", since parsers take one character
DELIMITERS = (",", "\t", ";", "|", DOUBLE_COLON, " ")
HEAD_BYTES = 2**18
BLOCK_BYTES = 4 * MAX_LINE_BYTES


@dataclass(frozen=True)
class _Text:
    utf8: bytes
    name: str
    delimiter: str

    @property
    def has_quotes(self) -> bool:
        return self.delimiter != DOUBLE_COLON and b'"' in self.utf8

    def lines(self) -> Iterator[str]:
        return io.TextIOWrapper(io.BytesIO(self.utf8), encoding="utf-8", newline="")

    def records(self, *, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        """Yield each record with the line that it starts on. Slow: for the top of a file, repairs and messages."""
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
        reader = csv.reader(
            self.lines(),
            delimiter=self.delimiter,
            quoting=csv.QUOTE_NONE if self.delimiter == DOUBLE_COLON else csv.QUOTE_MINIMAL,
            skipinitialspace=True,
            strict=strict,
        )
        line = 1
        try:
            for record in reader:
                yield line, record
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"{self.name}, line {line}: a quote is not closed or a cell is too long ({error})."
            ) from None


def read_delimited(utf8: bytes, name: str, schema: Schema) -> SourceTable:
    delimiter, header, first_rows = _find_layout(utf8, name, schema)
    text = _Text(_with_delimiter(utf8, delimiter), name, delimiter)
    names = column_names(header.names, name)
    # Repeating columns are stored once per value as they are parsed, which saves both time and memory.
    samples = [[row[at] for row in first_rows if at < len(row)] for at in range(len(names))]
    types = {
        column: pa.dictionary(pa.int32(), pa.string()) if len(set(sample)) <= len(sample) / 2 else pa.string()
        for column, sample in zip(names, samples, strict=True)
    }

    def body(*, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        return ((line, row) for line, row in islice(text.records(strict=strict), header.first_data_row, None) if row)

    first_line, _ = next(body(), (0, []))
    if not first_line:
        raise InputError(f"{name} has a header and no rows.")
    table = _parse_regular(text, first_line, types)
    if table is None:
        try:
            table = _parse(_evened(body(strict=True), name, len(names), header.notes), ",", types, quotes=True)
        except pa.ArrowInvalid:
            raise InputError(f"{name} has a row of over {MAX_LINE_BYTES:,} bytes.") from None

    def locate(row: int) -> str:
        return f"line {next(islice(body(), row, None))[0]}"

    return SourceTable(table.to_pandas(), name, locate, header.notes, points_may_group=delimiter == ";")


def _with_delimiter(utf8: bytes, delimiter: str) -> bytes:
    return utf8.replace(b"::", delimiter.encode()) if delimiter == DOUBLE_COLON else utf8


def _find_layout(utf8: bytes, name: str, schema: Schema) -> tuple[str, Header, list[list[str]]]:
    """Choose the delimiter that shows the columns we look for, and failing that the one that splits rows alike."""
    head = utf8[: utf8.find(b"\n", HEAD_BYTES) + 1 or None]
    layouts = []
    for delimiter in DELIMITERS:
        rows: list[list[str]] = []
        with suppress(InputError):  # under a wrong delimiter, quotes do not pair up
            records = _Text(_with_delimiter(head, delimiter), name, delimiter).records()
            rows.extend(row for _, row in islice(records, 20 * ROWS_SEARCHED))
        if header := find_header(rows, schema):
            below = rows[header.first_data_row :]
            widths = [len(row) for row in below if row] or [len(header.names)]
            width = statistics.mode(widths)
            alike = widths.count(width) / len(widths)
            splits = width > 1 and len(header.names) > 1
            # Spaces are also inside names and values, so they delimit only if they give every row the header's width.
            if delimiter != " " or (splits and alike > 0.9 and width == len(header.names)):
                named = header.roles if header.is_written else set()
                # A wrong delimiter can split rows evenly too, as decimal commas do, but leaves the right one behind.
                leaves_none = not any(other in row[0] for row in below[:1] if row for other in ("\t", ";", "::"))
                required = len(named & set(schema.required))
                score = (splits, required, leaves_none, delimiter != " ", len(named), alike, width)
                layouts.append((score, (delimiter, header, below)))
    if not layouts:
        raise InputError(f"{name} has no rows.")
    return max(layouts, key=lambda layout: layout[0])[1]


def _parse(utf8: bytes | memoryview, delimiter: str, types: dict[str, pa.DataType], *, quotes: bool) -> pa.Table:
    return arrow_csv.read_csv(
        pa.BufferReader(utf8),
        arrow_csv.ReadOptions(column_names=list(types), block_size=BLOCK_BYTES),
        arrow_csv.ParseOptions(delimiter=delimiter, quote_char='"' if quotes else False, newlines_in_values=quotes),
        arrow_csv.ConvertOptions(column_types=types, check_utf8=False),
    )


def _parse_regular(text: _Text, first_line: int, types: dict[str, pa.DataType]) -> pa.Table | None:
    """The fast route. Return None where Arrow refuses the file or could misread its quotes."""
    quotes = text.has_quotes
    start = sum(len(line.encode()) for line in islice(text.lines(), first_line - 1))
    try:
        table = _parse(memoryview(text.utf8)[start:], text.delimiter, types, quotes=quotes)
    except pa.ArrowInvalid:
        return None
    if quotes:
        for chunk in (chunk for column in table.columns for chunk in column.chunks):
            cells = chunk.dictionary if pa.types.is_dictionary(chunk.type) else chunk
            # Arrow lets an unclosed quote swallow the following lines, and keeps quotes that follow a space.
            if pc.any(pc.match_substring_regex(cells, r'[\r\n]|^ +"')).as_py():
                return None
    return table


def _evened(body: Iterator[tuple[int, list[str]]], name: str, width: int, notes: list[str]) -> bytes:
    """Write the rows again as plain CSV, all as wide as the header."""
    evened = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", newline="")
    writer = csv.writer(evened, quoting=csv.QUOTE_ALL)
    short_lines = []
    for line, row in body:
        if any(cell.strip() for cell in row[width:]):
            raise InputError(
                f"{name}, line {line}: {len(row):,} cells under {counted(width, 'column name')}. "
                "Put quotes around a value that holds the delimiter, or name the extra column."
            )
        if len(row) < width and any(cell.strip() for cell in row):
            short_lines.append(line)
        writer.writerow(row[:width] + [""] * (width - len(row)))
    if short_lines:
        notes.append(
            f"Took the last cells of {counted(len(short_lines), 'short row')} as empty (first: line {short_lines[0]})."
        )
    return evened.detach().getvalue()
