"""A running recommender takes up a newly published bundle, and keeps its own if the new one is damaged."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import exporter
from runtime.bundle.manifest import MANIFEST
from runtime.bundle.paths import CURRENT
from tests.bundles import copy_of, file_of, replace_file, rewrite_manifest
from tests.synthetic import KNOWN, NEW, SUNNY


@pytest.fixture(autouse=True)
def _look_at_every_call(monkeypatch):
    monkeypatch.setattr("runtime.serving.deployment.LOOK_EVERY_S", 0)
    monkeypatch.setattr("runtime.serving.deployment.RETRY_EVERY_S", 0)


@pytest.fixture
def bundle(planted_bundle, tmp_path):
    return copy_of(planted_bundle(), tmp_path / "app")


def deploy(source, bundle):
    """Copy as rsync does: each file is renamed into place."""
    for path in source.iterdir():
        replace_file(bundle / path.name, path.read_bytes())


def test_no_request_is_dropped_while_a_new_bundle_is_exported(bundle, load):
    rec, exported = load(bundle), threading.Event()
    rec.feedback(NEW, "beach", SUNNY)

    def keep_asking():
        answers = set()
        while not exported.wait(0.001):
            answers.update(entry.title for entry in rec.recommend(KNOWN, SUNNY, only=["beach"]))
        return answers

    with ThreadPoolExecutor(2) as pool:
        askers = [pool.submit(keep_asking) for _ in range(2)]
        try:
            exporter.export(bundle.parent, items=pd.DataFrame({"item": ["beach"], "title": ["Renamed"]}))
        finally:
            exported.set()
    assert {title for asker in askers for title in asker.result()} - {"Renamed"} == {"Plage d’été"}
    assert rec.recommend(KNOWN, SUNNY, only=["beach"])[0].title == "Renamed"
    assert rec.recommend(NEW, SUNNY, only=["beach"], new_only=True) == []
    assert rec.update_error is None


def test_an_applications_folder_follows_its_current_bundle(bundle, planted_bundle, load):
    following, pinned = load(bundle.parent), load(bundle)
    other = shutil.copytree(planted_bundle("caw-neumf"), bundle.with_name("caw-neumf-int8"))
    replace_file(bundle.with_name(CURRENT), b"caw-neumf-int8\n")
    assert following.recommend(NEW, SUNNY) == load(other).recommend(NEW, SUNNY) != pinned.recommend(NEW, SUNNY)


DAMAGE = {
    "truncated tables": lambda bundle: replace_file(file_of(bundle, "tables"), b"x"),
    "a missing graph": lambda bundle: file_of(bundle, "exact").unlink(),
    "half a manifest": lambda bundle: replace_file(bundle / MANIFEST, (bundle / MANIFEST).read_bytes()[:300]),
    "a newer version": lambda bundle: rewrite_manifest(bundle, lambda manifest: manifest.update(version=99)),
    "a manifest without a plan": lambda bundle: rewrite_manifest(bundle, lambda manifest: manifest.pop("plan")),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_bundle_is_refused_until_it_is_mended(damage, bundle, planted_bundle, load):
    rec, newer = load(bundle), planted_bundle("caw-neumf")
    before = rec.recommend(NEW, SUNNY)
    deploy(newer, bundle)
    DAMAGE[damage](bundle)
    assert rec.recommend(NEW, SUNNY) == before
    assert str(bundle) in str(rec.update_error)
    deploy(newer, bundle)
    assert rec.recommend(NEW, SUNNY) == load(newer).recommend(NEW, SUNNY) != before
    assert rec.update_error is None


def test_a_deleted_bundle_goes_on_serving_users_it_has_not_met_yet(bundle, planted_bundle, load):
    rec = load(bundle)
    shutil.rmtree(bundle)
    assert rec.recommend(KNOWN, SUNNY) == load(planted_bundle()).recommend(KNOWN, SUNNY)
    assert "no bundle" in str(rec.update_error)


def test_a_reading_that_only_the_earlier_bundle_took_is_ignored(bundle, sample_bundle, load):
    rec = load(bundle)
    deploy(sample_bundle, bundle)
    result = rec.recommend(KNOWN, {"weather": "rain", "company": "alone"})
    assert (result.context, result.ignored) == ({"weather": "rain"}, {"company": "only an earlier model used it"})
