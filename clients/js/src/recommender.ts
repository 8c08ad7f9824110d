// The recommender that an application calls. api.ts describes its methods.

import type { Recommender } from "./api.js";
import { asId, type Id } from "./arguments.js";
import { type Bundle, openBundle } from "./bundle.js";
import { refuse, storageFailed } from "./errors.js";
import { newId } from "./events.js";
import type { ExtraMethods } from "./extras.js";
import { feedbackEvent } from "./feedback.js";
import { listFor } from "./listing.js";
import type { BundleFiles } from "./manifest.js";
import type { Onnxruntime } from "./onnxruntime.js";
import { type LoadExtras, peopleIn } from "./people.js";
import { type Person, UPGRADE_STEP } from "./person.js";
import { queue } from "./queue.js";
import type { ProfileStorage } from "./storage.js";

export async function openRecommender(
  files: BundleFiles,
  ort: Onnxruntime,
  storage: ProfileStorage,
  loadExtras: LoadExtras,
): Promise<Recommender> {
  if (!("put" in Object(storage))) storageFailed(UPGRADE_STEP);
  const bundle = await openBundle(files, ort);
  await storage.upgrade?.(bundle.manifest.scale).catch(async (error: unknown) => {
    await bundle.close();
    throw error;
  });
  return recommender(bundle, storage, loadExtras);
}

function recommender(bundle: Bundle, storage: ProfileStorage, loadExtras: LoadExtras): Recommender {
  const people = peopleIn(storage, bundle, loadExtras);
  const inTurn = queue();
  let isClosed = false;

  const whileOpen = <T>(task: () => Promise<T>) =>
    inTurn(() => (isClosed ? refuse("The recommender is closed.") : task()));
  const withPerson = <T>(user: Id, task: (person: Person) => Promise<T>) =>
    whileOpen(async () => task(await people.person(user)));
  const extra = <Name extends keyof ExtraMethods>(name: Name) =>
    ((...values: unknown[]) =>
      whileOpen(async () => {
        const method = (await loadExtras()).extraMethods(people)[name];
        return (method as (...values: unknown[]) => Promise<unknown>)(...values);
      })) as ExtraMethods[Name];

  return {
    manifest: bundle.manifest,

    recommend: (user, sensed, options) =>
      withPerson(user, async (person) => {
        const situation = bundle.reader.read(sensed, person.places);
        return {
          items: await listFor(person, situation, options ?? {}, loadExtras),
          context: Object.fromEntries(situation.used),
          ignored: Object.fromEntries(situation.ignored),
        };
      }),

    feedback: (user, item, sensed, rating = null, eventId) =>
      withPerson(user, async (person) => {
        const event = feedbackEvent(person, item, sensed, rating, eventId ?? newId());
        if (!person.ids.has(event.id)) await people.store(person, [event], [...person.events, event]);
        return event.id;
      }),

    // Without reading first, so that a profile that cannot be read can still be erased.
    forget: (user) =>
      inTurn(() => {
        people.drop();
        return storage.forget(asId(user, "The user"));
      }),

    predict: extra("predict"),
    explain: extra("explain"),
    similar: extra("similar"),
    undo: extra("undo"),
    skip: extra("skip"),
    history: extra("history"),
    addHistory: extra("addHistory"),
    setPlace: extra("setPlace"),
    removePlace: extra("removePlace"),
    setItem: extra("setItem"),
    retireItem: extra("retireItem"),

    close: () =>
      inTurn(() => {
        isClosed = true;
        return bundle.close();
      }),
  };
}
