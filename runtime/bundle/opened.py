"""An opened bundle."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from runtime.bundle.catalogue import Catalogue
from runtime.bundle.manifest import checked_file, damaged, read_manifest
from runtime.context import ContextReader
from runtime.errors import InputError
from runtime.graphs import Graph


class Bundle:
    """All that it needs is opened here, so it goes on working whatever then happens to its folder."""

    def __init__(self, folder: Path, retired: Iterable[str] = ()) -> None:
        self.folder = folder
        self.manifest = manifest = read_manifest(folder)
        try:
            self.files = {role: checked_file(folder, entry) for role, entry in manifest["files"].items()}
            self.context = ContextReader(manifest["context"], retired)
            self.catalogue = Catalogue(self.files["catalogue"], manifest["catalogue"])
            self.graphs = {role: Graph(self.files[role], self.files["tables"].name) for role in manifest["graphs"]}
        except InputError as error:
            raise damaged(folder, str(error).rstrip(".")) from None
        except (LookupError, TypeError, ValueError, AttributeError, ZeroDivisionError) as error:
            raise damaged(folder, f"its manifest does not describe its files ({error!r})") from None
        self.items = self.catalogue.ids

    def labels(self, conditions: Iterable[int]) -> dict[str, str]:
        """Dimension -> label, for those of the numbered conditions that are not missing."""
        return dict(self._labels[condition - 1] for condition in conditions if condition)

    @cached_property
    def _labels(self) -> list[tuple[str, str]]:
        return [(each["name"], label) for each in self.manifest["context"]["dimensions"] for label in each["labels"]]
