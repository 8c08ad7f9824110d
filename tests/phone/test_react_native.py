"""The client over onnxruntime-react-native's published JavaScript, and through Hermes's compiler."""

import json
import os
import platform
import re
import shutil
from pathlib import Path

import pytest

from runtime.diagnostics.verify import TOLERANCE
from tests.phone.bundles import ODD_IDS
from tests.programs import run

HERE = Path(__file__).parent
REACT_NATIVE = "export const NativeModules = { Onnxruntime: { install: () => installOnnxruntime() } };"
HERMES_FOLDERS = {("Linux", "x86_64"): "linux64-bin", ("Darwin", "x86_64"): "osx-bin", ("Darwin", "arm64"): "osx-bin"}


@pytest.fixture(scope="module")
def app(client, tmp_path_factory):
    """One script, as Metro would make, with the client found through its package's exports."""
    folder = tmp_path_factory.mktemp("react-native")
    (packages := folder / "node_modules").mkdir()
    (packages / "cars-edge").symlink_to(client)
    (packages / "onnxruntime-react-native").symlink_to(client / "node_modules/onnxruntime-react-native")
    (folder / "native.js").write_text(REACT_NATIVE)
    shutil.copy(HERE / "react_native_app.mjs", folder)
    options = ["--bundle", "--platform=neutral", "--main-fields=react-native,main", "--format=iife", "--outfile=app.js"]
    esbuild = client / "node_modules/.bin/esbuild"
    run(esbuild, "react_native_app.mjs", *options, "--alias:react-native=./native.js", cwd=folder)
    return folder / "app.js"


@pytest.mark.parametrize(
    ("name", "item", "sensed"),
    [
        ("sample", "amber-cafe", {"time": "2025-06-07T22:30+02:00", "weather": 61, "position": [41.387, 2.17]}),
        ("odd", ODD_IDS[-1], {"time": 1_750_000_000}),
    ],
)
def test_it_answers_as_python_does_with_no_polyfill(app, bundle_of, load, tmp_path, name, item, sensed):
    folder = shutil.copytree(bundle_of(name), tmp_path / "Application Support")
    job = {"folder": os.fspath(folder), "url": folder.as_uri(), "item": item, "sensed": sensed}
    got = json.loads(run("node", HERE / "react_native.mjs", app, json.dumps(job)).splitlines()[-1])

    recommender = load(folder)
    recommender.feedback("me", item, sensed, 5, "liked")
    wanted = recommender.recommend("me", sensed)
    assert got["history"] == recommender.history("me")
    assert [each["item"] for each in got["result"]["items"]] == [each.item for each in wanted]
    assert [each["score"] for each in got["result"]["items"]] == pytest.approx([e.score for e in wanted], abs=TOLERANCE)
    assert got["verified"]["rankings"] > 0
    assert "{ path, read }" in got["withoutPath"]


def test_hermes_compiles_it_and_it_needs_no_other_globals(client, app):
    folder = HERMES_FOLDERS.get((platform.system(), platform.machine()))
    if not folder:
        pytest.skip("hermes-compiler has no program for this machine")
    (script := app.with_name("client.mjs")).write_text('export * from "cars-edge/react-native";')
    bundled, compiled = app.with_name("client.js"), app.with_name("client.hbc")
    options = ["--bundle", "--global-name=client", '--banner:js="use strict";', f"--outfile={bundled}"]
    run(client / "node_modules/.bin/esbuild", script, *options)
    hermesc = client / "node_modules/hermes-compiler/hermesc" / folder / "hermesc"
    warnings = run(hermesc, "-O", "-emit-binary", "-out", compiled, bundled)
    assert compiled.stat().st_size > 10_000
    # In strict code the compiler names each global that it does not define itself. React Native has these three.
    assert set(re.findall(r'the variable "(\w+)" was not declared', warnings)) == {"Intl", "Promise", "fetch"}
