import numpy as np
import pytest

from runtime.errors import StorageError
from runtime.personal.users_file import UsersFile
from runtime.personal.users_format import EVENTS_PER_BLOCK
from runtime.personal.users_writer import write_users_file
from tests.storage import ANA_EVENTS, BO_EVENTS, STARS, write_small_users_file


@pytest.fixture
def users(tmp_path):
    return UsersFile(write_small_users_file(tmp_path / "odd name?#%.users"))


def write_plain(path, users, user, item):
    """No context, times or rows. Each event's rating is its row in the log."""
    count = len(user)
    write_users_file(
        path,
        stamp="s",
        users=users,
        items=[f"item {number}" for number in range(max(item) + 1)],
        context={"dimensions": []},
        user=np.int32(user),
        item=np.int32(item),
        conditions=np.zeros((count, 0), np.int32),
        rating=np.arange(count, dtype=np.float32),
        uses=np.ones(count, np.float32),
        time_s=np.full(count, np.nan),
        event_id=np.zeros(count, np.int64),
        offset_s=np.full(count, np.nan, np.float32),
        feedback=[],
        scale=STARS,
        rows=None,
    )
    return UsersFile(path)


def test_events_come_back_in_time_order_with_the_row(users):
    ana = users.read("ana", limit=10)
    assert (ana.events, ana.items, ana.row.tolist()) == (ANA_EVENTS, ["tea", "café"], [5, 6])
    assert users.read("bo", limit=10).events == BO_EVENTS
    assert users.read("idle", limit=10)[:2] == ([], [])
    assert (users.stamp, users.names(), users.names(limit=1)) == ("stamp-1", ["ana", "bo", "idle"], ["ana"])
    assert users.check() == (3, 4)
    assert users.path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("user", ["", "Ana", "an", "ana ", "zz", "' OR 1=1 --"])
def test_an_unknown_user_is_none(users, user):
    assert users.read(user, limit=10) is None


@pytest.mark.parametrize("limit", [0, 1, EVENTS_PER_BLOCK, EVENTS_PER_BLOCK + 1, 10**6])
@pytest.mark.parametrize("count", [2 * EVENTS_PER_BLOCK, 2 * EVENTS_PER_BLOCK + 7])
def test_the_limit_keeps_the_latest_events_and_every_item(tmp_path, count, limit):
    entry = write_plain(tmp_path / "u", ["long"], [0] * count, range(count)).read("long", limit=limit)
    assert [(event.item, event.rating) for event in entry.events] == [
        (f"item {row}", row) for row in range(max(count - limit, 0), count)
    ]
    assert (len(entry.items), entry.row) == (count, None)
    assert len({id(event.labels) for event in entry.events}) <= 1


def test_an_extract_holds_the_chosen_users_alone(users, tmp_path):
    users.extract(tmp_path / "part", ["bo", "stranger", "bo"])
    part = UsersFile(tmp_path / "part")
    assert (part.names(), part.stamp) == (["bo"], "stamp-1")
    assert part.read("bo", limit=9).events == BO_EVENTS
    assert part.read("bo", limit=9).row.tolist() == [1, 2]
    assert "café".encode() not in part.path.read_bytes()


def test_a_new_export_does_not_disturb_a_reader(users):
    write_plain(users.path, ["other"], [0], [0])
    assert users.read("ana", limit=9).events == ANA_EVENTS


def test_a_file_overwritten_while_open_is_an_error(tmp_path):
    names = [f"user {number}" for number in range(300)]
    first = write_plain(tmp_path / "first", names, range(300), range(300))
    write_plain(tmp_path / "second", names[::-1], range(300), range(300))
    first.path.write_bytes((tmp_path / "second").read_bytes())
    with pytest.raises(StorageError, match="damaged"):
        first.read("user 299", limit=9)


def test_a_missing_file_is_named_and_not_made(tmp_path):
    with pytest.raises(StorageError, match="no users file"):
        UsersFile(tmp_path / "none")
    assert not any(tmp_path.iterdir())
