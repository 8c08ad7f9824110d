"""One command each way keeps everything, and brings back nothing that was erased."""

import pytest

import runtime
from runtime.personal.profiles import Profiles
from tests.bundles import stored_bundle
from tests.programs import cars_profiles
from tests.synthetic import KNOWN, SUNNY


@pytest.fixture
def bundle(tmp_path):
    bundle = stored_bundle(tmp_path / "app")
    with runtime.load(bundle) as rec:
        rec.feedback("ana", "beach", SUNNY, 5, event_id="liked")
        rec.undo("ana", rec.feedback("ana", "museum", SUNNY, 1, event_id="mistake"))
        rec.skip("ana", ["place-1"])
        rec.set_place("ana", "home", 48.137154, 11.5)
        rec.forget(KNOWN)
        rec.feedback(KNOWN, "place-2", {"time": "2020-01-01T00:00:00Z"})
    cars_profiles("backup", bundle, tmp_path / "backup")
    return bundle


def everything(bundle):
    profiles = Profiles(bundle.with_name("profiles.sqlite"))
    return {user: profiles.read(user) for user in profiles.users()}


@pytest.mark.parametrize("lost", [True, False])
def test_a_restore_gives_back_everything(bundle, tmp_path, lost):
    before = everything(bundle)
    if lost:
        bundle.with_name("profiles.sqlite").unlink()
    with runtime.load(bundle) as rec:
        rec.recommend(KNOWN)
        for _ in range(2):
            cars_profiles("restore", bundle, tmp_path / "backup")
        assert everything(bundle) == before
        assert [event["item"] for event in rec.history(KNOWN)] == ["place-2"]
        assert len(rec.recommend(KNOWN, k=1_000, new_only=True)) == 99
    assert (tmp_path / "backup").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("same_file", [True, False])
def test_a_restore_keeps_newer_events_and_what_was_since_forgotten(bundle, tmp_path, same_file):
    if not same_file:
        bundle.with_name("profiles.sqlite").unlink()
    with runtime.load(bundle) as rec:
        rec.forget("ana")
        rec.feedback("bo", "beach")
        cars_profiles("restore", bundle, tmp_path / "backup")
        assert [len(rec.history(user)) for user in ("ana", "bo", KNOWN)] == [0, 1, 1]
    assert b"48.137154" not in bundle.with_name("profiles.sqlite").read_bytes()


@pytest.mark.parametrize("erase", [lambda rec: rec.forget("ana"), lambda rec: rec.undo("ana", "liked")])
def test_what_the_backup_erased_is_erased_in_an_older_file(bundle, tmp_path, erase):
    with runtime.load(bundle) as rec:
        erase(rec)
    cars_profiles("backup", bundle, tmp_path / "later")
    older = stored_bundle(tmp_path / "older")
    for backups in (["backup", "later"], ["backup"]):
        for name in backups:
            cars_profiles("restore", older, tmp_path / name)
        assert everything(older) == everything(bundle)


def test_a_backup_replaces_nothing_unasked_and_a_bad_one_restores_nothing(bundle, tmp_path):
    backup, profiles = tmp_path / "backup", bundle.with_name("profiles.sqlite")
    assert "--force" in cars_profiles("backup", bundle, backup, status=1)
    assert "stored" in cars_profiles("backup", bundle, profiles, "--force", status=1)
    assert "stored" in cars_profiles("restore", bundle, profiles, status=1)
    profiles.unlink()
    assert "nothing to back up" in cars_profiles("backup", bundle, backup, "--force", status=1)
    backup.write_bytes(backup.read_bytes().replace(b"sunny", b"rainy"))
    assert f"{backup} is damaged" in cars_profiles("restore", bundle, backup, status=1)
    assert not profiles.exists()


@pytest.mark.parametrize("user", ["ana", "person-1"])
@pytest.mark.parametrize("how", ["option", "variable", "default"])
def test_no_command_takes_absent_profiles_for_empty_ones(bundle, tmp_path, monkeypatch, how, user):
    bundle.with_name("profiles.sqlite").rename(tmp_path / "real.sqlite")
    option = ["--profiles", tmp_path / "reel.sqlite"] if how == "option" else []
    if how == "variable":
        monkeypatch.setenv("CARS_PROFILES", str(tmp_path / "reel.sqlite"))
    commands = [["forget", user], ["export", tmp_path / "out"], ["backup", tmp_path / "out"]]
    if how != "default":
        commands += [["list"], ["check"], ["extract", user, "--to", tmp_path / "out"]]
    before = set(tmp_path.rglob("*"))
    for command, *arguments in commands:
        assert "There are no profiles at" in cars_profiles(command, bundle, *arguments, *option, status=1)
    assert set(tmp_path.rglob("*")) == before


def test_a_trained_user_can_be_forgotten_before_there_are_profiles(tmp_path):
    bundle = stored_bundle(tmp_path / "app")
    assert "is new" in cars_profiles("forget", bundle, KNOWN, "--create")
    with runtime.load(bundle) as rec:
        assert rec.history(KNOWN) == []
