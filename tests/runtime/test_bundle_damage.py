"""A damaged, mismatched or newer bundle gets a clear error: never a crash or a wrong list."""

import json
import shutil

import onnx
import pytest

from runtime import StorageError
from runtime.bundle.manifest import MANIFEST, VERSION, read_manifest
from runtime.bundle.paths import CURRENT, users_path
from runtime.diagnostics.verify import verify
from tests.bundles import copy_of, enlarge, file_of, rewrite_file, rewrite_manifest
from tests.synthetic import KNOWN, NEW, SUNNY


@pytest.fixture
def bundle(planted_bundle, tmp_path):
    return copy_of(planted_bundle(), tmp_path / "app")


def flipped(content, at):
    return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda content: b"", "has 0 bytes where"),
        (lambda content: content[:-1], "bytes where it should have"),
        (lambda content: content + b"\0", "bytes where it should have"),
        (lambda content: flipped(content, len(content) // 2), "does not match its checksum"),
    ],
    ids=["emptied", "truncated", "extended", "altered"],
)
def test_damage_to_any_file_is_named(bundle, load, change, cause):
    for role in read_manifest(bundle)["files"]:
        path = file_of(bundle, role)
        content = path.read_bytes()
        path.write_bytes(change(content))
        with pytest.raises(StorageError, match=f"{path.name} .*{cause}"):
            load(bundle)
        path.unlink()
        with pytest.raises(StorageError, match=f"{path.name} is missing"):
            load(bundle)
        path.write_bytes(content)


def test_an_altered_or_truncated_manifest_is_refused(bundle, load):
    content = (bundle / MANIFEST).read_bytes()
    for at in range(0, len(content) - 1, 13):
        for changed in (flipped(content, at), content[:at]):
            (bundle / MANIFEST).write_bytes(changed)
            with pytest.raises(StorageError):
                load(bundle)


@pytest.mark.parametrize("content", [b"[]", b"{}", b"\xff\xfe", b"[" * 100_000])
def test_another_programs_manifest_is_refused(bundle, load, content):
    (bundle / MANIFEST).write_bytes(content)
    with pytest.raises(StorageError, match=r"not a cars-edge bundle|not valid JSON"):
        load(bundle)


def test_a_manifest_with_windows_line_ends_is_not_damaged(bundle, load):
    before = load(bundle).recommend(KNOWN, SUNNY)
    (bundle / MANIFEST).write_bytes((bundle / MANIFEST).read_bytes().replace(b"\n", b"\r\n"))
    assert load(bundle).recommend(KNOWN, SUNNY) == before


def test_a_newer_format_asks_for_an_upgrade(bundle, load):
    rewrite_manifest(bundle, lambda manifest: manifest.update(version=VERSION + 1))
    with pytest.raises(StorageError, match=f"format version {VERSION + 1}.*Upgrade"):
        load(bundle)


@pytest.mark.parametrize("value", ["absent", None, "text", [], {}, -1], ids=repr)
def test_a_manifest_with_a_wrong_entry_is_refused_or_makes_no_difference(bundle, load, value):
    def answers():
        rec = load(bundle)
        return [(rec.recommend(user, SUNNY), rec.predict(user, "beach")) for user in (KNOWN, NEW)]

    wanted, content = answers(), (bundle / MANIFEST).read_bytes()
    for key in read_manifest(bundle).keys() - ({"scale"} if value is None else set()):  # a usage log's has none
        rewrite_manifest(
            bundle, lambda edited, key=key: edited.pop(key) if value == "absent" else edited.update({key: value})
        )
        try:
            assert answers() == wanted, key
        except StorageError as error:
            assert str(bundle) in str(error)
        (bundle / MANIFEST).write_bytes(content)


@pytest.mark.parametrize(
    ("entry", "change"),
    [
        ("plan", lambda manifest: manifest["plan"].update(shortlist="16")),
        ("plan", lambda manifest: manifest["plan"].update(probes=2)),
        ("graphs", lambda manifest: manifest["graphs"].pop("rate")),
        ("mean_user_row", lambda manifest: manifest.update(mean_user_row=["text"])),
        ("scale", lambda manifest: manifest["scale"].update(low="1")),
        ("catalogue", lambda manifest: manifest["catalogue"]["id_text"].update(offset=2**64)),
        ("items", lambda manifest: manifest.update(items=manifest["items"] - 1)),
        ("catalogue", lambda manifest: manifest["catalogue"].update(id_hashes=manifest["catalogue"]["id_starts"])),
        ("catalogue", lambda manifest: manifest["catalogue"]["id_starts"].update(type="float32")),
    ],
)
def test_an_entry_that_would_fail_only_in_a_request_is_refused_at_load(bundle, load, entry, change):
    rewrite_manifest(bundle, change)
    with pytest.raises(StorageError, match=f"no valid '{entry}'"):
        load(bundle)


def test_another_bundles_file_is_refused(bundle, planted_bundle, load):
    shutil.copy(file_of(planted_bundle(recipe="paper"), "exact"), file_of(bundle, "exact"))
    with pytest.raises(StorageError, match=r"exact-\w+\.onnx"):
        load(bundle)


@pytest.mark.parametrize("role", ["fold", "exact"])
def test_a_graph_that_is_not_one_is_refused_and_replaces_no_running_bundle(bundle, load, monkeypatch, role):
    monkeypatch.setattr("runtime.serving.deployment.LOOK_EVERY_S", 0)
    running = load(bundle)
    before = running.recommend(KNOWN, SUNNY, exact=True)
    rewrite_file(bundle, role, b"not a graph")
    with pytest.raises(StorageError, match="onnxruntime cannot load"):
        load(bundle).recommend(KNOWN, SUNNY, exact=True)
    assert running.recommend(KNOWN, SUNNY, exact=True) == before and "cannot load" in str(running.update_error)


def test_under_another_checkpoints_users_file_events_count_and_rows_do_not(planted_bundle, load, tmp_path):
    bundle = copy_of(planted_bundle(recipe="paper"), tmp_path / "app")
    shutil.copy(users_path(planted_bundle("caw-neumf", "paper")), users_path(bundle))
    rec = load(bundle)
    assert rec.recommend(KNOWN, SUNNY) == rec.recommend(NEW, SUNNY)
    assert rec.recommend(KNOWN, SUNNY, only=["beach"], new_only=True) == []


def test_a_truncated_users_file_is_refused(bundle, load):
    users_path(bundle).write_bytes(users_path(bundle).read_bytes()[:5_000])
    with pytest.raises(StorageError, match=r"aenn-int8\.users"):
        load(bundle)


def test_damage_is_found_at_the_far_end_of_large_tables(bundle, load):
    enlarge(bundle, 9 * 2**20)
    load(bundle)
    tables = file_of(bundle, "tables")
    tables.write_bytes(flipped(tables.read_bytes(), 9 * 2**20 - 1))
    with pytest.raises(StorageError, match=f"{tables.name} does not match its checksum"):
        load(bundle)


def test_verify_notices_another_answer_than_the_exporters(bundle):
    vectors = json.loads(file_of(bundle, "reference").read_bytes())
    vectors["rankings"][2]["scores"][0] += 0.1
    rewrite_file(bundle, "reference", json.dumps(vectors).encode())
    with pytest.raises(StorageError, match="another answer than the exporter's on case 2 of its rankings"):
        verify(bundle)


@pytest.fixture
def outside(bundle):
    """A sound copy of the tables, so that only its place can be the reason for a refusal."""
    return shutil.copy(file_of(bundle, "tables"), bundle.parent / file_of(bundle, "tables").name)


@pytest.mark.parametrize("absolute", [False, True])
def test_a_manifest_cannot_name_a_file_outside_the_folder(bundle, outside, load, absolute):
    name = str(outside) if absolute else f"../{outside.name}"
    rewrite_manifest(bundle, lambda manifest: manifest["files"]["tables"].update(name=name))
    with pytest.raises(StorageError, match="not a file of a bundle"):
        load(bundle)


def test_nor_can_a_link(bundle, outside, load):
    (bundle / outside.name).unlink()
    (bundle / outside.name).symlink_to(outside)
    with pytest.raises(StorageError, match="not an ordinary file"):
        load(bundle)


def test_nor_can_a_graph(bundle, outside, load):
    graph = onnx.load(file_of(bundle, "exact"), load_external_data=False)
    entries = [entry for tensor in graph.graph.initializer for entry in tensor.external_data]
    next(entry for entry in entries if entry.key == "location").value = f"../{outside.name}"
    rewrite_file(bundle, "exact", graph.SerializeToString())
    with pytest.raises(StorageError, match="refers to a file other than the bundle's tables"):
        load(bundle)


def test_nor_can_the_name_of_the_current_bundle(bundle, load, tmp_path):
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / CURRENT).write_text(f"../app/{bundle.name}\n")
    with pytest.raises(StorageError, match="name of a bundle beside it"):
        load(tmp_path / "other")
