"""Parse delimited text with Arrow, which is many times quicker than the csv module."""

import csv
import io
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from runtime.errors import InputError
from runtime.limits import MAX_LINE_BYTES
from trainer.reading.formats.delimited_text import DelimitedText
from trainer.reading.names import Schema
from trainer.reading.table import SourceTable

BLOCK_BYTES = 4 * MAX_LINE_BYTES


def read_delimited(utf8: bytes, name: str, schema: Schema) -> SourceTable:
    text = DelimitedText(utf8, name, schema)
    # Repeating columns are stored once per value as they are parsed, which saves both time and memory.
    samples = [[row[at] for row in text.first_rows if at < len(row)] for at in range(len(text.columns))]
    types = {
        column: pa.dictionary(pa.int32(), pa.string()) if len(set(sample)) <= len(sample) / 2 else pa.string()
        for column, sample in zip(text.columns, samples, strict=True)
    }
    table = _parse_regular(text, types)
    if table is None:
        try:
            table = _parse(_as_plain_csv(text.evened_rows()), ",", types, quotes=True)
        except pa.ArrowInvalid:
            raise InputError(f"{name} has a row of over {MAX_LINE_BYTES:,} bytes.") from None
    return SourceTable(table.to_pandas(), name, text.locate, text.notes, points_may_group=text.delimiter == ";")


def _parse(utf8: bytes | memoryview, delimiter: str, types: dict[str, pa.DataType], *, quotes: bool) -> pa.Table:
    return arrow_csv.read_csv(
        pa.BufferReader(utf8),
        arrow_csv.ReadOptions(column_names=list(types), block_size=BLOCK_BYTES),
        arrow_csv.ParseOptions(delimiter=delimiter, quote_char='"' if quotes else False, newlines_in_values=quotes),
        arrow_csv.ConvertOptions(column_types=types, check_utf8=False),
    )


def _parse_regular(text: DelimitedText, types: dict[str, pa.DataType]) -> pa.Table | None:
    """The fast route. Return None where Arrow refuses the file or could misread its quotes."""
    quotes = text.has_quotes
    try:
        table = _parse(memoryview(text.utf8)[text.body_start :], text.delimiter, types, quotes=quotes)
    except pa.ArrowInvalid:
        return None
    if quotes:
        for chunk in (chunk for column in table.columns for chunk in column.chunks):
            cells = chunk.dictionary if pa.types.is_dictionary(chunk.type) else chunk
            # Arrow lets an unclosed quote swallow the following lines, and keeps quotes that follow a space.
            if pc.any(pc.match_substring_regex(cells, r'[\r\n]|^ +"')).as_py():
                return None
    return table


def _as_plain_csv(rows: Iterable[list[str]]) -> bytes:
    plain = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", newline="")
    csv.writer(plain, quoting=csv.QUOTE_ALL).writerows(rows)
    return plain.detach().getvalue()
