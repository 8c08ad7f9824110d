"""Reading answers from a recommender, and altering bundles."""

import os
import shutil

from runtime.bundle.manifest import MANIFEST, encode_manifest, read_manifest


def ids(result):
    return [entry.item for entry in result]


def score_of(rec, user, item, sensed):
    (entry,) = rec.recommend(user, sensed, only=[item], exact=True)
    return entry.score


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


def contents(folder):
    return {os.fspath(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
