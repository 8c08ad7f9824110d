"""Follows a bundle's folder, and moves to a newly published bundle between requests."""

import math
import threading
from contextlib import suppress
from pathlib import Path
from time import monotonic

from runtime.bundle.manifest import MANIFEST
from runtime.bundle.opened import Bundle
from runtime.bundle.paths import CURRENT, find_bundle, users_path
from runtime.errors import StorageError
from runtime.personal.profiles import Profiles
from runtime.serving.people import People

LOOK_EVERY_S = 0.1
RETRY_EVERY_S = 2.0  # a bundle that would not open may still be being copied


class Deployment:
    """It has no thread: a request looks at the folder when a look is due, so an idle recommender does nothing."""

    def __init__(self, path: Path, profiles: Profiles) -> None:
        self._path, self._profiles = path.absolute(), profiles
        self._names: frozenset[str] = frozenset()
        self._lock = threading.Lock()
        self.error: StorageError | None = None  # why the latest bundle was not taken up
        self._retry_at = 0.0
        self._folder = find_bundle(self._path)
        self._seen = self._signature()
        try:
            self.people = self._open()
        except StorageError:
            if self._seen == (seen := self._signature()):
                raise
            self._seen, self.people = seen, self._open()  # it was republished while being read
        self._next_look = monotonic() + LOOK_EVERY_S

    def current(self) -> People:
        if monotonic() >= self._next_look and self._lock.acquire(blocking=False):
            try:
                self._look()
            finally:
                self._lock.release()
        return self.people

    def close(self) -> None:
        with self._lock:
            self._next_look = math.inf
            self.people.close()

    def _look(self) -> None:
        now = monotonic()
        self._next_look = now + LOOK_EVERY_S
        with suppress(StorageError, OSError):  # opening it says what is wrong
            self._folder = find_bundle(self._path)
        seen = self._signature()
        if seen == self._seen and (self.error is None or now < self._retry_at):
            return
        try:
            self.people, self.error = self._open(), None
        except StorageError as error:
            self.error = error
            self._retry_at = now + RETRY_EVERY_S
        self._seen = seen

    def _open(self) -> People:
        try:
            self._folder = find_bundle(self._path)
            people = People(Bundle(self._folder, self._names), self._profiles)
        except OSError as error:
            raise StorageError(f"The bundle {self._folder} cannot be read: {error}.") from None
        self._names |= people.bundle.context.names
        return people

    def _signature(self) -> list[tuple[int, int, int] | None]:
        return [_stamp(path) for path in (self._path / CURRENT, self._folder / MANIFEST, users_path(self._folder))]


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size
