"""The client refuses a damaged bundle with one message that names the cause."""

import json
import shutil
from zlib import crc32

import pytest

from runtime.bundle.manifest import MANIFEST
from tests.bundles import file_of, rewrite_manifest


@pytest.fixture
def bundle(bundle_of, tmp_path):
    return shutil.copytree(bundle_of("sample"), tmp_path / "bundle")


def replace_with_valid_checksum(bundle, role, content):
    file_of(bundle, role).write_bytes(content)
    rewrite_manifest(bundle, lambda manifest: manifest["files"][role].update(bytes=len(content), crc32=crc32(content)))


def assert_refused(answer, cause):
    assert answer["error"] == "StorageError"
    assert cause in answer["message"]


@pytest.mark.parametrize("role", ["tables", "catalogue", "fold"])
@pytest.mark.parametrize("harm", ["flipped", "cut", "missing"])
def test_a_harmed_file(in_node, bundle, role, harm):
    path = file_of(bundle, role)
    content = path.read_bytes()
    path.write_bytes(content[:-1] + (bytes([content[-1] ^ 1]) if harm == "flipped" else b""))
    if harm == "missing":
        path.unlink()
    assert_refused(in_node(bundle, []), path.name)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b'"items": 120', b'"items": 121', "manifest is damaged"),
        (b'"items": ', b'"items" ', "manifest is damaged"),
        (b'"version": 2', b'"version": 99', "Upgrade"),
        (b"cars-edge bundle", b"something else", "not a cars-edge bundle"),
    ],
)
def test_an_altered_manifest(in_node, bundle, old, new, cause):
    (bundle / MANIFEST).write_bytes((bundle / MANIFEST).read_bytes().replace(old, new))
    assert_refused(in_node(bundle, []), cause)


def test_windows_line_ends_are_no_damage(in_node, bundle):
    (bundle / MANIFEST).write_bytes((bundle / MANIFEST).read_bytes().replace(b"\n", b"\r\n"))
    (result,) = in_node(bundle, [["recommend", "me"]])
    assert len(result["items"]) == 10


def test_the_manifest_cannot_name_a_file_outside_the_bundle(in_node, bundle):
    outside = f"../{file_of(bundle, 'tables').name}"
    rewrite_manifest(bundle, lambda manifest: manifest["files"]["tables"].update(name=outside))
    assert_refused(in_node(bundle, []), "manifest is damaged")


def test_a_graph_cannot_name_a_file_outside_the_bundle(in_node, bundle):
    graph, tables = file_of(bundle, "exact"), file_of(bundle, "tables").name.encode()
    replace_with_valid_checksum(bundle, "exact", graph.read_bytes().replace(tables, b"../" + tables[3:], 1))
    assert_refused(in_node(bundle, []), f"{graph.name} is damaged")


@pytest.mark.parametrize(
    ("kind", "field"), [("context", "conditions"), ("rankings", "scores"), ("rankings", "ratings")]
)
def test_verify_finds_a_wrong_answer(in_node, bundle, kind, field):
    vectors = json.loads(file_of(bundle, "reference").read_bytes())
    vectors[kind][2][field][0] += 1
    replace_with_valid_checksum(bundle, "reference", json.dumps(vectors).encode())
    assert_refused(in_node(bundle, [["verify"]])[0], f"case 2 of its {kind} vectors")
