// Profiles in a browser's IndexedDB.

import type { Place } from "../context/places.js";
import { storageFailed } from "../errors.js";
import type { ItemChange, ProfileStorage, StoredEvent } from "../storage.js";
import { upgradeEvents, type Version1Event } from "./version-1.js";

const VERSION = 2;
// The keys are [user, ID], user, version 1's [user, number], and item.
const STORES = ["history", "places", "events", "items"];
const TIDYING_MS = 250; // a read while Chromium rewrites its files would keep the old ones on the disk

type Task<T> = (history: IDBObjectStore, places: IDBObjectStore, version1: IDBObjectStore, items: IDBObjectStore) => T;

/** An array sorts after every text and number. */
const eventsOf = (user: string) => IDBKeyRange.bound([user], [user, []]);

export interface IndexedDbStorage extends ProfileStorage {
  /** Deletes the database, with every user and item change in it. After `forget` alone, a browser's files may still hold old values. */
  erase(): Promise<void>;
}

const finished = (request: IDBRequest) => new Promise((resolve) => (request.onsuccess = request.onerror = resolve));

/**
 * Makes Chromium write out what it holds in memory and remove its replaced files, which it does whenever a database
 * is deleted. It wipes a deleted database's values only from files that were written before.
 */
async function flush(name: string): Promise<void> {
  const unusedName = `${name} (erasing)`;
  const opening = indexedDB.open(unusedName);
  await finished(opening);
  if (!opening.error) opening.result.close();
  await finished(indexedDB.deleteDatabase(unusedName));
}

/** Give each application on one origin a `name` of its own. Other tabs see each write. */
export function indexedDbStorage(name = "cars-edge"): IndexedDbStorage {
  if (!("indexedDB" in globalThis)) storageFailed("No IndexedDB here: pass a storage.");
  const tabs = new BroadcastChannel(name);
  tabs.onmessage = () => storage.version++;

  // A connection per transaction: a browser may close one that is kept while the page is in the background.
  const transact = async <T>(mode: IDBTransactionMode, task: Task<T>) => {
    try {
      const opening = indexedDB.open(name, VERSION);
      opening.onupgradeneeded = () => {
        const database = opening.result;
        for (const store of STORES) if (!database.objectStoreNames.contains(store)) database.createObjectStore(store);
      };
      await finished(opening);
      if (opening.error) throw opening.error;
      const transaction = opening.result.transaction(STORES, mode, { durability: "strict" });
      opening.result.close(); // waits for the transaction
      const result = task(...(STORES.map((store) => transaction.objectStore(store)) as Parameters<Task<T>>));
      await new Promise((resolve, reject) => {
        transaction.oncomplete = resolve;
        transaction.onabort = () => reject(transaction.error!);
      });
      return result;
    } catch (error) {
      storageFailed(`IndexedDB failed (${String(error)}).`);
    }
  };

  const write = async (task: Task<unknown>) => {
    await transact("readwrite", task);
    tabs.postMessage(++storage.version);
  };

  const storage: IndexedDbStorage & { version: number } = {
    version: 0,
    // One transaction, so a page that is closed halfway loses nothing.
    upgrade: (scale) =>
      transact("readwrite", (history, _, version1) => {
        const [keys, values] = [version1.getAllKeys(), version1.getAll()];
        values.onsuccess = () => {
          const byUser = new Map<string, Version1Event[]>();
          for (const [place, [user]] of (keys.result as [string][]).entries()) {
            if (!byUser.has(user)) byUser.set(user, []);
            byUser.get(user)!.push(values.result[place] as Version1Event);
          }
          for (const [user, events] of byUser) {
            for (const event of upgradeEvents(events, scale)) history.put(event, [user, event.id]);
            version1.delete(eventsOf(user));
          }
        };
      }),
    async read(user) {
      const found = await transact("readonly", (history, places) => [history.getAll(eventsOf(user)), places.get(user)]);
      return { events: found[0]!.result as StoredEvent[], places: (found[1]!.result ?? []) as Place[] };
    },
    put: (user, events) =>
      write((history) => {
        for (const event of events) {
          // Another tab may just have undone it, so `add` must fail where the ID is taken, and only that.
          const writing = history["undone" in event ? "put" : "add"](event, [user, event.id]);
          writing.onerror = (failure) => {
            if (writing.error!.name === "ConstraintError") failure.preventDefault();
          };
        }
      }),
    setPlaces: (user, stored) => write((_, places) => places.put(stored, user)),
    forget: (user) => write((history, places) => [history.delete(eventsOf(user)), places.delete(user)]),
    readItems: async () => (await transact("readonly", (...[, , , items]) => items.getAll())).result as ItemChange[],
    putItem: (change) => write((...[, , , items]) => items.put(change, change.item)),
    async erase() {
      await flush(name);
      const deleting = indexedDB.deleteDatabase(name);
      await finished(deleting);
      if (deleting.error) storageFailed(`IndexedDB failed (${String(deleting.error)}).`);
      await new Promise((resolve) => setTimeout(resolve, TIDYING_MS));
      await flush(name);
      tabs.postMessage(++storage.version);
    },
  };
  return storage;
}
