"""A bundle being written in a folder of its own, and its publication."""

import os
from hashlib import sha256
from pathlib import Path
from typing import Any
from zlib import crc32

from runtime.bundle.manifest import MANIFEST, OWN_FILE, encode_manifest, read_manifest
from runtime.files import replacing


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

    def write_manifest(self) -> None:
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
