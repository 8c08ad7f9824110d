"""From a path to a file's bytes, also inside an archive, and which format they are in."""

import gzip
import io
import re
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import IO, Literal

from runtime.errors import InputError
from runtime.limits import MAX_PACKING_RATIO, MAX_UNPACKED_BYTES, UNPACKED_FREELY_BYTES
from trainer.phrases import listed, quoted
from trainer.progress import announce
from trainer.reading.names import Schema

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
JSON = (".jsonl", ".ndjson", ".json")
DELIMITED = (".csv", ".tsv", ".txt", ".dat", ".data", ".inter", ".item")
WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # people rename a workbook to .csv
USUAL_RATIO = 20  # of a packed log's size, unpacked to packed
BLOCK_BYTES = 2**20
ANNOUNCED_BYTES = 10**7  # less is read in a second or two


def read_file(path: Path, schema: Schema) -> tuple[str, bytes, str]:
    """Return the file's name, its unpacked content, and what is left of the path: a workbook's sheet."""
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
    if len(content) >= ANNOUNCED_BYTES:
        announce(f"Reading {name}, {len(content) / 1e6:,.0f} MB")
    return name, content, inner


def format_of(name: str, content: bytes) -> Literal["workbook", "parquet", "json", "delimited"]:
    suffix = PurePosixPath(name).suffix.lower()
    if suffix in WORKBOOKS or content.startswith(WORKBOOK_STARTS):
        return "workbook"
    return "parquet" if suffix in PARQUET else "json" if suffix in JSON else "delimited"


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


def as_utf8(content: bytes, name: str, encoding: str) -> bytes:
    fix = "Save it as UTF-8, or name its encoding with --encoding (such as cp1252 or utf-16)."
    if encoding == "utf-8" and content.isascii() and b"\0" not in content:
        return content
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
