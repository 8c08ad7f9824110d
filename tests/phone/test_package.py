"""What `npm pack` ships."""

import json

import pytest

import runtime
from tests.phone.driving import CLIENT
from tests.programs import run

APP = """
import { load, memoryStorage } from "cars-edge";
import { verify } from "cars-edge/verify";
import * as ort from "onnxruntime-node";
import { readFile } from "node:fs/promises";

const read = (name) => readFile(`${process.argv[2]}/${name}`);
await verify(read, ort);
const recommender = await load(read, ort, memoryStorage());
const { items } = await recommender.recommend("me", { weather: 61 });

// A stand-in for onnxruntime, so that the real one never starts with its telemetry on.
let telemetryOff;
const create = async () => ((telemetryOff ??= process.env.ORT_DISABLE_TELEMETRY ?? "unset"), {});
delete process.env.ORT_DISABLE_TELEMETRY;
await load(read, { InferenceSession: { create } }, memoryStorage());
console.log(JSON.stringify([items.map(({ score }) => score), telemetryOff]));
"""

TYPED_APP = """
import { load, type Result } from "cars-edge";
import { fileStorage, load as loadFolder } from "cars-edge/node";
import { keyValueStorage, load as loadNative, type KeyValueStore } from "cars-edge/react-native";
import * as node from "onnxruntime-node";
import * as web from "onnxruntime-web";

export const result: Result = await (await load("bundle", web)).recommend("me", {}, { newOnly: true });
await load("bundle", node);
const recommender = await loadFolder("bundle", node, fileStorage("profiles"));
export const added: number = await recommender.addHistory("me", await recommender.history("you"));
await recommender.setItem("new", { title: "New", tags: ["indoor"], position: [41.387, 2.17] });
export const distance: number | null | undefined = (await recommender.similar("new", 3)).items[0]?.distanceM;
declare const store: KeyValueStore;
await loadNative({ path: "bundle", read: async () => new Uint8Array() }, node, keyValueStorage(store));
// @ts-expect-error
await load("bundle", {});
"""


def test_the_core_is_under_20_kb_minified(client):
    assert (client / "dist/core.min.js").stat().st_size < 20_000


def test_the_lock_file_names_no_registry():
    packages = json.loads((CLIENT / "package-lock.json").read_text())["packages"]
    assert packages
    assert [name for name, package in packages.items() if "resolved" in package] == []


def test_the_package_installs_and_runs_outside_the_checkout(client, bundle_of, tmp_path):
    run("npm", "pack", "--ignore-scripts", "--pack-destination", tmp_path, cwd=client)  # the fixture has built it
    (tmp_path / "package.json").write_text('{"type": "module"}')
    run("npm", "install", "--offline", "--no-audit", "--ignore-scripts", *tmp_path.glob("*.tgz"), cwd=tmp_path)
    for name in ("onnxruntime-node", "onnxruntime-web"):
        (tmp_path / "node_modules" / name).symlink_to(client / "node_modules" / name)
    (tmp_path / "app.js").write_text(APP)
    (tmp_path / "typed.ts").write_text(TYPED_APP)

    scores, telemetry_off = json.loads(run("node", "app.js", bundle_of("sample"), cwd=tmp_path).splitlines()[-1])
    with runtime.load(bundle_of("sample")) as recommender:
        assert scores == pytest.approx([each.score for each in recommender.recommend("me", {"weather": 61})], abs=2e-3)
    assert telemetry_off == "1"
    options = ["--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", "--target", "es2022"]
    run(client / "node_modules/.bin/tsc", *options, "typed.ts", cwd=tmp_path)
