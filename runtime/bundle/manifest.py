"""A bundle's manifest, and the checks on the files that it lists."""

import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any
from zlib import crc32

from runtime.bundle.plan import Thresholds
from runtime.errors import StorageError
from runtime.limits import MAX_MANIFEST_BYTES
from runtime.personal.events import Scale

FORMAT = "cars-edge bundle"
VERSION = 2
MANIFEST = "manifest.json"
OWN_FILE = re.compile(r"[a-z]+-[0-9a-f]{12}\.(onnx|bin|json)")
LOG_PROBABILITIES = "log probabilities"  # the calibration of a model whose scores need none
READ_BYTES = 2**18

Manifest = dict[str, Any]

# The catalogue's arrays, with their types. It has the first group, and all or none of each other one.
_ARRAYS = (
    {"id_text": "uint8", "id_starts": "uint32"},
    {"id_hashes": "uint32", "id_hash_rows": "uint32"},
    {"title_text": "uint8", "title_starts": "uint32"},
    {"tag_text": "uint8", "tag_starts": "uint32", "tag_rows": "uint32", "tag_row_starts": "uint32"},
    {"spelling_text": "uint8", "spelling_starts": "uint32", "row_spellings": "uint32", "row_spelling_starts": "uint32"},
    {"positions": "float64"},
)


def _is_count(value: Any) -> bool:
    return type(value) is int and 0 < value < 2**31


def _is_plan(plan: Any) -> bool:
    if type(plan) is not dict or "kind" not in plan or ("probes" in plan) != ("block" in plan):
        return False
    sizes = all(_is_count(plan[size]) for size in ("probes", "block") if size in plan)
    return sizes and all(_is_count(plan[name]) or plan[name] == 0 for name in Thresholds._fields if name in plan)


def _are_numbers(values: Iterable[Any]) -> bool:
    return all(type(value) in (int, float) and abs(value) < 1e38 for value in values)


def _is_scale(value: Any) -> bool:
    return value is None or (type(value) is dict and _are_numbers(map(value.get, Scale._fields)))


def _is_calibration(value: Any) -> bool:
    fitted = type(value) is dict and _are_numbers(map(value.get, ("intercept", "slope")))
    return fitted or value in (None, LOG_PROBABILITIES)


def _is_array(name: str, array: Any) -> bool:
    least = {"offset": 0, "count": 1 if name.endswith("_starts") else 0}
    return type(array) is dict and all(
        type(array.get(key)) is int and least[key] <= array[key] < 2**53 for key in least
    )


def _is_catalogue(layout: Any) -> bool:
    if type(layout) is not dict or not all(map(_is_array, layout, layout.values())):
        return False
    types = {name: array.get("type") for name, array in layout.items()}
    present = (group for group in _ARRAYS if group is _ARRAYS[0] or group.keys() & types.keys())
    return types == {name: kind for group in present for name, kind in group.items()}


# What requests read. A fault here must show at load, while an earlier bundle can still serve.
ENTRIES: dict[str, Callable[[Any], bool]] = {
    "stamp": lambda value: type(value) is str,
    "memory": lambda value: type(value) is bool,
    "mean_user_row": lambda value: type(value) is list and _are_numbers(value),
    "longest_pause_s": lambda value: _are_numbers([value]) and value >= 0,
    "calibration": _is_calibration,
    "plan": _is_plan,
    "catalogue": _is_catalogue,
    "scale": _is_scale,
    "items": lambda value: _is_count(value) or (type(value) is int and value == 0),
    "state_events": _is_count,
    **dict.fromkeys(("files", "graphs"), lambda value: type(value) is dict and "exact" in value),
}


def damaged(folder: Path, cause: str) -> StorageError:
    return StorageError(f"The bundle {folder} is damaged: {cause}. Copy it again, or run cars-export.")


def first_scale(manifest: Manifest) -> Scale:
    """The scale of version 1's stored ratings, which name none. Each export hands it on to the next."""
    return Scale.of(manifest.get("first_scale", manifest["scale"]))


def encode_manifest(manifest: Manifest) -> bytes:
    """JSON with a line per key. The first line holds a checksum of the others."""
    lines = (f"{json.dumps(key)}: {json.dumps(value, separators=(',', ':'))}" for key, value in manifest.items())
    body = (",\n".join(lines) + "}\n").encode()
    return b'{"crc32": %d,\n%b' % (crc32(body), body)


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        raise StorageError(f"There is no bundle at {folder}: it has no {MANIFEST}. cars-export writes one.")
    if path.stat().st_size > MAX_MANIFEST_BYTES:
        raise damaged(folder, f"its manifest is over the limit of {MAX_MANIFEST_BYTES:,} bytes")
    content = path.read_bytes().replace(b"\r\n", b"\n")  # git may change the line ends of a bundle kept in an app
    try:
        manifest = json.loads(content)
    except (ValueError, RecursionError):
        raise damaged(folder, "its manifest is not valid JSON") from None
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise StorageError(f"{folder} is not a cars-edge bundle.")
    if manifest.get("version") not in range(1, VERSION + 1):
        raise StorageError(
            f"The bundle {folder} has format version {manifest.get('version')!r}, and this release reads up "
            f"to {VERSION}. Upgrade cars-edge."
        )
    if manifest.pop("crc32", None) != crc32(content.partition(b"\n")[2]):
        raise damaged(folder, "its manifest has been altered")
    manifest.setdefault("longest_pause_s", 0)  # version 1 had neither
    manifest.setdefault("calibration", None)
    for key, is_valid in ENTRIES.items():
        if key not in manifest or not is_valid(manifest[key]):
            raise damaged(folder, f"its manifest has no valid {key!r}")
    if not _is_scale(manifest.get("first_scale")):
        raise damaged(folder, "its manifest has no valid 'first_scale'")
    retired = manifest.setdefault("retired", [])
    if type(retired) is not list or not all(type(row) is int and 0 <= row < manifest["items"] for row in retired):
        raise damaged(folder, "its manifest has no valid 'retired'")
    graphs = manifest["graphs"]
    if (
        "fold" not in graphs
        or (manifest["scale"] and "rate" not in graphs)
        or ("scan" in graphs) != ("filter" in graphs)
    ):
        raise damaged(folder, "its manifest has no valid 'graphs'")
    if manifest["catalogue"]["id_starts"]["count"] != manifest["items"] + 1:
        raise damaged(folder, "its manifest has no valid 'items'")
    return manifest


def listed_file(folder: Path, entry: dict[str, Any]) -> Path:
    """The file of a manifest's entry, after the checks that need not read it."""
    name: str = entry["name"]
    if not OWN_FILE.fullmatch(name):
        raise damaged(folder, f"its manifest names {name!r}, which is not a file of a bundle")
    path = folder / name
    if path.is_symlink() or not path.is_file():
        raise damaged(folder, f"{name} is missing or is not an ordinary file")
    if (size := path.stat().st_size) != entry["bytes"]:
        raise damaged(folder, f"{name} has {size:,} bytes where it should have {entry['bytes']:,}")
    return path


def require_checksum(folder: Path, entry: dict[str, Any], content: bytes | Path) -> None:
    """`content` is what will be used of the entry's file: its bytes, the file itself or a copy."""
    checksum = 0
    if isinstance(content, bytes):
        checksum = crc32(content)
    else:
        with content.open("rb") as file:
            while part := file.read(READ_BYTES):
                checksum = crc32(part, checksum)
    if checksum != entry["crc32"]:
        raise damaged(folder, f"{entry['name']} does not match its checksum")


def checked_file(folder: Path, entry: dict[str, Any]) -> Path:
    require_checksum(folder, entry, path := listed_file(folder, entry))
    return path
