"""The client in Node: bundles by path, storages and telemetry."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from tests.phone.driving import CLIENT, VERSION_1
from tests.programs import run

IMPORTS = f"""
import * as fs from "node:fs";
import {{ Worker }} from "node:worker_threads";
import * as client from "{(CLIENT / "dist/index.js").as_uri()}";
import {{ fileStorage, load }} from "{(CLIENT / "dist/node.js").as_uri()}";
import ort from "{(CLIENT / "node_modules/onnxruntime-node/dist/index.js").as_uri()}";
const bundle = "bundle";
const read = async (name) => fs.readFileSync(`bundle/${{name}}`);
const answer = (value) => console.log(JSON.stringify(value));
"""

# The engine is a stand-in, so that the real one never starts with its telemetry on.
IN_WORKER = f"""
const {{ parentPort }} = require("node:worker_threads");
const engine = {{ env: {{ versions: {{ node: "1" }} }}, InferenceSession: {{ create: async () => ({{}}) }} }};
import("{(CLIENT / "dist/node.js").as_uri()}")
  .then(({{ load, fileStorage }}) => load("bundle", engine, fileStorage("profiles")))
  .then(() => "loaded", String)
  .then((outcome) => parentPort.postMessage(outcome));
"""


@pytest.fixture
def script(client, tmp_path):
    shutil.copytree(VERSION_1 / "aenn-default/aenn-int8", tmp_path / "bundle")

    def run_script(code):
        (tmp_path / "app.mjs").write_text(IMPORTS + code)
        return json.loads(run("node", "app.mjs", cwd=tmp_path).splitlines()[-1])

    return run_script


def test_the_storages(client, tmp_path):
    assert "# pass 9" in run("node", "--test-reporter=tap", Path(__file__).with_name("storages.mjs"), cwd=tmp_path)


def test_two_recommenders_share_a_folder_and_a_restart_keeps_it(script):
    opening = 'const [one, other] = await Promise.all([1, 2].map(() => load(bundle, ort, fileStorage("profiles"))));'
    listing = 'const first = async () => (await other.recommend("me")).items[0].item;'
    before, after = script(f"""{opening} {listing}
        const before = await first();
        await one.feedback("me", before, {{}}, 1);
        answer([before, await first()]);""")
    assert before != after == script(f"{opening} {listing} answer(await first());")


def test_a_change_to_the_items_reaches_another_recommender_and_a_restart(script):
    opening = 'const [one, other] = await Promise.all([1, 2].map(() => load(bundle, ort, fileStorage("profiles"))));'
    listing = 'const all = async () => (await other.recommend("me", {}, { k: 500 })).items.map(({ item }) => item);'
    before, after, writes = script(f"""{opening} {listing}
        const before = await all();
        await one.retireItem(before[0]);
        for (let time = 0; time < 3; time++) await one.setItem("new", {{ title: "New" }});
        answer([before, await all(), fs.statSync("profiles/writes").size]);""")
    assert after == [*before[1:], "new"] == script(f"{opening} {listing} answer(await all());")
    assert writes == 2


def test_a_plain_list_and_a_feedback_need_no_extras(script):
    count, disliking, stored = script(f"""
        const {{ openRecommender }} = await import("{(CLIENT / "dist/core.min.js").as_uri()}");
        const storage = client.memoryStorage();
        const core = await openRecommender({{ read }}, ort, storage, () => Promise.reject(Error("offline")));
        const {{ items }} = await core.recommend("me", {{ weather: "sunny" }});
        await core.feedback("me", items[0].item, {{}}, 5);
        const disliking = await core.feedback("me", items[1].item, {{}}, 1).catch(String);
        const count = (await core.recommend("me", {{}}, {{ k: 3 }})).items.length;
        answer([count, disliking, (await storage.read("me")).events.length]);""")
    assert (count, disliking, stored) == (3, "Error: offline", 1)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_tables_stay_mapped_and_outlive_a_copy_over_them(script):
    is_mapped, before, after, leftovers = script("""
        fs.mkdirSync(process.env.TMPDIR = "temporary");
        const recommender = await load(bundle, ort, client.memoryStorage());
        const isMapped = fs.readFileSync("/proc/self/maps", "utf8").includes("/tables-");
        const before = await recommender.recommend("me");
        for (const name of fs.readdirSync(bundle)) fs.truncateSync(`bundle/${name}`);
        answer([isMapped, before, await recommender.recommend("another"), fs.readdirSync("temporary")]);""")
    assert (is_mapped, after) == (True, before)
    assert [name for name in leftovers if name.startswith("cars-edge")] == []


def test_a_worker_loads_only_where_telemetry_is_really_off(script):
    unset, only_in_worker, in_main = script(f"""
        const code = {json.dumps(IN_WORKER)};
        const outcome = (env) => new Promise((done) => new Worker(code, {{ eval: true, env }}).on("message", done));
        delete process.env.ORT_DISABLE_TELEMETRY;
        const outcomes = [await outcome(), await outcome({{ ORT_DISABLE_TELEMETRY: "1" }})];
        process.env.ORT_DISABLE_TELEMETRY = 1;
        answer([...outcomes, await outcome()]);""")
    assert unset == only_in_worker
    assert "ORT_DISABLE_TELEMETRY = 1 in the main thread" in unset
    assert in_main == "loaded"


def test_a_storage_of_version_1_gets_the_upgrade_step_and_the_step_works(script):
    stored = json.loads((VERSION_1 / "indexed-db.json").read_text())
    old = [event for (user, _), event in stored["database"]["stores"]["events"] if user == "ana"]
    without_put, without_ids, scores, without_items = script(f"""
        let events = {json.dumps(old)};
        const storage = {{ version: 0, read: async () => ({{ events, places: [] }}), add: async () => {{}} }};
        const withoutPut = await client.load(read, ort, storage).catch(String);
        storage.put = async () => {{}};
        const withoutIds = await (await client.load(read, ort, storage)).recommend("ana").catch(String);
        storage.upgrade = async (scale) => void (events = client.upgradeEvents(events, scale));
        const upgraded = await client.load(read, ort, storage);
        const {{ items }} = await upgraded.recommend("ana", {{ weather: "sunny" }});
        const scores = Object.fromEntries(items.map(({{ item, score }}) => [item, score]));
        answer([withoutPut, withoutIds, scores, await upgraded.setItem("new").catch(String)]);""")
    assert without_items == "StorageError: To change items, a storage needs `readItems` and `putItem`."
    assert without_put == without_ids
    assert "To upgrade one from 0.1, see docs/phone.md" in without_put
    assert scores == pytest.approx(stored["answer"], abs=2e-3)
