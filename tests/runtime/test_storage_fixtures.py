"""Files written by the first release. Every later release must open them, so they are never written again."""

import shutil
from pathlib import Path

from runtime.context import Place
from runtime.personal.events import Event
from runtime.personal.profiles import Profile, Profiles
from runtime.personal.users_file import UsersFile
from tests.storage import ANA_EVENTS, BO_EVENTS, STARS, items_of, tell

VERSION_1 = Path(__file__).parents[1] / "fixtures" / "v1"


def test_version_1_profiles(tmp_path):
    profiles = Profiles(shutil.copy(VERSION_1 / "small-profiles.sqlite", tmp_path), STARS)
    events = [
        Event("tea", {"weather": "rainy"}, 4.5, STARS, 1_750_000_000.25, order=1_750_000_000_250_000, id=f"e{1:016}"),
        Event("café", {}, time_s=1_750_000_060.0, order=1_750_000_060_000_000, id="e7fffffffffffffff"),
    ]
    assert profiles.read("ana") == Profile(events, (Place("home", 48.1, 11.5, 150.0),), undone=[])
    assert profiles.read("gone") == Profile([], (), 1_740_000_000_000_000, [])
    tell(profiles, "ana", "cake")
    assert (items_of(profiles, "ana"), profiles.check()) == (["café", "cake", "tea"], (1, 3, 1))


def test_version_1_users_file():
    users = UsersFile(VERSION_1 / "small.users", scale=STARS)
    entries = {user: users.read(user, limit=9) for user in users.names()}
    assert {user: (entry.events, entry.items, entry.row.tolist()) for user, entry in entries.items()} == {
        "ana": (ANA_EVENTS, ["tea", "café"], [5, 6]),
        "bo": (BO_EVENTS, ['a "walk"'], [1, 2]),
        "idle": ([], [], [3, 4]),
    }
    assert (users.stamp, users.check()) == ("stamp-1", (3, 4))
