"""A bundle being written in a folder of its own, and its publication."""

import json
import os
from hashlib import sha256
from pathlib import Path
from typing import Any
from zlib import crc32

from exporter.catalogue_tables import catalogue_arrays
from exporter.tables import Tables
from runtime.bundle.manifest import MANIFEST, OWN_FILE, encode_manifest, read_manifest
from runtime.bundle.paths import CURRENT
from runtime.files import replacing
from trainer.data.catalogue import FactsByItem


class Draft:
    """Files are named after their content. Publishing adds the new ones and then swaps the manifest alone,
    so a kill at any moment leaves a whole bundle.
    """

    def __init__(self, folder: Path, manifest: dict[str, Any]) -> None:
        self.folder = folder
        self.manifest: dict[str, Any] = manifest | {"files": {}}
        self._is_personal = bool(manifest.get("personal"))

    def add(self, role: str, suffix: str, content: bytes | bytearray) -> str:
        digest = sha256(content).hexdigest()
        name = f"{role}-{digest[:12]}.{suffix}"
        with replacing(self.folder / name, personal=self._is_personal) as file:
            file.write_bytes(content)
        self.manifest["files"][role] = {"name": name, "bytes": len(content), "crc32": crc32(content), "sha256": digest}
        return name

    def add_catalogue(self, rows: list[str], catalogue: FactsByItem) -> None:
        """After this, the draft can be opened."""
        packed = Tables()
        self.manifest["catalogue"] = {
            name: {"type": array.dtype.name, "offset": packed.add(array), "count": array.size}
            for name, array in catalogue_arrays(rows, catalogue).items()
        }
        self.add("catalogue", "bin", packed.content)
        self._write_manifest()

    def complete(self, reference: dict[str, Any], rows: list[str], catalogue: FactsByItem) -> None:
        retired = {item for item, facts in catalogue.items() if facts.retired}
        self.manifest["retired"] = [row for row, item in enumerate(rows) if item in retired]
        self.add("reference", "json", json.dumps(reference, separators=(",", ":"), allow_nan=False).encode())
        self._write_manifest()

    def _write_manifest(self) -> None:
        with replacing(self.folder / MANIFEST, personal=self._is_personal) as file:
            file.write_bytes(encode_manifest(self.manifest))


def publish(folder: Path, bundle: Path) -> None:
    """Move the finished bundle in `folder` over `bundle`."""
    bundle.mkdir(exist_ok=True)
    names = [file["name"] for file in read_manifest(folder)["files"].values()]
    for name in (*names, MANIFEST):
        (folder / name).replace(bundle / name)
    for name in os.listdir(bundle):  # noqa: PTH208
        if OWN_FILE.fullmatch(name) and name not in names:
            (bundle / name).unlink()


def make_current(bundle: Path) -> None:
    with replacing(bundle.parent / CURRENT) as current:
        current.write_text(f"{bundle.name}\n")
