"""Files written by the first release. Every later release must open them, so they are never written again."""

import shutil
from pathlib import Path

from runtime.context import Place
from runtime.personal.old_events import Event
from runtime.personal.profiles import Profile, Profiles
from runtime.personal.users_file import UsersFile
from tests.storage import ANA_EVENTS, BO_EVENTS

VERSION_1 = Path(__file__).parents[1] / "fixtures" / "v1"


def test_version_1_profiles(tmp_path):
    profiles = Profiles(shutil.copy(VERSION_1 / "small-profiles.sqlite", tmp_path))
    events = [
        Event("tea", {"weather": "rainy"}, 4.5, 1.0, 1_750_000_000.25, 1),
        Event("café", {}, None, 1.0, 1_750_000_060.0, 2**63 - 1),
    ]
    assert profiles.read("ana") == Profile(events, (Place("home", 48.1, 11.5, 150.0),))
    assert profiles.read("gone") == Profile([], (), forgotten_at_s=1_740_000_000.0)
    profiles.add("ana", "cake", {}, None)
    assert (profiles.items("ana"), profiles.check()) == (["café", "cake", "tea"], (1, 3, 1))


def test_version_1_users_file():
    users = UsersFile(VERSION_1 / "small.users")
    entries = {user: users.read(user, limit=9) for user in users.names()}
    assert {user: (entry.events, entry.items, entry.row.tolist()) for user, entry in entries.items()} == {
        "ana": (ANA_EVENTS, ["tea", "café"], [5, 6]),
        "bo": (BO_EVENTS, ['a "walk"'], [1, 2]),
        "idle": ([], [], [3, 4]),
    }
    assert (users.stamp, users.check()) == ("stamp-1", (3, 4))
