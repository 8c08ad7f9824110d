// Profiles in a folder, for Node. Events are only ever appended, so several processes can share it without a lock.

import { createHash, randomUUID } from "node:crypto";
import { statSync } from "node:fs";
import { appendFile, mkdir, open, readFile, rename, rm } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";

import type { Place } from "../context/places.js";
import { storageFailed } from "../errors.js";
import type { ItemChange, ProfileStorage, StoredEvent } from "../storage.js";
import { merged } from "./merging.js";

// A JSON text sequence (RFC 7464): a record that lacks its end was cut short by a kill, and was never confirmed.
const [RECORD_START, RECORD_END] = ["\x1e", "\n"];
const [EVENTS, PLACES, CHANGES] = ["events.json-seq", "places.json", "changes.json-seq"];

async function readIfPresent(path: string): Promise<string | undefined> {
  try {
    return await readFile(path, "utf8");
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
  }
}

async function readRecords<T>(path: string): Promise<T[]> {
  const records = ((await readIfPresent(path)) ?? "").split(RECORD_START);
  return records.filter((record) => record.endsWith(RECORD_END)).map((record) => JSON.parse(record) as T);
}

async function appendDurably(path: string, text: string): Promise<void> {
  const bytes = Buffer.from(text);
  const file = await open(path, "a", 0o600);
  try {
    // One call, so that another process's record cannot land in the middle.
    if ((await file.write(bytes)).bytesWritten < bytes.length) throw Error("the disk is full");
    await file.sync();
  } finally {
    await file.close();
  }
}

/** Makes the folder's new and removed names durable. Windows cannot open a folder. */
async function syncFolder(path: string): Promise<void> {
  if (process.platform === "win32") return;
  const folder = await open(path, "r");
  await folder.sync().finally(() => folder.close());
}

async function appendRecord(path: string, record: unknown): Promise<void> {
  await appendDurably(path, RECORD_START + JSON.stringify(record) + RECORD_END);
  await syncFolder(dirname(path));
}

/** `folder` is made at the first write, readable by its owner alone. */
export function fileStorage(folder: string): ProfileStorage {
  folder = resolve(folder);
  const counter = join(folder, "writes"); // one byte for each
  const folderOf = (user: string) => join(folder, createHash("sha256").update(user).digest("hex"));
  const itemsFolder = join(folder, "items");
  const failed = (error: unknown) => storageFailed(`The profiles in ${folder} failed (${String(error)}).`);

  const read = async (own: string) => ({
    events: merged((await readRecords<StoredEvent[]>(join(own, EVENTS))).flat()),
    places: JSON.parse((await readIfPresent(join(own, PLACES))) ?? "[]") as Place[],
  });

  const write = async (own: string, change: (own: string) => Promise<void>) => {
    try {
      const made = await mkdir(own, { recursive: true, mode: 0o700 });
      if (made && made !== own) await syncFolder(dirname(folder));
      await change(own);
      await syncFolder(folder);
      await appendFile(counter, ".");
    } catch (error) {
      failed(error);
    }
  };

  return {
    get version() {
      try {
        return statSync(counter, { throwIfNoEntry: false })?.size ?? 0;
      } catch (error) {
        return failed(error);
      }
    },
    read: (user) => read(folderOf(user)).catch(failed),
    put: (user, events) => write(folderOf(user), (own) => appendRecord(join(own, EVENTS), events)),
    setPlaces: (user, places) =>
      write(folderOf(user), async (own) => {
        const draft = join(own, randomUUID());
        await appendDurably(draft, JSON.stringify(places));
        await rename(draft, join(own, PLACES));
        await syncFolder(own);
      }),
    forget: (user) => write(folderOf(user), (own) => rm(own, { recursive: true })),
    readItems: () => readRecords<ItemChange>(join(itemsFolder, CHANGES)).catch(failed),
    putItem: (change) => write(itemsFolder, (own) => appendRecord(join(own, CHANGES), change)),
  };
}
