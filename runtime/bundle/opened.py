"""An opened bundle."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from runtime.bundle.catalogue import Catalogue
from runtime.bundle.manifest import damaged, listed_file, read_manifest, require_checksum
from runtime.bundle.plan import Thresholds
from runtime.bundle.private import private_copy
from runtime.context import ContextReader
from runtime.errors import InputError
from runtime.graphs import Graph
from runtime.personal.events import Scale

READ_WHOLE_BYTES = 2 * 2**20


class Bundle:
    """All that it needs is copied and checked here, so it goes on working whatever then happens to its folder.

    Nothing in it refers back to it, so its memory and its copies are released as soon as it is dropped.
    """

    def __init__(self, folder: Path, earlier_names: Iterable[str] = ()) -> None:
        """`earlier_names` are readings that a bundle before this one took. They are ignored, not refused."""
        self.folder = folder
        self.manifest = manifest = read_manifest(folder)
        try:
            self.files = {role: listed_file(folder, entry) for role, entry in manifest["files"].items()}
            self.context = ContextReader(manifest["context"], earlier_names)
            with self._mappable("catalogue") as catalogue:
                self.catalogue = Catalogue(catalogue, manifest["catalogue"])
            with self._mappable("tables") as tables:
                self.graphs = {
                    role: Graph(self.files[role], self._read(role), self.files["tables"].name, tables)
                    for role in manifest["graphs"]
                }
                for role in self.graphs if isinstance(tables, Path) else ["fold"]:  # the copy is about to lose its name
                    self.graphs[role].open()
            for role in self.files.keys() - {"catalogue", "tables", *self.graphs}:
                require_checksum(folder, manifest["files"][role], self.files[role])
        except InputError as error:
            raise damaged(folder, str(error).rstrip(".")) from None
        except (LookupError, TypeError, ValueError, AttributeError, ZeroDivisionError) as error:
            raise damaged(folder, f"its manifest does not describe its files ({error!r})") from None
        self.items = self.catalogue.ids
        self.unknown: int = manifest["items"]  # the row that stands for any item that the catalogue lacks
        self.window: int = manifest["state_events"]
        self.scale = Scale.of(manifest["scale"])
        self.plan = Thresholds.of(manifest["plan"], manifest["items"])
        self.longest_pause_s: float = manifest["longest_pause_s"]
        self.is_timed = self.longest_pause_s > 0
        self.ranks_strangers = "state.listed" in self.graphs["fold"].outputs
        self.learns_weights = "state.user_row" in self.graphs["fold"].outputs
        self.mean_user_row = np.array([manifest["mean_user_row"]], np.float32)

    def _read(self, role: str) -> bytes:
        require_checksum(self.folder, self.manifest["files"][role], content := self.files[role].read_bytes())
        return content

    @contextmanager
    def _mappable(self, role: str) -> Iterator[Path | bytes]:
        """A checked private copy of the file. Its bytes, if it is small or nothing can be written on this device."""
        if self.manifest["files"][role]["bytes"] <= READ_WHOLE_BYTES:
            yield self._read(role)
            return
        with private_copy(self.files[role]) as copy:
            if copy:
                require_checksum(self.folder, self.manifest["files"][role], copy)
            yield copy or self._read(role)
