"""Follows a bundle's folder, and moves to a newly published bundle once it is whole."""

import math
import sys
import threading
import time
import weakref
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import NamedTuple

from runtime.bundle.manifest import MANIFEST, first_scale
from runtime.bundle.opened import Bundle
from runtime.bundle.paths import CURRENT, find_bundle, users_path
from runtime.bundle.private import private_copy, remove_closed_copies
from runtime.errors import StorageError
from runtime.personal.profiles import Profiles
from runtime.personal.users_file import UsersFile
from runtime.serving.people import People

LOOK_EVERY_S = 0.1
RETRY_EVERY_S = 2.0  # also how long one half of a pair, the bundle or its users file, waits for the other
RETRY_SHARE = 0.01  # of the time, at most, goes to checking a refused bundle again while its files stay the same
OPENED_IN_A_REQUEST_BYTES = 8 * 2**20  # a few milliseconds


class Stamp(NamedTuple):
    inode: int
    bytes: int
    changed_s: float


class Deployment:
    """A request looks at the folder when a look is due, so an idle recommender does nothing.

    That request opens a small new bundle itself. A large one gets a thread, and the old one serves meanwhile.
    """

    def __init__(self, path: Path, profiles: Profiles, cache_bytes: int | None = None) -> None:
        self._path, self._profiles, self._cache_bytes = path.absolute(), profiles, cache_bytes
        self._names: frozenset[str] = frozenset()
        self._lock = threading.Lock()  # held from a look until its update has ended
        self.error: StorageError | None = None  # why the latest bundle was not taken up
        self._retry_at = 0.0
        self._refused: list[Stamp] = []
        self._people: People | None = None
        self._folder = find_bundle(self._path)
        self._seen = self._signature()
        try:
            self._serve(*self._open())
        except StorageError:
            if self._seen == (seen := self._signature()):
                raise
            self._seen = seen  # it was republished while being read
            self._serve(*self._open())
        self._next_look = monotonic() + LOOK_EVERY_S

    @property
    def people(self) -> People:
        if (people := self._people) is None:
            raise StorageError("This recommender has been closed.")
        return people

    def current(self) -> People:
        if monotonic() >= self._next_look and self._lock.acquire(blocking=False):
            self._look()
        return self._people or self.people

    def close(self) -> None:
        with self._lock:
            self._next_look = math.inf
            if self._people:
                self._people.close()
            self._people = None
        remove_closed_copies()

    def _look(self) -> None:
        """Releases the lock, or leaves that to the thread that it starts."""
        handed_over = False
        try:
            if not self._update_is_due():
                return
            if sum(stamp.bytes for stamp in self._files()) <= OPENED_IN_A_REQUEST_BYTES:
                self._update()
            else:
                threading.Thread(target=self._update_and_release, name="cars-edge update").start()
                handed_over = True
        finally:
            if not handed_over:
                self._lock.release()

    def _update_is_due(self) -> bool:
        if self._people is None:
            return False
        self._next_look = monotonic() + LOOK_EVERY_S
        with suppress(StorageError, OSError):  # opening it says what is wrong
            self._folder = find_bundle(self._path)
        if self._signature() != self._seen:
            return True
        return self.error is not None and (monotonic() >= self._retry_at or self._files() != self._refused)

    def _update_and_release(self) -> None:
        try:
            self._update()
        finally:
            self._lock.release()

    def _update(self) -> None:
        started, seen, files = monotonic(), self._signature(), self._files()
        try:
            people, paired = self._open()
            for graph in people.bundle.graphs.values():
                graph.open()  # a fault must show while the earlier bundle can still serve
            if self._signature() != seen:
                raise StorageError(f"The bundle {self._folder} is still being copied.")
            unpaired_by_a_copy = self._paired and not paired and self._folder == self.people.bundle.folder
            if unpaired_by_a_copy and any(abs(time.time() - file.changed_s) < RETRY_EVERY_S for file in files):
                raise StorageError(f"The bundle {self._folder} and its users file are not yet of the same export.")
        except StorageError as error:
            self.error, self._refused = StorageError(*error.args), files  # a traceback would keep the files mapped
            self._retry_at = monotonic() + max(RETRY_EVERY_S, (monotonic() - started) / RETRY_SHARE)
        else:
            self._serve(people, paired)
        self._seen = seen

    def _serve(self, people: People, paired: bool) -> None:
        self._names |= people.bundle.context.names
        self._people, self._paired, self.error = people, paired, None

    def _open(self) -> tuple[People, bool]:
        """Also whether the bundle has a users file from the same checkpoint."""
        try:
            self._folder = find_bundle(self._path)
            bundle = Bundle(self._folder, self._names)
            users = None
            if (path := users_path(self._folder)).exists():
                with private_copy(path) as copy:
                    users = UsersFile(path, copy, first_scale(bundle.manifest))
        except OSError as error:
            raise StorageError(f"The bundle {self._folder} cannot be read: {error}.") from None
        people = People(bundle, self._profiles, users, self._cache_bytes)
        if users:
            weakref.finalize(people, users.close)  # once the last request under a replaced bundle has ended
        return people, users is not None and users.stamp == bundle.manifest["stamp"]

    def _signature(self) -> list[Stamp | None]:
        return [_stamp(path) for path in (self._path / CURRENT, self._folder / MANIFEST, users_path(self._folder))]

    def _files(self) -> list[Stamp]:
        paths = [users_path(self._folder)]
        with suppress(OSError):
            paths += sorted(self._folder.iterdir())
        return list(filter(None, map(_stamp, paths)))


def _stamp(path: Path) -> Stamp | None:
    try:
        status = path.stat()
    except OSError:
        return None
    # `cp -p` sets the modification time back, and on Windows the other is the time of creation.
    return Stamp(status.st_ino, status.st_size, status.st_mtime if sys.platform == "win32" else status.st_ctime)
