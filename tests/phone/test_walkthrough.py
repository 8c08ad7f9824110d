"""The walkthrough's commands and programs run as they are written."""

import json

import runtime
from tests.programs import run
from tests.project.test_docs import PHONE_WALKTHROUGH, run_examples


def test_a_phone_app_with_a_log(client, tmp_path, monkeypatch):
    (tmp_path / "node_modules").mkdir()  # stands in for the npm steps, which test_package.py covers
    (tmp_path / "node_modules/cars-edge").symlink_to(client)
    (tmp_path / "node_modules/onnxruntime-node").symlink_to(client / "node_modules/onnxruntime-node")
    monkeypatch.chdir(tmp_path)
    run_examples(PHONE_WALKTHROUGH)

    with runtime.load("guide") as server:
        assert "night-market" in server.bundle.items
        assert server.bundle.manifest["personal"] is None
    before = json.loads((tmp_path / "from-phone.json").read_text())
    assert len(run("node", "app.mjs").splitlines()) == 5  # now on the new bundle
    assert json.loads((tmp_path / "from-phone.json").read_text())[:-2] == before
