"""What version 1 stored opens whole, after a kill and on read-only media too."""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

import runtime
from runtime.context import Place
from runtime.personal.journal import rolled_back
from runtime.personal.profiles import Profiles
from tests.bundles import VERSION_1, ids, stored_bundle
from tests.programs import cars_profiles, run_python
from tests.storage import STARS, tell
from tests.synthetic import KNOWN, SUNNY

ANAS = [("place-1", 5.0), ("beach", 5.0), ("beach", 1.0), ("café", None)]  # the clock went back before the dislike
KILLED_WRITE = """
import os, sys
from runtime.personal.profile_records import UserRecords
from runtime.personal.profiles import Profiles
from tests.storage import STARS, numbered_events
with Profiles(sys.argv[1], STARS).file.writing() as db:
    db.execute("PRAGMA cache_size = 1")
    for user in ("ana", "bo", "new"):
        records = UserRecords(db, user)
        records.add(numbered_events(300))
        records.save()
    os._exit(0)
"""
KILLED_MIGRATION = """
import os, sys
from runtime.personal.profile_records import UserRecords
from runtime.personal.profiles import Profiles
from tests.storage import STARS, numbered_events
def spill_and_die(records):
    records._db.execute("PRAGMA cache_size = 1")
    records.add(numbered_events(300))
    os._exit(0)
UserRecords.save = spill_and_die
Profiles(sys.argv[1], STARS).users()
"""
AS_A_READER = """
import hashlib, os, sys, runtime
rec = runtime.load(sys.argv[1])
if os.getuid() == 0:  # permissions do not bind root
    os.setuid(65534)
for _ in range(2):
    print([(event["item"], event["rating"]) for event in rec.history("ana")], len(rec.recommend("ana")))
    try:
        rec.feedback("ana", "beach")
    except runtime.StorageError:
        print("refused")
"""


def old_application(folder):
    bundle = stored_bundle(folder)
    shutil.copy(VERSION_1 / "lived-in-profiles.sqlite", folder / "profiles.sqlite")
    return bundle


def version_of(path):
    with closing(sqlite3.connect(path)) as db:
        return db.execute("PRAGMA user_version").fetchone()[0]


def assert_whole(bundle):
    with runtime.load(bundle) as rec:
        assert [(event["item"], event["rating"]) for event in rec.history("ana")] == ANAS
        assert "beach" not in ids(rec.recommend("ana", SUNNY))
        assert [len(rec.history(user)) for user in ("person-1", "person-2", KNOWN)] == [1, 0, 30]
    with closing(Profiles(bundle.with_name("profiles.sqlite"))) as profiles:
        assert profiles.read("ana").places == (Place("home", 48.137154, 11.576124, 150),)
        assert profiles.read("bo").places == (Place("work", 41.4, 2.15, 50),)
        assert (profiles.read("ana").events[0].scale, profiles.check()) == (STARS, (3, 5, 2))


def test_profiles_migrate_whole_when_first_read(tmp_path):
    assert_whole(old_application(tmp_path / "app"))
    assert version_of(tmp_path / "app" / "profiles.sqlite") == 2


def test_without_a_bundle_reading_changes_nothing_and_writing_guesses_no_scale(tmp_path):
    bundle = old_application(tmp_path / "app")
    path = bundle.with_name("profiles.sqlite")
    assert "3 users, 5 events, 2 forgotten" in cars_profiles("check", path)
    assert version_of(path) == 1
    cars_profiles("forget", path, "stranger")
    with runtime.load(bundle) as rec:
        assert rec.history("ana")[0]["scale"] == STARS._asdict()
        assert "beach" not in ids(rec.recommend("ana", SUNNY))


def test_an_old_export_gives_the_same_history_as_its_profiles(tmp_path):
    migrated, imported = old_application(tmp_path / "old"), stored_bundle(tmp_path / "new")
    assert "Added 0" in cars_profiles("import", migrated, VERSION_1 / "lived-in-feedback.csv")
    assert "Added 5" in cars_profiles("import", imported, VERSION_1 / "lived-in-feedback.csv")
    with runtime.load(migrated) as one, runtime.load(imported) as other:
        assert one.history("ana") == other.history("ana")


def test_an_extract_of_an_old_users_file_holds_the_same_history(tmp_path):
    bundle = old_application(tmp_path / "app")
    cars_profiles("extract", bundle, KNOWN, "--to", tmp_path / "device")
    with runtime.load(bundle) as rec, runtime.load(shutil.copytree(bundle, tmp_path / "device" / bundle.name)) as copy:
        assert copy.history(KNOWN) == rec.history(KNOWN)


def test_a_kill_during_the_migration_loses_nothing(tmp_path):
    bundle = old_application(tmp_path / "app")
    path = bundle.with_name("profiles.sqlite")
    before = path.read_bytes()
    run_python(KILLED_MIGRATION, path)
    assert path.read_bytes() != before and Path(f"{path}-journal").exists()
    assert_whole(bundle)


@pytest.mark.parametrize("file_mode", [0o444, 0o666], ids=["read-only files", "read-only folder"])
@pytest.mark.parametrize("killed", [None, KILLED_MIGRATION, KILLED_WRITE], ids=["version 1", "migration", "feedback"])
def test_read_only_media_serve_whatever_a_kill_left(killed, file_mode):
    with tempfile.TemporaryDirectory() as name:  # pytest's own folders are closed to other accounts
        Path(name).chmod(0o755)
        bundle = old_application(Path(name, "app"))
        if killed:
            run_python(killed, bundle.with_name("profiles.sqlite"))
        for path in bundle.parent.glob("profiles.sqlite*"):
            path.chmod(file_mode)
        bundle.parent.chmod(0o555)
        assert run_python(AS_A_READER, bundle).splitlines() == [f"{ANAS} 10", "refused"] * 2
        bundle.parent.chmod(0o755)
        for path in bundle.parent.glob("profiles.sqlite*"):
            path.chmod(0o600)
        assert_whole(bundle)


def test_a_journal_is_rolled_back_as_sqlite_does_it(tmp_path):
    path = tmp_path / "profiles.sqlite"
    with closing(Profiles(path)) as profiles:
        for number in range(60):
            tell(profiles, ("ana", "bo")[number % 2], f"{number:0500}")
    before = path.read_bytes()
    run_python(KILLED_WRITE, path)
    journal = Path(f"{path}-journal").read_bytes()
    assert journal.count(journal[:8]) > 1, "the journal should have several segments"
    assert path.read_bytes()[: len(before)] != before == rolled_back(path.read_bytes(), journal)
