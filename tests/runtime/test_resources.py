"""What a recommender holds on to: the size of a run, the cache of users, and its files."""

import shutil

import pytest

from runtime import StorageError
from runtime.bundle.paths import CURRENT, users_path
from runtime.graphs import Graph
from runtime.personal.profiles import Profiles
from tests.bundles import copy_of, ids, replace_file
from tests.storage import tell
from tests.synthetic import KNOWN, NEW, SUNNY


def watch_runs(monkeypatch):
    """The inputs of every run from now on."""
    feeds, run = [], Graph.run

    def watched(graph, available):
        feeds.append({name: available[name] for name in graph.inputs})
        return run(graph, available)

    monkeypatch.setattr(Graph, "run", watched)
    return feeds


@pytest.mark.parametrize("k", [0, 1, 10, 1_000])
@pytest.mark.parametrize("user", [KNOWN, NEW])
def test_an_exact_request_runs_in_chunks_whatever_its_k(planted_bundle, load, monkeypatch, user, k):
    rec = load(planted_bundle())
    whole = rec.recommend(user, SUNNY, k, ["beach", "place-3"], exact=True)
    monkeypatch.setattr("runtime.serving.ranking.CHUNK", 7)
    feeds = watch_runs(monkeypatch)
    chunked = rec.recommend(user, SUNNY, k, ["beach", "place-3"], exact=True)
    assert len(set(ids(chunked))) == min(k, 98)
    assert [entry.score for entry in chunked] == pytest.approx([entry.score for entry in whole], abs=1e-4)
    assert max((len(feed["candidates"]) for feed in feeds), default=7) == 7


@pytest.mark.parametrize("item", ["beach", "an item that the bundle lacks"])
def test_the_cache_counts_every_user_who_has_a_state(planted_bundle, load, monkeypatch, tmp_path, item):
    monkeypatch.setattr("runtime.serving.people.CACHE_BYTES", 100_000)
    users, profiles = [f"visitor-{n}" for n in range(12)], Profiles(tmp_path / "profiles.sqlite")
    for user in users:
        tell(profiles, user, item, SUNNY, None)
    profiles.close()
    rec = load(planted_bundle())
    first, *_ = (rec.recommend(user, SUNNY) for user in users)
    feeds = watch_runs(monkeypatch)
    rec.recommend(users[-1], SUNNY)
    assert not any("slots" in feed for feed in feeds)
    assert rec.recommend(users[0], SUNNY) == first
    assert sum("slots" in feed for feed in feeds) == 1


@pytest.mark.parametrize("with_users_file", [True, False])
def test_a_closed_recommender_answers_nobody_and_opens_nothing(
    planted_bundle, load, monkeypatch, tmp_path, with_users_file
):
    monkeypatch.setattr("runtime.serving.deployment.LOOK_EVERY_S", 0)
    bundle = copy_of(planted_bundle(), tmp_path / "app")
    if not with_users_file:
        users_path(bundle).unlink()
    rec = load(bundle)
    rec.recommend(KNOWN, SUNNY)
    rec.close()
    replace_file(bundle / "manifest.json", (bundle / "manifest.json").read_bytes())
    for user in (KNOWN, NEW):
        with pytest.raises(StorageError, match="recommender has been closed"):
            rec.recommend(user, SUNNY)


def test_a_new_current_bundle_is_opened_once(planted_bundle, load, monkeypatch, tmp_path):
    monkeypatch.setattr("runtime.serving.deployment.LOOK_EVERY_S", 0)
    bundle = copy_of(planted_bundle(), tmp_path / "app")
    rec = load(bundle.parent)
    other = shutil.copytree(bundle, bundle.with_name("other"))
    replace_file(bundle.with_name(CURRENT), b"other\n")
    opened = rec.bundle
    assert opened.folder == other
    assert rec.bundle is opened
