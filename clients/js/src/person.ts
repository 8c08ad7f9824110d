// What a recommender holds of one user between calls.

import type { Bundle } from "./bundle.js";
import type { Place } from "./context/places.js";
import { storageFailed } from "./errors.js";
import { type HistoryEvent, sorted } from "./events.js";
import { windowOf } from "./history.js";
import { foldHistory, type Ranker } from "./ranking.js";
import { type Refusals, refusalsIn } from "./refusals.js";
import type { Profile } from "./storage.js";

export const UPGRADE_STEP = "A storage needs `put`, and events with IDs. To upgrade one from 0.1, see docs/phone.md.";

export interface Person {
  /** Oldest first. */
  events: HistoryEvent[];
  /** The IDs of the events, and of those that were undone. */
  ids: Set<string>;
  places: Place[];
  /** Made from the events when first needed. */
  ranker?: Ranker;
  refusals?: Refusals;
  seen?: number[];
}

export function personFrom({ events, places }: Profile): Person {
  if (!events.every((event) => "id" in event)) storageFailed(UPGRADE_STEP);
  const ids = new Set(events.map((event) => event.id));
  return { events: sorted(events.filter((event) => "item" in event)), ids, places };
}

const withoutSkips = ({ events }: Person) => events.filter((event) => event.kind !== "skip");

export const rankerOf = async (bundle: Bundle, person: Person): Promise<Ranker> =>
  (person.ranker ??= await foldHistory(bundle, windowOf(bundle, withoutSkips(person))));

/** Every row that the user has met, however long ago. None while the ranker holds the whole history. */
export function seenBy({ manifest, catalogue }: Bundle, person: Person): number[] {
  if (!person.seen) {
    const items = withoutSkips(person).map((event) => event.item);
    const distinct = items.length < manifest.state_events ? [] : [...new Set(items)];
    person.seen = distinct.map(catalogue.row).filter((row) => row >= 0);
  }
  return person.seen;
}

export const refusalsOf = (person: Person): Refusals => (person.refusals ??= refusalsIn(person.events));
