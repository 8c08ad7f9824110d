import os
import random
import shutil
import time

import pytest

from runtime.context import Place
from runtime.errors import InputError
from runtime.limits import MAX_PLACES_PER_USER
from runtime.personal.events import Event
from runtime.personal.histories import StoredHistories
from runtime.personal.profiles import Profile, Profiles
from runtime.personal.profiles_file import ProfilesFile
from tests.storage import items_of, numbered_events, tell

HOME = Place("home", 48.137154, 11.576124, 150.0)


@pytest.fixture
def profiles(tmp_path):
    profiles = Profiles(tmp_path / "odd name?#%.sqlite")
    yield profiles
    profiles.close()


def cursor_of(profiles, user):
    with profiles.records(user) as records:
        return records.cursor


def since(profiles, user, cursor, limit=9):
    with profiles.records(user) as records:
        events = records.since(cursor, limit)
    return events and [event.item for event in events]


def settled_version(profiles):
    """The version once the file has rested long enough for the quick look to take over."""
    profiles.version()
    time.sleep(0.06)
    return profiles.version()


def test_reading_makes_no_file(profiles, tmp_path):
    assert profiles.read("ana") == Profile([], undone=[])
    assert (items_of(profiles, "ana"), profiles.users(), profiles.check()) == ([], [], (0, 0, 0))
    assert profiles.version() == profiles.version()
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("user", ["ana", "", "'); DROP TABLE events; --", "a\x00b", "日本"])
def test_an_event_survives_a_restart(profiles, user):
    event = tell(profiles, user, user, {"weather": "sunny"}, 4)
    tell(profiles, "other", "tea")
    profiles.close()
    again = Profiles(profiles.path)
    assert again.read(user).events == [event]
    assert (items_of(again, user), set(again.users())) == ([user], {user, "other"})


def test_a_cursor_gets_only_what_is_new(profiles):
    tell(profiles, "ana", "a")
    first = cursor_of(profiles, "ana")
    tell(profiles, "bo", "x")
    assert since(profiles, "ana", first) == []
    for item in "bcd":
        tell(profiles, "ana", item)
    assert (since(profiles, "ana", first, 3), since(profiles, "ana", first, 2)) == (["b", "c", "d"], None)
    assert items_of(profiles, "ana") == ["a", "b", "c", "d"]


def test_writers_who_take_turns_lose_nothing(profiles):
    other, rng, expected = Profiles(profiles.path), random.Random(0), {}
    for number in range(300):
        writer, user = rng.choices([profiles, other], [5, 1])[0], f"user {rng.randrange(number // 60 + 1)}"
        history, event = expected.setdefault(user, []), Event(f"item {rng.randrange(40)}", {}, id=f'"{number}')
        before = cursor_of(profiles, user)
        if history and rng.random() < 0.05:
            writer.undo(user, history.pop(rng.randrange(len(history))).id)
        else:
            history += writer.add(user, [event], new_ids=True).events
            assert since(profiles, user, before) == [event.item]
            assert rng.random() < 0.9 or not writer.add(user, [rng.choice(history[-9:])]).events
        assert profiles.read(user).events == history
        assert items_of(profiles, user) == sorted({event.item for event in history})
    assert profiles.check() == (5, sum(map(len, expected.values())), 0)


def test_most_feedback_is_one_statement_and_follows_a_forgetting_elsewhere(profiles):
    first, second, third = numbered_events(3)
    profiles.add("ana", [first], new_ids=True)
    statements = []
    with profiles.file.reading() as db:
        db.set_trace_callback(statements.append)
    profiles.add("ana", [second], new_ids=True)
    assert [text.split()[0] for text in statements] == ["ROLLBACK", "UPDATE", "PRAGMA"]
    Profiles(profiles.path).forget("ana")
    profiles.add("ana", [third], new_ids=True)
    assert [event.id for event in profiles.read("ana").events] == [third.id]


def test_the_work_of_a_read_or_a_write_does_not_grow_with_the_history(profiles):
    profiles.merge({"short": Profile(numbered_events(60)), "long": Profile(numbered_events(6000))})

    def sqlite_steps(user):
        steps = []
        with profiles.file.reading() as db:
            db.set_progress_handler(lambda: steps.append(1), 1)
        assert len(StoredHistories(profiles, None).recent(user, 20, 20).events) == 20
        tell(profiles, user, "item 1")
        assert len(items_of(profiles, user)) == 50
        return len(steps)

    assert sqlite_steps("long") < 1.2 * sqlite_steps("short")


def test_a_restored_copy_resets_the_cursor_even_once_it_has_grown(profiles, tmp_path):
    tell(profiles, "ana", "a")
    shutil.copy(profiles.path, tmp_path / "copy")
    tell(profiles, "ana", "b")
    cursor = cursor_of(profiles, "ana")
    tell(Profiles(tmp_path / "copy"), "ana", "c")
    version = settled_version(profiles)
    profiles.path.write_bytes((tmp_path / "copy").read_bytes())
    assert profiles.version() != version
    assert since(profiles, "ana", cursor) is None


@pytest.mark.parametrize(
    "look", [lambda profiles: profiles.version(), settled_version], ids=["at once", "after a rest"]
)
def test_the_version_follows_every_change_and_nothing_else(profiles, tmp_path, look):
    other = Profiles(profiles.path)
    tell(Profiles(tmp_path / "copy"), "bo", "x")
    for change in (
        lambda: tell(other, "ana", "a"),
        lambda: tell(other, "ana", "a"),
        lambda: tell(profiles, "ana", "b"),
        lambda: other.forget("ana"),
        lambda: (tmp_path / "copy").replace(profiles.path),
        profiles.path.unlink,
        lambda: tell(profiles, "ana", "c"),
    ):
        version = profiles.version()
        assert look(profiles) == version
        change()
        assert profiles.version() != version
    assert other.users() == ["ana"]


def test_writes_within_one_tick_of_the_file_clock_are_seen(profiles, monkeypatch):
    other = Profiles(profiles.path)
    tell(other, "ana", "a")
    second_ns = int(time.time()) * 10**9
    monkeypatch.setattr(ProfilesFile, "_signature", lambda self: (second_ns, second_ns, 1, 1))
    version = settled_version(profiles)
    tell(other, "ana", "b")
    assert profiles.version() != version


def test_places_are_set_replaced_and_erased(profiles):
    work = Place("work", 1.0, 2.0, 50.0)
    for place in (Place("Home", 5, 5, 10), work, HOME):
        profiles.set_place("ana", place)
    assert profiles.read("ana").places == (HOME, work)
    assert profiles.read("bo").places == ()
    assert b"48.137154" in profiles.path.read_bytes()
    profiles.remove_place("ana", " HOME")
    assert profiles.read("ana").places == (work,)
    assert b"48.137154" not in profiles.path.read_bytes()


def test_too_many_places_store_nothing(profiles):
    places = tuple(HOME._replace(name=str(number)) for number in range(MAX_PLACES_PER_USER + 1))
    with pytest.raises(InputError, match="places"):
        profiles.merge({"ana": Profile(numbered_events(1)), "bo": Profile([], places)})
    assert profiles.users() == []


def test_forget_leaves_no_byte_of_the_user(profiles, tmp_path):
    for step in range(30):  # enough to split pages
        tell(profiles, "SECRET-user", f"SECRET-item-{step:0200}", {"mood": "SECRET-label"}, 3)
        profiles.merge({f"{letter} {step}": Profile([Event("tea", {}, id="1")]) for letter in "AKRTZ"})
    profiles.set_place("SECRET-user", HOME._replace(name="SECRET-place"))
    cursor = cursor_of(profiles, "SECRET-user")
    Profiles(profiles.path).forget("SECRET-user")
    stored = b"".join(file.read_bytes() for file in tmp_path.iterdir())
    assert b"tea" in stored and b"SECRET" not in stored and b"48.137154" not in stored
    assert since(profiles, "SECRET-user", cursor) is None
    assert profiles.check() == (150, 150, 1)


def test_a_write_between_a_commit_and_its_backdating_is_seen(profiles, monkeypatch):
    tell(profiles, "ana", "a")
    other, utime = Profiles(profiles.path), os.utime

    def after_another_write(*arguments, **options):
        monkeypatch.undo()
        tell(other, "bo", "b")
        utime(*arguments, **options)

    version = profiles.version()
    monkeypatch.setattr(os, "utime", after_another_write)
    tell(profiles, "ana", "c")
    assert profiles.version() > version + 1


def test_forget_can_be_the_first_write_and_later_feedback_counts(profiles):
    cursor = cursor_of(profiles, "ana")
    profiles.forget("ana")
    assert since(profiles, "ana", cursor) is None
    event = tell(profiles, "ana", "tea")
    assert profiles.read("ana").events == [event] and profiles.read("ana").forgotten_order < event.order
    assert profiles.read("bo").forgotten_order is None


def test_merging_orders_by_time_and_counts_each_event_once(profiles):
    events = numbered_events(6)
    assert profiles.merge({"ana": Profile(events[1::2])}) == (3, 0, 0)
    cursor = cursor_of(profiles, "ana")
    assert profiles.merge({"ana": Profile([*events[::-1], events[0]])}) == (3, 4, 0)
    assert (since(profiles, "ana", cursor), profiles.read("ana").events) == (None, events)


def test_merging_does_not_bring_back_erased_events_even_after_the_clock_went_back(profiles):
    erased = Event("tea", {}, order=int(time.time() + 1e6) * 10**6, id="7")
    later = erased._replace(order=erased.order + 10**6, id="8")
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
        with profiles.file.writing() as db:
            db.execute("DELETE FROM people")
            modes = [file.stat().st_mode & 0o777 for file in tmp_path.iterdir()]
    finally:
        os.umask(umask)
    assert modes == [0o600, 0o600]
