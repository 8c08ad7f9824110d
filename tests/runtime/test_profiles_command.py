import csv
import json
import shutil

import pytest

import runtime
from runtime.bundle.paths import users_path
from runtime.context import Place
from runtime.personal.profiles import Profiles
from runtime.personal.users_file import UsersFile
from tests.programs import cars_profiles as run
from tests.storage import tell
from trainer.reading import read_log

AWKWARD = ["=1+1", "'quoted", "-5", "@x", "\tx", "\rx", 'a,"b"\nc', "007", "NA", "é\x1b[2J"]
HEADER = "user,item,rating,event_id,event_time,weather\n"
ROW = "ana,tea,4,e0000000000000001,2025-01-01T10:00:00+00:00,rain\n"


@pytest.fixture
def profiles(tmp_path):
    profiles = Profiles(tmp_path / "profiles.sqlite")
    tell(profiles, "ana", "tea", {"weather": "rain"}, 4.5)
    tell(profiles, "ana", "cake", {"day": "weekend"}, None)
    tell(profiles, "bo", "tea", {}, 1.0)
    profiles.set_place("ana", Place("home", 48.137154, 11.5, 150))
    return profiles


@pytest.fixture
def empty(tmp_path):
    (tmp_path / "empty").touch()
    return Profiles(tmp_path / "empty")


@pytest.fixture
def bundle(sample_bundle, tmp_path, monkeypatch):
    monkeypatch.delenv("CARS_PROFILES", raising=False)
    bundle = shutil.copytree(sample_bundle, tmp_path / sample_bundle.name)
    shutil.copy(users_path(sample_bundle), users_path(bundle))
    return bundle


def test_list_names_places_without_coordinates_and_cannot_drive_the_terminal(profiles):
    assert json.loads(run("list", profiles.path, "--json")) == [
        {"user": "ana", "events": 2, "trained_events": 0, "places": ["home"]},
        {"user": "bo", "events": 1, "trained_events": 0, "places": []},
    ]
    tell(profiles, "\x1b[2J", "tea")
    assert run("list", profiles.path).splitlines()[1:3] == [f"{1:8}{0:10}  \\x1b[2J", f"{2:8}{0:10}  ana (home)"]


def test_an_export_comes_back_exactly_and_only_once(profiles, empty, tmp_path):
    for text in AWKWARD:
        tell(profiles, text, text, {text: text}, 2)
    log = tmp_path / "log.csv"
    assert "13 events" in run("export", profiles.path, log)
    assert log.stat().st_mode & 0o777 == 0o600 and b"48.137" not in log.read_bytes()
    with log.open(newline="", encoding="utf-8") as file:
        cells = {cell for row in csv.reader(file) for cell in row}
    assert {cell for cell in cells if cell.startswith(tuple("=+-@\t\r"))} == set()
    assert "Added 13" in run("import", empty.path, log)
    assert "Added 0" in run("import", empty.path, log)
    assert empty.users() == profiles.users()
    for user in profiles.users():
        assert empty.read(user).events == profiles.read(user).events


def test_the_trainer_reads_an_export(profiles, tmp_path):
    tell(profiles, "=1+1", "'quoted", {"weather": "clear"}, 2)
    run("export", profiles.path, tmp_path / "log.csv")
    log = read_log(tmp_path / "log.csv").log
    read = {(log.users[user], log.feedback[place - 1].id) for user, place in zip(log.user, log.event_id, strict=True)}
    assert read == {(user, e.id) for user in profiles.users() for e in profiles.read(user).events}


def test_export_picks_users_and_overwrites_nothing_unasked(profiles, tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("precious")
    assert "--force" in run("export", profiles.path, log, status=1)
    assert "no feedback" in run("export", profiles.path, log, "--force", "--user", "anna", status=1)
    assert "stored" in run("export", profiles.path, profiles.path, "--force", status=1)
    assert log.read_text() == "precious"
    run("export", profiles.path, log, "--force", "--user", "bo")
    assert [line[:12] for line in log.read_text().splitlines()] == ["user,item,ra", "bo,tea,1.0,e"]


def test_an_old_export_does_not_undo_forget(profiles, tmp_path):
    run("export", profiles.path, tmp_path / "log.csv")
    assert "erased 2 events and 1 places" in run("forget", profiles.path, "ana")
    assert "Left out 2 events" in run("import", profiles.path, tmp_path / "log.csv")
    assert profiles.users() == ["bo"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "starts with the columns"),
        ("user,item,rating\nana,tea,4\n", "starts with the columns"),
        (HEADER.replace("weather", "a,a"), "its own name"),
        (HEADER + ROW + "ana,tea\n", "line 3: it has 2 cells"),
        (HEADER + ROW + ROW.replace(",4,", ",good,"), "line 3: the rating"),
        (HEADER + ROW + ROW.replace(",4,", ",inf,"), "line 3: the rating"),
        (HEADER + ROW.replace("e0", "ef"), "event_id"),
        (HEADER + ROW.replace("01,", "00,"), "event_id"),
        (HEADER + ROW.replace("+00:00", ""), "offset"),
        (HEADER + ROW.replace("tea", "t" * 2000), "limit"),
        (HEADER + ROW + '"open', "line 3"),
        (HEADER + ROW.replace("tea", "thé"), "UTF-8"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_imports_nothing(empty, tmp_path, text, cause):
    (tmp_path / "log.csv").write_text(text, encoding="latin-1")
    assert cause in run("import", empty.path, tmp_path / "log.csv", status=1)
    assert empty.users() == []


def test_a_device_gets_its_own_users_alone_and_the_same_lists(bundle, profiles, tmp_path):
    trained, forgotten, other = UsersFile(users_path(bundle)).names(3)
    chosen, device = [trained, forgotten, "ana"], tmp_path / "device"
    assert "is ignored now" in run("forget", bundle, forgotten)
    with runtime.load(bundle) as gateway:
        for user in chosen:
            gateway.feedback(user, gateway.bundle.items[5], {"weather": "rain"}, 5)
        expected = [list(gateway.recommend(user, {"weather": "rain"})) for user in chosen]
    run("extract", bundle, *chosen, "--to", device)
    assert {file.stat().st_mode & 0o777 for file in device.iterdir()} == {0o600}
    assert b"48.137" not in (device / "profiles.sqlite").read_bytes()
    copy = shutil.copytree(bundle, device / bundle.name)
    assert UsersFile(users_path(copy)).names() == [trained]
    assert {row["user"] for row in json.loads(run("list", copy, "--trained", "--json"))} == set(chosen)
    shutil.copy(users_path(bundle), users_path(copy))  # a later, whole users file must not bring anyone back
    with runtime.load(copy) as phone:
        assert [list(phone.recommend(user, {"weather": "rain"})) for user in chosen] == expected

    assert "exists" in run("extract", bundle, other, "--to", device, status=1)
    assert "Nothing is stored" in run("extract", bundle, "stranger", "--to", tmp_path / "other", status=1)
    run("extract", profiles.path, "ana", "--places", "--to", tmp_path / "other")
    assert Profiles(tmp_path / "other" / "profiles.sqlite").read("ana") == profiles.read("ana")


def test_check_finds_damage_that_no_request_has_met(bundle, profiles):
    output = run("check", bundle)
    assert "sound, 2 users, 3 events, 0 forgotten" in output and "sound, 150 users" in output
    for path, text in ((users_path(bundle), b"-cafe"), (profiles.path, b"weekend")):
        path.write_bytes(path.read_bytes().replace(text, text.upper()))
        assert f"{path} is damaged" in run("check", bundle, status=1)


def test_forget_refuses_a_folder_that_is_not_a_bundle(tmp_path):
    (tmp_path / "models").mkdir()
    assert "not a bundle" in run("forget", tmp_path / "models", "ana", status=1)
    assert not (tmp_path / "profiles.sqlite").exists()
