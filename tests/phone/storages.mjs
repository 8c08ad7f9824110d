// Node's own test runner, on the durable storages. test_node.py runs it.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, mkdtempSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { memoryStorage } from "../../clients/js/dist/index.js";
import { fileStorage } from "../../clients/js/dist/node.js";
import { keyValueStorage } from "../../clients/js/dist/react-native.js";

const HOME = { name: "home", latitude: 41.387, longitude: 2.17, radiusM: 150 };
const EMPTY = { events: [], places: [] };
const newFolder = () => join(mkdtempSync("storage-"), "profiles");
const events = (count, prefix = "e") =>
  Array.from({ length: count }, (_, n) => ({ id: prefix + n, item: `item ${prefix}${n};`, labels: {} }));
const filesIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .map((name) => join(folder, name))
    .filter((path) => statSync(path).isFile());

/** An AsyncStorage whose app is killed after `writesLeft` more writes. */
function textStore() {
  const write = (change) => (store.writesLeft-- > 0 ? Promise.resolve(change()) : Promise.reject(Error("killed")));
  const store = {
    texts: new Map(),
    writesLeft: Infinity,
    getItem: async (key) => store.texts.get(key) ?? null,
    setItem: (key, text) => write(() => store.texts.set(key, text)),
    removeItem: (key) => write(() => store.texts.delete(key)),
  };
  return store;
}

// Each gives a function that opens the same profiles anew.
const KINDS = {
  memory: (storage = memoryStorage()) => () => storage,
  files: (folder = newFolder()) => () => fileStorage(folder),
  "key-value": (store = textStore()) => () => keyValueStorage(store),
}; // prettier-ignore

for (const [kind, make] of Object.entries(KINDS)) {
  test(`${kind} keeps the contract`, async () => {
    const open = make();
    const [storage, other] = [open(), open()];
    const [user, many, before] = ["../__proto__", events(600), other.version];
    assert.deepEqual(await storage.read(user), EMPTY);
    await storage.put(user, many.slice(0, 256));
    await storage.put(user, many.slice(256));
    await storage.put("someone else", events(1));
    await storage.setPlaces(user, [HOME]);
    assert.equal(other.version, before + 4);
    assert.deepEqual(await other.read(user), { events: many, places: [HOME] });

    const marks = ["e300", "not here yet"].map((id) => ({ id, undone: true }));
    await storage.put(user, marks);
    await other.put(user, [many[300], { ...many[0], id: "not here yet" }]);
    assert.deepEqual((await open().read(user)).events, [...many.with(300, marks[0]), marks[1]]);

    await storage.forget(user);
    assert.deepEqual(await other.read(user), EMPTY);
    assert.deepEqual((await other.read("someone else")).events, events(1));
  });

  test(`${kind} keeps each item's latest change, whoever is forgotten`, async () => {
    const open = make();
    const [storage, before] = [open(), open().version];
    const changes = events(40).map(({ item }) => ({ item, title: "first", position: [] }));
    changes.push({ item: changes[7].item, retired: true });
    for (const change of changes) await storage.putItem(change);
    assert.equal(open().version, before + 41);
    for (const user of ["items", "null", "", changes[0].item]) await storage.forget(user);
    const latest = (some) => new Map(some.map((change) => [change.item, change]));
    assert.deepEqual(latest(await open().readItems()), latest(changes));
  });
}

test("key-value loses nothing that it confirmed, and forgets everything, wherever the app is killed", async () => {
  for (let writes = 0; writes < 6; writes++) {
    const store = textStore();
    const storage = keyValueStorage(store);
    const killedIn = async (task) => {
      store.writesLeft = writes;
      await task().catch((error) => assert.equal(error.name, "StorageError"));
      store.writesLeft = Infinity;
    };
    await storage.put("me", events(250));
    await killedIn(() => storage.put("me", events(600, "sent")));
    await storage.put("me", events(600, "sent"));
    assert.deepEqual((await storage.read("me")).events, [...events(250), ...events(600, "sent")]);
    await storage.put("me", [{ id: "sent1", undone: true }]);
    assert.ok(![...store.texts.values()].join().includes("item sent1;"));
    await killedIn(() => storage.forget("me"));
    await storage.forget("me");
    assert.equal(store.texts.size, 0);
  }
});

test("files are private, pass over a write that was cut short, report damage and can still be erased", async () => {
  const folder = newFolder();
  const storage = fileStorage(folder);
  await storage.put("me", events(1));
  const log = filesIn(folder).find((path) => path.includes("events"));
  assert.equal(statSync(log).mode & 0o077, 0);
  appendFileSync(log, readFileSync(log).subarray(0, 20));
  await storage.put("me", events(1, "later"));
  assert.deepEqual((await storage.read("me")).events, [...events(1), ...events(1, "later")]);

  writeFileSync(log, readFileSync(log, "utf8").replace("{", "?"));
  await assert.rejects(storage.read("me"), { name: "StorageError" });
  await storage.forget("me");
  assert.deepEqual(filesIn(folder), [join(folder, "writes")]);
});

test("files keep every confirmed event of two processes that are killed as they write", async () => {
  const folder = newFolder();
  const confirmed = ["a", "b"].map(async (name) => {
    const code = `
      const { fileStorage } = await import("${new URL("../../clients/js/dist/node.js", import.meta.url)}");
      for (let n = 0; ; n++) {
        await fileStorage(process.argv[1]).put("me", [{ id: "${name}" + n, item: "x" }]);
        console.log("${name}" + n);
      }`;
    const writer = spawn(process.execPath, ["--input-type=module", "--eval", code, folder]);
    let printed = "";
    writer.stdout.on("data", (text) => (printed += text).length > 150 && writer.kill("SIGKILL"));
    await once(writer, "close");
    return printed.trim().split("\n");
  });
  const ids = (await Promise.all(confirmed)).flat();
  const stored = new Set((await fileStorage(folder).read("me")).events.map(({ id }) => id));
  assert.ok(ids.length > 60 && ids.every((id) => stored.has(id)));
});
