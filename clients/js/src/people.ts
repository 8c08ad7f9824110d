// Each user's state and this device's items, kept until someone else writes to the storage.

import { asId, type Id } from "./arguments.js";
import type { Bundle } from "./bundle.js";
import { type HistoryEvent, isDislike } from "./events.js";
import type * as Extras from "./extras.js";
import { type Person, personFrom, rankerOf } from "./person.js";
import type { ItemChange, ProfileStorage, StoredEvent } from "./storage.js";

const CACHED_USERS = 64;

/** Gives the parts that a plain list and a feedback do not need, so that a page may fetch them when first needed. */
export type LoadExtras = () => Promise<typeof Extras> | typeof Extras;

export interface People {
  /** Without this device's changes to its items. */
  opened: Bundle;
  storage: ProfileStorage;
  itemChanges: () => Promise<ReadonlyMap<string, ItemChange>>;
  /** With those changes. */
  current: () => Promise<Bundle>;
  person: (user: Id) => Promise<Person>;
  /** Stores `written`, after which the user's history is `events`. It is folded here, so the next list only ranks. */
  store: (before: Person, written: StoredEvent[], events: HistoryEvent[]) => Promise<void>;
  storeItem: (change: ItemChange) => Promise<void>;
  drop: () => void;
}

export function peopleIn(storage: ProfileStorage, opened: Bundle, extras: LoadExtras): People {
  const cache = new Map<string, Person>();
  let changes = new Map<string, ItemChange>();
  let bundle: Bundle | undefined;
  let version: number | undefined; // the storage's, when all this was last right

  const drop = () => {
    cache.clear();
    bundle = undefined;
  };

  const itemChanges = async () => {
    const latest = storage.version;
    if (version !== latest) {
      drop();
      changes = new Map((await storage.readItems?.())?.map((change) => [change.item, change]));
      version = latest;
    }
    return changes;
  };

  const current = async () => {
    const { size } = await itemChanges();
    return (bundle ??= size ? (await extras()).withChanges(opened, changes) : opened);
  };

  const refusalsIn = async (events: HistoryEvent[]) =>
    events.some((event) => event.kind === "skip" || isDislike(event)) ? (await extras()).refusalsIn(events) : undefined;

  return {
    opened,
    storage,
    itemChanges,
    current,
    drop,

    async person(id) {
      const [user, bundle] = [asId(id, "The user"), await current()];
      if (cache.size > CACHED_USERS) cache.clear();
      if (!cache.has(user)) {
        const person = personFrom(bundle, user, await storage.read(user));
        cache.set(user, { ...person, refusals: await refusalsIn(person.events) });
      }
      return cache.get(user)!;
    },

    async store(before, written, events) {
      if (!written.length) return;
      const { bundle, user, ids, places, ranker } = before;
      const refusals = await refusalsIn(events); // first, so that nothing is stored if the extras cannot be had
      await storage.put(user, written);
      version!++; // this write needs no second reading; anyone else's still does
      for (const { id } of written) ids.add(id);
      const known = before.events.length;
      const hasGrown = events[known - 1] === before.events[known - 1]; // at its end, and nowhere else
      const isSame = hasGrown && events.slice(known).every((event) => event.kind === "skip");
      const person = { bundle, user, events, ids, places, refusals, ranker: isSame ? ranker : undefined };
      cache.set(user, person);
      await rankerOf(person, hasGrown ? ranker?.learnt : undefined);
    },

    async storeItem(change) {
      await storage.putItem!(change);
      version!++;
      changes.set(change.item, change);
      drop(); // every user's state holds the items
    },
  };
}
