"""Files written at each format version. Every later release must open them, so they are never written again."""

import shutil
from pathlib import Path

import pytest

from runtime.context import Place
from runtime.personal.events import THUMBS, Event
from runtime.personal.item_changes import ItemChange
from runtime.personal.profiles import Profile, Profiles
from runtime.personal.profiles_csv import read_csv
from runtime.personal.users_file import UsersFile
from tests.storage import ANA_EVENTS, BO_EVENTS, STARS, items_of, tell

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_version_1_profiles(tmp_path):
    profiles = Profiles(shutil.copy(FIXTURES / "v1" / "small-profiles.sqlite", tmp_path), STARS)
    events = [
        Event("tea", {"weather": "rainy"}, 4.5, STARS, 1_750_000_000.25, order=1_750_000_000_250_000, id=f"e{1:016}"),
        Event("café", {}, time_s=1_750_000_060.0, order=1_750_000_060_000_000, id="e7fffffffffffffff"),
    ]
    assert profiles.read("ana") == Profile(events, (Place("home", 48.1, 11.5, 150.0),), undone=[])
    assert profiles.read("gone") == Profile([], (), 1_740_000_000_000_000, [])
    tell(profiles, "ana", "cake")
    assert (items_of(profiles, "ana"), profiles.check()) == (["café", "cake", "tea"], (1, 3, 1))


@pytest.mark.parametrize(("version", "bundles_scale"), [("v1", STARS), ("v2", THUMBS)])
def test_users_files(version, bundles_scale):
    users = UsersFile(FIXTURES / version / "small.users", scale=bundles_scale)
    entries = {user: users.read(user, limit=9) for user in users.names()}
    assert {user: (entry.events, entry.items, entry.row.tolist()) for user, entry in entries.items()} == {
        "ana": (ANA_EVENTS, ["tea", "café"], [5, 6]),
        "bo": (BO_EVENTS, ['a "walk"'], [1, 2]),
        "idle": ([], [], [3, 4]),
    }
    assert (users.stamp, users.check()) == ("stamp-1", (3, 4))


def test_version_2_profiles_and_their_export(tmp_path):
    profiles = Profiles(shutil.copy(FIXTURES / "v2" / "small-profiles.sqlite", tmp_path))
    order = 1_750_000_000_250_000
    events = [
        Event("tea", {"weather": "rainy"}, 1, STARS, 1_750_000_000.25, 7200, order=order, id="tap-1"),
        Event("café", {}, time_s=1_740_000_000, offset_s=-18_000, kind="skip", order=order + 1, id="tap-2"),
    ]
    undone = [Event("", {}, order=5, id="mistake")]
    assert profiles.read("ana") == Profile(events, (Place("home", 48.1, 11.5, 150.0),), None, undone)
    assert profiles.read("gone") == Profile([], (), 1_740_000_000_000_000, [])
    changes = [ItemChange("lamp", "Lamp", ("hall",), (48.1, 11.5), order=8), ItemChange("tea", retired=True, order=7)]
    assert profiles.item_changes() == changes
    assert profiles.read("bo").events == [Event("tea", {}, time_s=9, order=9_000_000, id="waiting")]
    tell(profiles, "ana", "cake")
    assert (items_of(profiles, "ana"), profiles.check()) == (["cake", "tea"], (2, 4, 1))
    assert read_csv(FIXTURES / "v2" / "small-feedback.csv") == {"ana": events}
