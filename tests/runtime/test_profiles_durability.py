import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.durability import kill_during_feedback
from runtime.personal.profiles import Profiles
from tests.storage import items_of, run_python, start_python, tell

PREAMBLE = """
import os, resource, sys
from runtime.errors import StorageError
from runtime.personal.profiles import Profiles
from tests.storage import items_of, tell
profiles = Profiles(sys.argv[1])
"""


def test_kills_lose_no_acknowledged_event(sample_bundle):
    outcome = kill_during_feedback(sample_bundle, kills=5)
    assert outcome.acknowledged >= 5
    assert (outcome.lost, outcome.duplicated) == (0, 0)


def test_a_write_killed_halfway_is_undone(tmp_path):
    profiles = Profiles(tmp_path / "p")
    tell(profiles, "ana", "tea")
    size = profiles.path.stat().st_size
    code = """
from runtime.personal.profile_records import UserRecords
from tests.storage import numbered_events
with profiles.file.writing() as db:
    db.execute("PRAGMA cache_size = 1")
    UserRecords(db, "ana").add(numbered_events(2000))
    os._exit(0)
"""
    run_python(PREAMBLE + code, profiles.path)
    assert profiles.path.stat().st_size > size
    assert (items_of(profiles, "ana"), profiles.check()) == (["tea"], (1, 1, 0))


def test_a_full_disk_is_a_clear_error_and_loses_nothing(tmp_path):
    code = """
resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, resource.RLIM_INFINITY))
try:
    for stored in range(1000):
        tell(profiles, "ana", f"{stored:0500}")
except StorageError as error:
    print(stored, len(items_of(profiles, "ana")), error)
resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
tell(profiles, "ana", "after")
"""
    acknowledged, readable, message = run_python(PREAMBLE + code, tmp_path / "p").split(maxsplit=2)
    assert int(acknowledged) == int(readable) > 0
    assert "disk is full" in message
    assert Profiles(tmp_path / "p").check() == (1, int(acknowledged) + 1, 0)


def test_reading_needs_no_write_access():
    code = """
import hashlib
if os.getuid() == 0:  # permissions do not bind root
    os.setuid(65534)
profiles.version()
print(items_of(profiles, "ana"), profiles.read("bo").forgotten_order > 0)
try:
    tell(profiles, "ana", "cake")
except StorageError as error:
    print(error)
"""
    with tempfile.TemporaryDirectory() as folder:
        profiles = Profiles(Path(folder, "p"))
        tell(profiles, "ana", "tea")
        profiles.forget("bo")
        profiles.path.chmod(0o444)
        profiles.path.parent.chmod(0o555)
        answer, error = run_python(PREAMBLE + code, profiles.path).splitlines()
    assert answer == "['tea'] True"
    assert "readonly" in error


def test_processes_and_threads_write_at_once(tmp_path):
    code = "print(flush=True)\nfor n in range(25): tell(profiles, 'ana', f'{sys.argv[2]} {n}')"
    processes = [start_python(PREAMBLE + code, tmp_path / "p", name) for name in "ab"]
    processes[0].stdout.readline()
    shared = Profiles(tmp_path / "p")

    def write(name, profiles):
        for number in range(25):
            tell(profiles, "ana", f"{name} {number}")
            assert f"{name} {number}" in items_of(shared, "ana")

    with ThreadPoolExecutor() as pool:
        list(pool.map(write, "cde", [shared, shared, Profiles(shared.path)]))
    for process in processes:
        process.communicate()
    stored = [event.item for event in shared.read("ana").events]
    for name in "abcde":
        assert [item for item in stored if item[0] == name] == [f"{name} {number}" for number in range(25)]
