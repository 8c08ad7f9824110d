// The recommender that an application calls. api.ts describes its methods.

import type { Recommender } from "./api.js";
import { asEventId, asId, asIds, checkSize, type Id, inRange, labelKey } from "./arguments.js";
import { type Bundle, openBundle } from "./bundle.js";
import { writeTime } from "./context/clock.js";
import type { Place } from "./context/places.js";
import { labelsOf, type Sensed } from "./context/reader.js";
import { refuse, storageFailed } from "./errors.js";
import { eventAfter, type HistoryEvent, newId, sorted, USAGE_SCALE } from "./events.js";
import type * as Extras from "./extras.js";
import { listFor } from "./listing.js";
import type { BundleFiles } from "./manifest.js";
import type { Onnxruntime } from "./onnxruntime.js";
import { type Person, personFrom, rankerOf, refusalsOf, UPGRADE_STEP } from "./person.js";
import { queue } from "./queue.js";
import type { Ranker } from "./ranking.js";
import type { ProfileStorage, StoredEvent } from "./storage.js";

/** Gives the parts that lists and feedback do not need, so that a page may fetch them when first needed. */
export type LoadExtras = () => Promise<typeof Extras> | typeof Extras;

const CACHED_USERS = 64;
const MAX_SKIPPED = 1024;

export async function openRecommender(
  files: BundleFiles,
  ort: Onnxruntime,
  storage: ProfileStorage,
  extras: LoadExtras,
): Promise<Recommender> {
  if (!("put" in Object(storage))) storageFailed(UPGRADE_STEP);
  const bundle = await openBundle(files, ort);
  await storage.upgrade?.(bundle.manifest.scale).catch(async (error: unknown) => {
    await bundle.close();
    throw error;
  });
  return recommender(bundle, storage, extras);
}

function recommender(bundle: Bundle, storage: ProfileStorage, extras: LoadExtras): Recommender {
  const { manifest, reader } = bundle;
  const { scale } = manifest;
  const inTurn = queue();
  const people = new Map<string, Person>();
  let version = 0; // the storage's, when `people` was last right
  let isClosed = false;

  const withPerson = <T>(user: Id, task: (person: Person, id: string) => T | Promise<T>) =>
    inTurn(async () => {
      if (isClosed) refuse("The recommender is closed.");
      const id = asId(user, "The user");
      if (version !== storage.version || people.size > CACHED_USERS) people.clear();
      version = storage.version;
      if (!people.has(id)) people.set(id, personFrom(await storage.read(id)));
      return task(people.get(id)!, id);
    });

  /** Stores `changes`, after which the user's history is `events`. It is folded here, so the next list only ranks. */
  const store = async (before: Person, user: string, changes: StoredEvent[], events: HistoryEvent[], kept?: Ranker) => {
    if (!changes.length) return;
    await storage.put(user, changes);
    version++; // this write needs no second reading; anyone else's still does
    const person = { events, ids: before.ids, places: before.places, ranker: kept };
    for (const { id } of changes) person.ids.add(id);
    people.set(user, person);
    refusalsOf(person);
    await rankerOf(bundle, person);
  };

  /** The time and the labels of a new event. */
  const circumstances = (person: Person, sensed?: Sensed) => {
    const situation = reader.read(sensed, person.places);
    return [situation.moment ? writeTime(situation.moment) : null, labelsOf(situation)] as const;
  };

  const placesBesides = (person: Person, name: string): Place[] => {
    const key = labelKey(asId(name, "The name"));
    return person.places.filter((place) => labelKey(place.name) !== key);
  };

  return {
    manifest,

    recommend: (user, sensed, options) =>
      withPerson(user, async (person) => {
        const situation = reader.read(sensed, person.places);
        return {
          items: await listFor(bundle, person, situation, options ?? {}),
          context: Object.fromEntries(situation.used),
          ignored: Object.fromEntries(situation.ignored),
        };
      }),

    predict: (user, items, sensed) =>
      withPerson(user, async (person) => (await extras()).predict(bundle, person, items, sensed)),

    feedback: (user, item, sensed, rating = null, eventId) =>
      withPerson(user, async (person, id) => {
        if (rating !== null) inRange(rating, "The rating", scale?.low ?? 0, scale?.high);
        if (!scale && rating) rating = null; // a usage log has uses and dislikes only
        const [time, labels] = circumstances(person, sensed);
        const event = eventAfter(person.events.at(-1), {
          id: asEventId(eventId ?? newId()),
          time,
          item: asId(item, "The item"),
          labels,
          rating,
          scale: rating === null ? null : (scale ?? USAGE_SCALE),
        });
        if (!person.ids.has(event.id)) await store(person, id, [event], [...person.events, event]);
        return event.id;
      }),

    undo: (user, eventId) =>
      withPerson(user, (person, id) => {
        const undone = asEventId(eventId);
        const kept = person.events.filter((event) => event.id !== undone);
        return store(person, id, [{ id: undone, undone: true }], kept);
      }),

    skip: (user, items, sensed) =>
      withPerson(user, (person, id) => {
        const [time, labels] = circumstances(person, sensed);
        let latest = person.events.at(-1);
        const skips = [...new Set(asIds(items, "items", MAX_SKIPPED))].map((item) => {
          const skip: HistoryEvent = { id: newId(), time, item, labels, rating: null, scale: null, kind: "skip" };
          return (latest = eventAfter(latest, skip));
        });
        return store(person, id, skips, person.events.concat(skips), person.ranker);
      }),

    // A copy, so that the caller cannot change what is cached.
    history: (user) => withPerson(user, (person) => JSON.parse(JSON.stringify(person.events)) as HistoryEvent[]),

    addHistory: (user, events) =>
      withPerson(user, async (person, id) => {
        const added = (await extras()).newEvents(events, person.ids);
        await store(person, id, added, sorted(person.events.concat(added)));
        return added.length;
      }),

    explain: (user, item, sensed) =>
      withPerson(user, async (person) => (await extras()).explain(bundle, person, item, sensed)),

    // Without reading first, so that a profile that cannot be read can still be erased.
    forget: (user) =>
      inTurn(() => {
        people.clear();
        return storage.forget(asId(user, "The user"));
      }),

    setPlace: (user, name, latitude, longitude, radiusM = 150) =>
      withPerson(user, (person, id) => {
        inRange(latitude, "latitude", -90, 90);
        inRange(longitude, "longitude", -180, 180);
        inRange(radiusM, "radiusM", 1);
        const places = [...placesBesides(person, name), { name: asId(name, "The name"), latitude, longitude, radiusM }];
        checkSize(places.length, "The list of places");
        return storage.setPlaces(id, places);
      }),

    removePlace: (user, name) => withPerson(user, (person, id) => storage.setPlaces(id, placesBesides(person, name))),

    close: () =>
      inTurn(() => {
        isClosed = true;
        return bundle.close();
      }),
  };
}
