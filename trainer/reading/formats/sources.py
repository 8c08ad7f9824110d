"""Turn a path or a DataFrame into a SourceTable: look inside archives, then choose the reader."""

import gzip
import io
import os
import re
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import IO

import pandas as pd

from runtime.errors import InputError
from runtime.limits import MAX_PACKING_RATIO, MAX_UNPACKED_BYTES, UNPACKED_FREELY_BYTES
from trainer.phrases import listed, quoted
from trainer.reading.formats.delimited import read_delimited
from trainer.reading.formats.nested import read_json
from trainer.reading.formats.typed import read_frame, read_parquet, read_workbook
from trainer.reading.names import Schema
from trainer.reading.table import SourceTable

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
JSON = (".jsonl", ".ndjson", ".json")
DELIMITED = (".csv", ".tsv", ".txt", ".dat", ".data", ".inter", ".item")
WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # people rename a workbook to .csv
USUAL_RATIO = 20  # of a packed log's size, unpacked to packed
BLOCK_BYTES = 2**20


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
    file = next(
        (parent for parent in path.parents if parent.suffix.lower() in (".zip", *WORKBOOKS) and parent.is_file()), path
    )
    inner = "/".join(path.relative_to(file).parts)
    try:
        name, content = file.name, file.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    try:
        if file.suffix.lower() == ".zip":
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                member = _choose_member(archive.namelist(), inner, name, schema)
                name, content, inner = PurePosixPath(member).name, _unpack(archive.open(member), len(content), name), ""
        if name.lower().endswith(".gz"):
            name, content = name[:-3], _unpack(gzip.GzipFile(fileobj=io.BytesIO(content)), len(content), name)
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError) as error:
        raise InputError(f"{file.name} cannot be unpacked ({error}).") from None

    suffix, item = PurePosixPath(name).suffix.lower(), schema.given.get("item")
    if suffix in WORKBOOKS or content.startswith(WORKBOOK_STARTS):
        return read_workbook(content, name, schema, inner or sheet)
    if sheet is not None:
        raise InputError(f"--sheet is for workbooks, and {name} is not one.")
    if suffix in PARQUET:
        return read_parquet(content, name, item)
    content = _as_utf8(content, name, encoding)
    return read_json(content, name, item) if suffix in JSON else read_delimited(content, name, schema)


def _choose_member(members: list[str], wanted: str, name: str, schema: Schema) -> str:
    tables = [
        member
        for member in members
        if member.lower().removesuffix(".gz").endswith(DELIMITED + JSON + PARQUET + WORKBOOKS)
        and not re.search(r"(^|/)(\.\w|\._|__MACOSX|readme|licen[cs]e)", member, re.IGNORECASE)
    ]
    if wanted:
        found = [wanted] if wanted in members else [member for member in members if member.endswith(f"/{wanted}")]
    else:
        found = [member for member in tables if re.fullmatch(schema.file_names, PurePosixPath(member).name.lower())]
        found = found or tables
    if len(found) == 1:
        return found[0]
    if not tables:
        raise InputError(f"{name} holds no data file.")
    problem = f"no single file {quoted(wanted)}" if wanted else "several data files"
    raise InputError(f"{name} holds {problem}. Add one to the path, as in {name}/FILE: {listed(tables)}.")


def _unpack(packed: IO[bytes] | gzip.GzipFile, packed_bytes: int, name: str) -> bytes:
    """What unpacks to an unusual size is measured first, so that a refusal takes no memory."""
    limit = min(MAX_UNPACKED_BYTES, max(UNPACKED_FREELY_BYTES, MAX_PACKING_RATIO * packed_bytes))
    unpacked, size = io.BytesIO(), 0
    with packed:
        while block := packed.read(BLOCK_BYTES):
            size += len(block)
            if size > limit:
                raise InputError(f"{name} unpacks to over {limit:,} bytes. Unpack it yourself first.")
            if size <= USUAL_RATIO * packed_bytes:
                unpacked.write(block)
        if unpacked.tell() == size:
            return unpacked.getvalue()
        packed.seek(0)
        return packed.read()


def _as_utf8(content: bytes, name: str, encoding: str) -> bytes:
    fix = "Save it as UTF-8, or name its encoding with --encoding (such as cp1252 or utf-16)."
    try:
        text = content.decode(encoding)
    except LookupError:
        raise InputError(f"--encoding {quoted(encoding)} is not a known text encoding.") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name}, line {line}: this is not {encoding} text. {fix}") from None
    if "\0" in text:
        raise InputError(f"{name} holds zero bytes, so it is damaged or is not {encoding} text. {fix}")
    # Files that were joined end to end have a byte-order mark each.
    return text.removeprefix("\ufeff").replace("\n\ufeff", "\n").encode()
