"""Copies of a bundle's files that no other program can reach.

`cp` writes over a file in place, as root whatever its permissions, and a process that has it mapped dies of SIGBUS.
A copy loses its name as soon as it is open. It stays mapped from disk, so it takes no private memory.
"""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PREFIX = "cars-edge-copy-"
ABANDONED_AFTER_S = 600

_still_open: set[Path] = set()  # Windows deletes no file that is open


def scratch_folders() -> list[str]:
    """The best first. /tmp and /dev/shm may be held in memory."""
    chosen = filter(None, map(os.environ.get, ("TMPDIR", "TEMP")))
    return [*chosen, "/var/tmp", "/tmp", "/dev/shm"]


@contextmanager
def private_copy(path: Path) -> Iterator[Path | None]:
    """A copy under the same name, to be opened inside the block. None if there is no room for one anywhere."""
    copy = next(filter(None, (_copy_into(Path(scratch), path) for scratch in scratch_folders())), None)
    try:
        yield copy
    finally:
        if copy:
            _still_open.add(copy.parent)
            remove_closed_copies()


def remove_closed_copies() -> None:
    for folder in list(_still_open):
        shutil.rmtree(folder, ignore_errors=True)
        if not folder.exists():
            _still_open.discard(folder)


def _copy_into(scratch: Path, path: Path) -> Path | None:
    try:
        _remove_abandoned(scratch)
        folder = Path(tempfile.mkdtemp(prefix=PREFIX, dir=scratch))  # its owner's alone
    except OSError:
        return None
    try:
        return shutil.copyfile(path, folder / path.name)
    except OSError:
        shutil.rmtree(folder, ignore_errors=True)
        return None


def _remove_abandoned(scratch: Path) -> None:
    """What a process left that was killed while it opened a bundle."""
    for name in os.listdir(scratch):  # noqa: PTH208
        if name.startswith(PREFIX):
            with suppress(OSError):
                if time.time() - (scratch / name).lstat().st_mtime > ABANDONED_AFTER_S:
                    shutil.rmtree(scratch / name)
