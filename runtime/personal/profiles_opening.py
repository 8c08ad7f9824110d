"""Opening a profiles file at the current version, or a stand-in in memory where the file cannot be brought to it."""

import sqlite3
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from runtime.errors import StorageError
from runtime.files import OWNER_ONLY
from runtime.personal.database import connect, error_code, pragma
from runtime.personal.events import Scale
from runtime.personal.journal import rolled_back
from runtime.personal.profiles_format import FORMAT, upgrade

_SETTINGS = (
    "synchronous = EXTRA",  # FULL does not sync the journal's removal, so a power cut could undo the last commit
    "fullfsync = ON",
    "secure_delete = ON",
    "temp_store = MEMORY",  # VACUUM would otherwise copy everyone's history into the temporary folder
)

# Closing any descriptor of a file drops all of the process's locks on it. Descriptors that are not SQLite's
# serve only to make the file or to read one that cannot be written, and no connection opens meanwhile.
_OPENING = threading.Lock()


class Opened(NamedTuple):
    db: sqlite3.Connection
    is_stand_in: bool  # in memory, so it sees no later change and must take no write


def open_for_writing(path: Path, scale: Scale | None) -> Opened:
    if not path.exists():
        _make_empty_file(path)
    with ExitStack() as on_failure:
        on_failure.callback((db := _connect(path)).close)
        status = path.stat()
        if status.st_size == 0 and status.st_mode & 0o077:  # an empty file that someone else made
            path.chmod(OWNER_ONLY)
        if _checked_version(db, path) < FORMAT.version:
            upgrade(db, scale)
        on_failure.pop_all()
    return Opened(db, False)


def open_for_reading(path: Path, scale: Scale | None) -> Opened:
    """An older file is migrated as soon as its `scale` is known, before a later bundle can have another."""
    if not path.exists():
        return _stand_in(path, b"", scale)
    with ExitStack() as unless_kept:
        unless_kept.callback((db := _connect(path)).close)
        try:
            version = _checked_version(db, path)
        except sqlite3.OperationalError as error:
            journal = Path(f"{path.resolve()}-journal")
            if error_code(error) == sqlite3.SQLITE_BUSY or not journal.exists():
                raise
            with _OPENING:
                content = rolled_back(path.read_bytes(), journal.read_bytes())
            return _stand_in(path, content, scale)
        if 0 < version < FORMAT.version and scale:
            with suppress(sqlite3.OperationalError):  # read-only or full
                upgrade(db, scale)
                version = FORMAT.version
        if version < FORMAT.version:
            return _stand_in(path, db.serialize() if version else b"", scale)
        unless_kept.pop_all()
    return Opened(db, False)


def _stand_in(path: Path, content: bytes, scale: Scale | None) -> Opened:
    db = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
    if content:
        db.deserialize(content)
        FORMAT.check(db, path, len(content))
    upgrade(db, scale)
    return Opened(db, True)


def _connect(path: Path) -> sqlite3.Connection:
    if not path.is_file():
        raise StorageError(f"The profiles must be an ordinary file, and {path} is not.")
    with _OPENING:
        return connect(path, "rw")  # SQLite settles for reading where it may not write


def _checked_version(db: sqlite3.Connection, path: Path) -> int:
    """0 for a file that holds nothing."""
    for setting in _SETTINGS:
        db.execute(f"PRAGMA {setting}")
    db.execute("BEGIN")
    with db:
        pragma(db, "schema_version")  # takes the lock, and rolls back what a killed writer left
        if (size := path.stat().st_size) == 0:
            return 0
        if (
            pragma(db, "application_id") == FORMAT.application_id
            and db.execute("PRAGMA journal_mode").fetchone()[0] == "wal"
        ):
            raise StorageError(
                f"Another program has put the profiles file {path} in WAL mode, where changes could be "
                "missed. Run PRAGMA journal_mode = DELETE on it."
            )
        return FORMAT.check(db, path, size)


def _make_empty_file(path: Path) -> None:
    """SQLite would make it readable by all. The journal takes its permissions from this file."""
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with _OPENING, suppress(FileExistsError):
        target.touch(OWNER_ONLY, exist_ok=False)
