"""A running recommender is safe from whatever is copied over its bundle, and leaves no copy of its own behind."""

import gc
import os
import shutil
import sys
import threading
import time

import pytest

import runtime
from runtime.bundle import private
from runtime.bundle.manifest import MANIFEST
from runtime.bundle.opened import READ_WHOLE_BYTES
from runtime.bundle.paths import users_path
from runtime.serving import deployment
from tests.bundles import copy_of, enlarge, file_of, held_open
from tests.programs import run_python
from tests.synthetic import KNOWN, NEW, SUNNY

LARGE = deployment.OPENED_IN_A_REQUEST_BYTES + 1
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@pytest.fixture(autouse=True)
def scratch(monkeypatch, tmp_path):
    monkeypatch.setattr(deployment, "LOOK_EVERY_S", 0)
    monkeypatch.setattr(private, "scratch_folders", lambda: [tmp_path / "absent", tmp_path / "scratch"])
    (tmp_path / "scratch").mkdir()
    return tmp_path / "scratch"


@pytest.fixture
def bundle(planted_bundle, tmp_path):
    return copy_of(planted_bundle(recipe="paper"), tmp_path / "app")


@pytest.fixture
def newer(planted_bundle, tmp_path):
    return copy_of(planted_bundle("caw-neumf", "paper"), tmp_path / "newer")


def copy_in_steps(pairs):
    """As cp does. It pauses with each file emptied, half written and whole."""
    for source, target in pairs:
        content = source.read_bytes()
        with target.open("wb", buffering=0) as file:
            for part in (b"", content[: len(content) // 2], content[len(content) // 2 :]):
                file.write(part)
                yield


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("order", [list, reversed], ids=["users file last", "users file first"])
@pytest.mark.parametrize("same", [False, True], ids=["another bundle", "the same bundle"])
def test_every_answer_during_a_copy_is_the_old_bundles_or_the_new_ones(
    bundle, newer, planted_bundle, load, monkeypatch, same, order
):
    monkeypatch.setattr(deployment, "RETRY_EVERY_S", 600)
    monkeypatch.setattr("runtime.serving.people.CACHE_BYTES", 0)  # every request reads the users file
    source = planted_bundle(recipe="paper") if same else newer
    rec = load(bundle)
    old, new = rec.recommend(KNOWN, SUNNY), load(source).recommend(KNOWN, SUNNY)
    pairs = [*((path, bundle / path.name) for path in source.iterdir()), (users_path(source), users_path(bundle))]
    answers = [rec.recommend(KNOWN, SUNNY) for _ in copy_in_steps(order(pairs))]
    assert answers == [old] * (len(answers) - 1) + [new]
    assert rec.update_error is None


def test_a_bundle_copied_without_its_users_file_is_taken_up_after_a_wait(bundle, newer, load, monkeypatch):
    monkeypatch.setattr(deployment, "RETRY_EVERY_S", 0.2)
    rec, wanted = load(bundle), load(newer).recommend(NEW, SUNNY)
    shutil.copytree(newer, bundle, dirs_exist_ok=True)
    eventually(lambda: rec.recommend(NEW, SUNNY) == wanted)


def test_requests_go_on_while_a_large_bundle_is_checked(bundle, newer, load, monkeypatch):
    enlarge(newer, LARGE)
    rec, wanted = load(bundle), load(newer).recommend(KNOWN, SUNNY)
    old, may_finish, opened = rec.recommend(KNOWN, SUNNY), threading.Event(), deployment.Bundle
    monkeypatch.setattr(deployment, "Bundle", lambda *given: may_finish.wait(60) and opened(*given))
    shutil.copytree(newer, bundle, dirs_exist_ok=True)
    shutil.copy(users_path(newer), users_path(bundle))
    assert [rec.recommend(KNOWN, SUNNY) for _ in range(3)] == [old] * 3
    may_finish.set()
    eventually(lambda: rec.recommend(KNOWN, SUNNY) == wanted)
    eventually(lambda: "cars-edge update" not in [thread.name for thread in threading.enumerate()])


def test_large_damaged_tables_are_refused_and_not_read_over_and_over(bundle, newer, load, monkeypatch):
    enlarge(newer, LARGE)
    rec, tries, opened = load(bundle), [], deployment.Bundle
    old = rec.recommend(KNOWN, SUNNY)
    monkeypatch.setattr(deployment, "RETRY_EVERY_S", 600)
    monkeypatch.setattr(deployment, "Bundle", lambda *given: tries.append(given) or opened(*given))
    shutil.copytree(newer, bundle, dirs_exist_ok=True)
    file_of(bundle, "tables").write_bytes(bytes(LARGE))
    eventually(lambda: rec.recommend(KNOWN, SUNNY) == old and rec.update_error)
    assert "does not match its checksum" in str(rec.update_error)
    assert all(rec.recommend(KNOWN, SUNNY) == old for _ in range(200))
    assert len(tries) == 1


def test_a_device_with_nowhere_to_write_serves_from_memory(bundle, load, scratch):
    wanted = load(bundle).recommend(KNOWN, SUNNY)
    scratch.rmdir()
    rec = load(bundle)
    for path in bundle.iterdir():
        path.write_bytes(b"")
    assert rec.recommend(KNOWN, SUNNY) == wanted


@on_linux
def test_the_tables_are_mapped_from_a_copy_and_close_releases_every_file(bundle, scratch, tmp_path):
    enlarge(bundle, READ_WHOLE_BYTES + 1)
    gc.disable()
    try:
        rec = runtime.load(bundle)
        rec.feedback(NEW, "beach", SUNNY)
        results = [rec.recommend(user, SUNNY, tags=tags) for user in (KNOWN, NEW, "nobody") for tags in (None, ["x"])]
        copies = held_open(scratch)
        assert any(file_of(bundle, "tables").name in name for name in copies)
        assert held_open(bundle) == set()
        assert list(scratch.iterdir()) == []

        eventually(lambda: (bundle / MANIFEST).touch() or (rec.bundle and not held_open(scratch) & copies))
        rec.close()
        assert held_open(tmp_path) == set()
        assert results[0][0].item and results[0][0].tags is not None
    finally:
        gc.enable()


def test_the_copy_of_a_process_killed_while_loading_is_cleared_up_later(bundle, load, scratch):
    enlarge(bundle, READ_WHOLE_BYTES + 1)
    killed = """
import os, sys, runtime, runtime.bundle.opened as opened
os.environ["TMPDIR"] = sys.argv[2]
opened.Graph = lambda *_: os._exit(9)
runtime.load(sys.argv[1])
"""
    run_python(killed, bundle, scratch, status=9)
    (left,) = scratch.iterdir()
    load(bundle)
    assert left.exists()  # it might be another process's, which is still loading
    os.utime(left, (0, 0))
    load(bundle)
    assert list(scratch.iterdir()) == []
