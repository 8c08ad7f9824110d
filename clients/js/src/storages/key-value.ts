// Profiles in a store of texts. Events are kept in pages, since Android cannot read a value of over 2 MB.

import type { Place } from "../context/places.js";
import { crc32 } from "../crc32.js";
import { storageFailed } from "../errors.js";
import { queue } from "../queue.js";
import type { ItemChange, ProfileStorage, StoredEvent } from "../storage.js";
import { encode } from "../utf8.js";
import { merged } from "./merging.js";

/** The part of React Native's AsyncStorage that is used. */
export interface KeyValueStore {
  getItem(key: string): Promise<string | null>;
  setItem(key: string, value: string): Promise<void>;
  removeItem(key: string): Promise<void>;
}

const PAGE_EVENTS = 256;
const ITEM_PAGES = 32; // a checksum of its ID gives each item its page
const DEVICE = null; // in the place of a user, in the keys of those pages

// Shared by every storage of the app, so that two on one store see each other's writes.
const inTurn = queue();
let version = 0;

/** Give each application in one store a `name` of its own. */
export function keyValueStorage(store: KeyValueStore, name = "cars-edge"): ProfileStorage {
  type Part = "places" | "last page" | number;
  const key = (user: string | null, part: Part) => JSON.stringify([name, user, part]);
  const get = async (user: string | null, part: Part): Promise<unknown> =>
    JSON.parse((await store.getItem(key(user, part))) ?? "null");
  const set = (user: string | null, part: Part, value: unknown) =>
    store.setItem(key(user, part), JSON.stringify(value));
  const page = async (user: string, number: number) => ((await get(user, number)) ?? []) as StoredEvent[];
  const itemPage = async (number: number) => ((await get(DEVICE, number)) ?? []) as ItemChange[];

  const guarded = <T>(task: () => Promise<T>) =>
    inTurn(task).catch((error: unknown) => storageFailed(`The storage failed (${String(error)}).`));
  const write = (task: () => Promise<void>) => guarded(() => task().finally(() => version++));

  async function allPages(user: string): Promise<StoredEvent[][]> {
    const pages = [];
    for (let next; (next = await page(user, pages.length)).length;) pages.push(next);
    return pages;
  }

  async function append(user: string, events: StoredEvent[]): Promise<void> {
    // Only a hint, which spares reading the full pages: the app may have been killed before it was written.
    const hint = ((await get(user, "last page")) ?? 0) as number;
    let number = hint;
    for (let done = 0; done < events.length; number++) {
      const held = await page(user, number);
      const added = events.slice(done, (done += PAGE_EVENTS - held.length));
      if (added.length) await set(user, number, held.concat(added));
    }
    if (number - 1 > hint) await set(user, "last page", number - 1);
  }

  /** Writes each mark over its event, and returns those that found none. */
  async function overwrite(user: string, marks: StoredEvent[]): Promise<StoredEvent[]> {
    const byId = new Map(marks.map((mark) => [mark.id, mark]));
    const found = new Set<string>();
    for (const [number, events] of (await allPages(user)).entries()) {
      const hits = events.filter(({ id }) => byId.has(id));
      for (const { id } of hits) found.add(id);
      const changed = events.map((event) => byId.get(event.id) ?? event);
      if (hits.length) await set(user, number, changed);
    }
    return marks.filter(({ id }) => !found.has(id));
  }

  return {
    get version() {
      return version;
    },
    read: (user) =>
      guarded(async () => ({
        events: merged((await allPages(user)).flat()),
        places: ((await get(user, "places")) ?? []) as Place[],
      })),
    put: (user, events) =>
      write(async () => {
        const marks = events.filter((event) => "undone" in event);
        const unplaced = marks.length ? await overwrite(user, marks) : [];
        await append(user, [...events.filter((event) => "item" in event), ...unplaced]);
      }),
    setPlaces: (user, places) => write(() => set(user, "places", places)),
    forget: (user) =>
      write(async () => {
        const parts: Part[] = [];
        while ((await store.getItem(key(user, parts.length))) !== null) parts.push(parts.length);
        // The last page goes first, so that whatever a kill leaves can still be found and erased.
        for (const part of ["places", "last page", ...parts.reverse()] as const)
          await store.removeItem(key(user, part));
      }),
    readItems: () =>
      guarded(async () => (await Promise.all(Array.from({ length: ITEM_PAGES }, (_, at) => itemPage(at)))).flat()),
    putItem: (change) =>
      write(async () => {
        const number = crc32(encode(change.item)) % ITEM_PAGES;
        const others = (await itemPage(number)).filter(({ item }) => item !== change.item);
        await set(DEVICE, number, [...others, change]);
      }),
  };
}
