// What a plain list and a feedback do not need. In a page, a bundler makes it a chunk of its own.

import type { Recommender } from "./api.js";
import { addHistory, removePlace, setPlace, skip, undo } from "./editing.js";
import type { HistoryEvent } from "./events.js";
import { explain } from "./explaining/explanation.js";
import { retireItem, setItem } from "./item-changes.js";
import type { People } from "./people.js";
import { predict } from "./predicting.js";
import { similar } from "./similar.js";

export { withChanges } from "./device-items.js";
export { narrowedList } from "./narrowing.js";
export { refusalsIn } from "./refusals.js";

export type ExtraMethods = Omit<Recommender, "manifest" | "recommend" | "feedback" | "forget" | "close">;

export const extraMethods = (people: People): ExtraMethods => ({
  predict: async (user, items, sensed) => predict(await people.person(user), items, sensed),
  explain: async (user, item, sensed) => explain(await people.person(user), item, sensed),
  similar: async (item, k) => similar(await people.current(), item, k),
  undo: async (user, eventId) => undo(people, await people.person(user), eventId),
  skip: async (user, items, sensed) => skip(people, await people.person(user), items, sensed),
  // A copy, so that the caller cannot change what is cached.
  history: async (user) => JSON.parse(JSON.stringify((await people.person(user)).events)) as HistoryEvent[],
  addHistory: async (user, events) => addHistory(people, await people.person(user), events),
  setPlace: async (user, name, latitude, longitude, radiusM = 150) =>
    setPlace(people, await people.person(user), { name, latitude, longitude, radiusM }),
  removePlace: async (user, name) => removePlace(people, await people.person(user), name),
  setItem: (item, facts) => setItem(people, item, facts ?? {}),
  retireItem: (item) => retireItem(people, item),
});
