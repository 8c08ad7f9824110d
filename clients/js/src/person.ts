// What a recommender holds of one user between calls.

import type { Bundle } from "./bundle.js";
import type { Place } from "./context/places.js";
import { storageFailed } from "./errors.js";
import { type HistoryEvent, sorted } from "./events.js";
import { windowOf } from "./history.js";
import { type Ranker, rankerFor } from "./ranking.js";
import type { Refusals } from "./refusals.js";
import type { Profile } from "./storage.js";
import type { Learnt } from "./user-state.js";

export const UPGRADE_STEP = "A storage needs `put`, and events with IDs. To upgrade one from 0.1, see docs/phone.md.";

export interface Person {
  bundle: Bundle;
  user: string;
  /** Oldest first. */
  events: HistoryEvent[];
  /** The IDs of the events, and of those that were undone. */
  ids: Set<string>;
  places: Place[];
  /** Only where the events hold a dislike or a skip. */
  refusals?: Refusals;
  /** Made from the events when first needed. */
  ranker?: Ranker;
  seen?: number[];
}

export function personFrom(bundle: Bundle, user: string, { events, places }: Profile): Person {
  if (!events.every((event) => "id" in event)) storageFailed(UPGRADE_STEP);
  const ids = new Set(events.map((event) => event.id));
  return { bundle, user, events: sorted(events.filter((event) => "item" in event)), ids, places };
}

export const withoutSkips = ({ events }: Person): HistoryEvent[] => events.filter((event) => event.kind !== "skip");

/** `learnt` is from a fold of the start of this same history. */
export async function rankerOf(person: Person, learnt?: Learnt): Promise<Ranker> {
  if (!person.ranker) {
    const events = withoutSkips(person);
    person.ranker = await rankerFor(person.bundle, windowOf(person.bundle, events), events.length, learnt);
  }
  return person.ranker;
}
