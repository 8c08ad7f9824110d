import os
import shutil
import time

import pytest

from runtime.context import Place
from runtime.errors import InputError
from runtime.limits import MAX_PLACES_PER_USER
from runtime.personal.old_events import Event
from runtime.personal.profiles import Profile, Profiles
from runtime.personal.profiles_file import ProfilesFile
from tests.storage import numbered_events

HOME = Place("home", 48.137154, 11.576124, 150.0)


@pytest.fixture
def profiles(tmp_path):
    profiles = Profiles(tmp_path / "odd name?#%.sqlite")
    yield profiles
    profiles.close()


def items_of(changes):
    return [event.item for event in changes.events]


def settled_version(profiles):
    """The version once the file has rested long enough for the quick look to take over."""
    profiles.version()
    time.sleep(0.06)
    return profiles.version()


def test_reading_makes_no_file(profiles, tmp_path):
    first = profiles.changes("ana", limit=5)
    assert first[1:] == ([], True, False, ())
    assert not profiles.changes("ana", first.cursor, limit=5).reset
    assert (profiles.items("ana"), profiles.users(), profiles.check()) == ([], [], (0, 0, 0))
    assert profiles.version() == profiles.version()
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("user", ["ana", "", "'); DROP TABLE events; --", "a\x00b", "日本"])
def test_an_event_survives_a_restart(profiles, user):
    before_s = time.time()
    profiles.add(user, user, {"weather": "sunny"}, 4)
    profiles.add("other", "tea", {}, None)
    profiles.close()
    again = Profiles(profiles.path)
    (event,) = again.changes(user, limit=5).events
    assert event[:4] == (user, {"weather": "sunny"}, 4.0, 1.0)
    assert before_s - 1e-3 <= event.time_s <= time.time() + 1e-3
    assert 0 < event.id < 2**63
    assert (again.items(user), set(again.users())) == ([user], {user, "other"})


def test_a_cursor_gets_only_what_is_new(profiles):
    profiles.add("ana", "a", {}, None)
    first = profiles.changes("ana", limit=3)
    profiles.add("bo", "x", {}, None)
    assert profiles.changes("ana", first.cursor, limit=3)[:3] == (first.cursor, [], False)
    for item in "bcd":
        profiles.add("ana", item, {}, None)
    second = profiles.changes("ana", first.cursor, limit=3)
    assert (items_of(second), second.reset) == (["b", "c", "d"], False)
    too_many = profiles.changes("ana", first.cursor, limit=2)
    assert (items_of(too_many), too_many.reset, too_many.cursor) == (["c", "d"], True, second.cursor)
    assert profiles.items("ana") == ["a", "b", "c", "d"]


def test_the_work_of_a_read_does_not_grow_with_the_history(profiles):
    profiles.merge({"short": Profile(numbered_events(60)), "long": Profile(numbered_events(6000))})

    def sqlite_steps(user):
        steps = []
        with profiles._file.reading() as db:
            db.set_progress_handler(lambda: steps.append(1), 1)
        assert len(profiles.changes(user, limit=20).events) == 20
        assert len(profiles.items(user)) == 50
        return len(steps)

    assert sqlite_steps("long") < 1.2 * sqlite_steps("short")


def test_a_restored_copy_resets_the_cursor_even_once_it_has_grown(profiles, tmp_path):
    profiles.add("ana", "a", {}, None)
    shutil.copy(profiles.path, tmp_path / "copy")
    profiles.add("ana", "b", {}, None)
    cursor = profiles.changes("ana", limit=9).cursor
    Profiles(tmp_path / "copy").add("ana", "c", {}, None)
    version = settled_version(profiles)
    profiles.path.write_bytes((tmp_path / "copy").read_bytes())
    assert profiles.version() != version
    changes = profiles.changes("ana", cursor, limit=9)
    assert (items_of(changes), changes.reset) == (["a", "c"], True)


@pytest.mark.parametrize(
    "look", [lambda profiles: profiles.version(), settled_version], ids=["at once", "after a rest"]
)
def test_the_version_follows_every_change_and_nothing_else(profiles, tmp_path, look):
    other = Profiles(profiles.path)
    Profiles(tmp_path / "copy").add("bo", "x", {}, None)
    for change in (
        lambda: other.add("ana", "a", {}, None),
        lambda: other.add("ana", "a", {}, None),
        lambda: profiles.add("ana", "b", {}, None),
        lambda: other.forget("ana"),
        lambda: (tmp_path / "copy").replace(profiles.path),
        profiles.path.unlink,
        lambda: profiles.add("ana", "c", {}, None),
    ):
        version = profiles.version()
        assert look(profiles) == version
        change()
        assert profiles.version() != version
    assert other.users() == ["ana"]


def test_writes_within_one_tick_of_the_file_clock_are_seen(profiles, monkeypatch):
    other = Profiles(profiles.path)
    other.add("ana", "a", {}, None)
    monkeypatch.setattr(ProfilesFile, "_signature", lambda self: (2_000_000_000, 2_000_000_000, 1, 1))
    version = settled_version(profiles)
    other.add("ana", "b", {}, None)
    assert profiles.version() != version


def test_places_are_set_replaced_and_erased(profiles):
    work = Place("work", 1.0, 2.0, 50.0)
    for place in (Place("Home", 5, 5, 10), work, HOME):
        profiles.set_place("ana", place)
    assert profiles.changes("ana", limit=1).places == (HOME, work)
    assert profiles.changes("bo", limit=1).places == ()
    assert b"48.137154" in profiles.path.read_bytes()
    profiles.remove_place("ana", " HOME")
    assert profiles.changes("ana", limit=1).places == (work,)
    assert b"48.137154" not in profiles.path.read_bytes()


def test_too_many_places_store_nothing(profiles):
    places = tuple(HOME._replace(name=str(number)) for number in range(MAX_PLACES_PER_USER + 1))
    with pytest.raises(InputError, match="places"):
        profiles.merge({"ana": Profile(numbered_events(1)), "bo": Profile([], places)})
    assert profiles.users() == []


def test_forget_leaves_no_byte_of_the_user(profiles, tmp_path):
    for step in range(30):  # enough to split pages
        profiles.add("SECRET-user", f"SECRET-item-{step:0200}", {"mood": "SECRET-label"}, 3)
        profiles.merge({f"{letter} {step}": Profile([Event("tea", {}, id=1)]) for letter in "AKRTZ"})
    profiles.set_place("SECRET-user", HOME._replace(name="SECRET-place"))
    cursor = profiles.changes("SECRET-user", limit=9).cursor
    Profiles(profiles.path).forget("SECRET-user")
    stored = b"".join(file.read_bytes() for file in tmp_path.iterdir())
    assert b"tea" in stored and b"SECRET" not in stored and b"48.137154" not in stored
    assert profiles.changes("SECRET-user", cursor, limit=9)[1:] == ([], True, True, ())
    assert profiles.check() == (150, 150, 1)


def test_forget_can_be_the_first_write_and_later_feedback_counts(profiles):
    cursor = profiles.changes("ana", limit=9).cursor
    profiles.forget("ana")
    assert profiles.changes("ana", cursor, limit=9)[1:4] == ([], True, True)
    profiles.add("ana", "tea", {}, None)
    changes = profiles.changes("ana", limit=9)
    assert (items_of(changes), changes.forgotten) == (["tea"], True)
    assert not profiles.changes("bo", limit=9).forgotten


def test_merging_orders_by_time_and_counts_each_event_once(profiles):
    events = numbered_events(6)
    assert profiles.merge({"ana": Profile(events[1::2])}) == (3, 0, 0)
    cursor = profiles.changes("ana", limit=9).cursor
    assert profiles.merge({"ana": Profile([*events[::-1], events[0]])}) == (3, 4, 0)
    assert profiles.changes("ana", cursor, limit=9)[1:3] == (events, True)


def test_merging_does_not_bring_back_erased_events_even_after_the_clock_went_back(profiles):
    erased = Event("tea", {}, None, 1.0, time.time() + 1e6, 7)
    later = erased._replace(time_s=erased.time_s + 1, id=8)
    profiles.merge({"ana": Profile([erased])})
    profiles.forget("ana")
    profiles.forget("ana")
    assert profiles.merge({"ana": Profile([erased, later])}) == (1, 0, 1)
    assert profiles.read("ana").events == [later]


@pytest.mark.parametrize("made_empty_before", [False, True])
def test_the_file_and_its_journal_are_owner_only(profiles, tmp_path, made_empty_before):
    umask = os.umask(0)
    try:
        if made_empty_before:
            profiles.path.touch()
        with profiles._file.writing():
            modes = [file.stat().st_mode & 0o777 for file in tmp_path.iterdir()]
    finally:
        os.umask(umask)
    assert modes == [0o600, 0o600]
