"""A link to a bundle keeps the bundle's users file and profiles."""

import shutil

import pytest

import runtime
from runtime.bundle.paths import users_path
from tests.bundles import copy_of
from tests.synthetic import KNOWN, NEW, SUNNY


@pytest.fixture
def bundle(planted_bundle, tmp_path):
    return copy_of(planted_bundle(), tmp_path / "app")


@pytest.fixture
def link(bundle, tmp_path):
    (tmp_path / "live").symlink_to(bundle.relative_to(tmp_path))
    return tmp_path / "live"


def answers(path, profiles=None):
    with runtime.load(path, profiles) as rec:
        return [rec.recommend(user, SUNNY) for user in (KNOWN, NEW, "nobody")]


def test_a_link_and_its_bundle_know_the_same_people(bundle, link):
    with runtime.load(link) as rec:
        rec.feedback(NEW, "museum", SUNNY)
    known, new, nobody = answers(link)
    assert [known, new, nobody] == answers(bundle)
    assert known != nobody != new


def test_profiles_that_already_lie_beside_the_link_stay_in_use(bundle, link):
    beside_link = link.with_name("profiles.sqlite")
    with runtime.load(bundle, beside_link) as rec:
        rec.feedback(NEW, "museum", SUNNY)
    assert answers(link) == answers(bundle, beside_link) != answers(bundle)


def test_so_does_a_users_file(bundle, link):
    wanted = answers(bundle)
    shutil.move(users_path(bundle), link.with_name("live.users"))
    assert answers(link) == wanted != answers(bundle)


def test_a_running_recommender_follows_the_link_to_another_bundle(link, planted_bundle, load, monkeypatch):
    monkeypatch.setattr("runtime.serving.deployment.LOOK_EVERY_S", 0)
    rec, other = load(link), planted_bundle("caw-neumf")
    link.unlink()
    link.symlink_to(other)
    assert rec.recommend(KNOWN, SUNNY) == load(other).recommend(KNOWN, SUNNY)
