"""A damaged file gives a clear error or the right answer, and is never written to."""

import random
import sqlite3
from contextlib import closing

import pytest

from runtime.context import Place
from runtime.errors import StorageError
from runtime.personal.item_changes import ItemChange
from runtime.personal.profiles import Profile, Profiles
from runtime.personal.users_file import UsersFile
from tests.storage import items_of, numbered_events, tell, write_small_users_file

USERS = ("ana", "bo", "idle", "gone", "stranger")


def write_profiles(path):
    with closing(Profiles(path)) as profiles:
        profiles.merge({"ana": Profile(numbered_events(4)), "bo": Profile([], (Place("home", 1, 2, 3),))})
        profiles.forget("gone")
        profiles.change_item(ItemChange("closed", retired=True))
    return path


def read_profiles(path):
    with closing(Profiles(path)) as profiles:
        return (
            [(profiles.read(user), items_of(profiles, user)) for user in USERS],
            profiles.users(),
            profiles.item_changes(),
        )


def read_users(path):
    with closing(UsersFile(path)) as users:
        return repr([users.read(user, limit=9) for user in USERS]), users.stamp, users.names()


@pytest.fixture(params=["profiles", "users"])
def stored(request, tmp_path):
    if request.param == "profiles":
        return write_profiles(tmp_path / "file"), read_profiles
    return write_small_users_file(tmp_path / "file"), read_users


def execute(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


def assert_refused(path, read, message):
    before = path.read_bytes()
    with pytest.raises(StorageError, match=message) as caught:
        read(path)
    assert str(path) in str(caught.value)
    with pytest.raises(StorageError):
        tell(Profiles(path), "ana", "tea")
    assert path.read_bytes() == before


@pytest.mark.parametrize("kept_bytes", [1, 50, 4096, -4096, -1])
def test_a_truncated_file(stored, kept_bytes):
    path, read = stored
    path.write_bytes(path.read_bytes()[:kept_bytes])
    assert_refused(path, read, "damaged|not a cars-edge")


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("PRAGMA user_version = 3", "version 3.*Upgrade"),
        ("PRAGMA application_id = 0", "not a cars-edge"),
        ("CREATE TABLE more (a)", "tables are not"),
    ],
)
def test_a_newer_or_foreign_database(stored, script, message):
    path, read = stored
    execute(path, script)
    assert_refused(path, read, message)


def test_a_file_of_another_kind(stored):
    path, read = stored
    path.write_text("user,item,rating\n" * 100)
    assert_refused(path, read, "not a cars-edge")


def test_profiles_switched_to_a_write_ahead_log(tmp_path):
    execute(write_profiles(tmp_path / "file"), "PRAGMA journal_mode = WAL")
    assert_refused(tmp_path / "file", read_profiles, "WAL mode")


@pytest.mark.parametrize(
    "script",
    [
        "DELETE FROM records WHERE number = 3",
        "DELETE FROM records WHERE number = 1",
        "UPDATE records SET event = CAST(replace(event, 'sunny', 'rainy') AS BLOB)",
        "DELETE FROM items WHERE item = CAST('item 2' AS BLOB)",
        "DELETE FROM people WHERE key = CAST(':bo' AS BLOB)",
        "DELETE FROM catalogue WHERE length(key) > 1",
        "DELETE FROM tombstones WHERE length(key) > 1",
        "DELETE FROM tombstones; INSERT INTO tombstones SELECT * FROM people",
    ],
)
def test_a_lost_or_edited_record_fails_the_read_and_the_check(tmp_path, script):
    execute(write_profiles(tmp_path / "file"), script)
    for read in (read_profiles, lambda path: Profiles(path).check()):
        with pytest.raises(StorageError, match="damaged"):
            read(tmp_path / "file")


def test_no_altered_byte_changes_an_answer(stored):
    path, read = stored
    original, expected = path.read_bytes(), read(path)
    rng, refused = random.Random(0), 0
    for position in rng.sample([position for position, byte in enumerate(original) if byte], 500):
        altered = bytearray(original)
        altered[position] ^= 1 << rng.randrange(8)
        path.write_bytes(altered)
        try:
            assert read(path) == expected
        except StorageError:
            refused += 1
    assert refused > 400


def test_profiles_truncated_while_open(tmp_path):
    profiles = Profiles(write_profiles(tmp_path / "file"))
    assert profiles.users() == ["ana", "bo"]
    original = profiles.path.read_bytes()
    profiles.path.write_bytes(original[:5000])
    for _ in range(2):
        with pytest.raises(StorageError, match="damaged"):
            profiles.version()
    profiles.path.write_bytes(original)
    assert profiles.users() == ["ana", "bo"]


def test_a_folder_is_not_taken_for_profiles(tmp_path):
    with pytest.raises(StorageError, match="ordinary file"):
        tell(Profiles(tmp_path), "ana", "tea")
