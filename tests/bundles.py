"""Reading answers from a recommender, and altering bundles."""

import os
import shutil
from hashlib import sha256
from pathlib import Path
from zlib import crc32

from runtime.bundle.manifest import MANIFEST, encode_manifest, read_manifest

VERSION_1 = Path(__file__).parent / "fixtures" / "v1"


def ids(result):
    return [entry.item for entry in result]


def score_of(rec, user, item, sensed):
    (entry,) = rec.recommend(user, sensed, only=[item], exact=True)
    return entry.score


def all_scores(rec, user):
    return {entry.item: entry.score for entry in rec.recommend(user, {"weather": "sunny"}, k=1_000)}


def copy_of(bundle, folder):
    """A writable copy of a shared bundle's whole application folder. Returns the bundle in it."""
    return shutil.copytree(bundle.parent, folder) / bundle.name


def replace_file(path, content):
    """By renaming, since a recommender may have the old file mapped."""
    draft = path.with_name("draft")
    draft.write_bytes(content)
    draft.replace(path)


def rewrite_manifest(bundle, change):
    """`change` edits the manifest in place. Its checksum is made to match again."""
    manifest = read_manifest(bundle)
    change(manifest)
    replace_file(bundle / MANIFEST, encode_manifest(manifest))


def file_of(bundle, role):
    return bundle / read_manifest(bundle)["files"][role]["name"]


def rewrite_file(bundle, role, content):
    """With checksums to match, as a faulty tool might leave it."""
    file_of(bundle, role).write_bytes(content)
    figures = {"bytes": len(content), "crc32": crc32(content), "sha256": sha256(content).hexdigest()}
    rewrite_manifest(bundle, lambda manifest: manifest["files"][role].update(figures))


def enlarge(bundle, size):
    """Pad the tables, which changes no answer."""
    rewrite_file(bundle, "tables", file_of(bundle, "tables").read_bytes().ljust(size, b"\1"))


def held_open(inside=""):
    """The files that this process has mapped or open, on Linux."""
    mapped = [line.split(None, 5)[-1] for line in Path("/proc/self/maps").read_text().splitlines()]
    opened = [os.path.realpath(entry) for entry in Path("/proc/self/fd").iterdir()]
    return {name for name in (*mapped, *opened) if name.startswith(os.fspath(inside))}


def contents(folder):
    return {os.fspath(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def stored_bundle(folder, name="aenn-default"):
    """A writable copy of a version-1 application of the planted log, which takes no training. Returns its bundle."""
    return next(shutil.copytree(VERSION_1 / name, folder).glob("*-int8"))
