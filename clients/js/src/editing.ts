// The changes to a user's profile other than a feedback.

import { asEventId, asId, asIds, checkSize, type Id, type Ids, inRange, labelKey } from "./arguments.js";
import type { Place } from "./context/places.js";
import type { Sensed } from "./context/reader.js";
import { newEvents } from "./event-checks.js";
import { eventAfter, type HistoryEvent, newId, sorted } from "./events.js";
import { circumstances } from "./feedback.js";
import type { People } from "./people.js";
import type { Person } from "./person.js";

const MAX_SKIPPED = 1024;

export function undo(people: People, person: Person, eventId: Id): Promise<void> {
  const id = asEventId(eventId);
  const kept = person.events.filter((event) => event.id !== id);
  return people.store(person, [{ id, undone: true }], kept);
}

export function skip(people: People, person: Person, items: Ids, sensed?: Sensed): Promise<void> {
  const [time, labels] = circumstances(person, sensed);
  let latest = person.events.at(-1);
  const skips = [...new Set(asIds(items, "items", MAX_SKIPPED))].map((item) => {
    const event: HistoryEvent = { id: newId(), time, item, labels, rating: null, scale: null, kind: "skip" };
    return (latest = eventAfter(latest, event));
  });
  return people.store(person, skips, person.events.concat(skips));
}

export async function addHistory(people: People, person: Person, events: unknown): Promise<number> {
  const added = newEvents(events, person.ids);
  await people.store(person, added, sorted(person.events.concat(added)));
  return added.length;
}

function placesBesides(person: Person, name: string): Place[] {
  const key = labelKey(asId(name, "The name"));
  return person.places.filter((place) => labelKey(place.name) !== key);
}

export function setPlace({ storage }: People, person: Person, place: Place): Promise<void> {
  inRange(place.latitude, "latitude", -90, 90);
  inRange(place.longitude, "longitude", -180, 180);
  inRange(place.radiusM, "radiusM", 1);
  const places = [...placesBesides(person, place.name), { ...place, name: asId(place.name, "The name") }];
  checkSize(places.length, "The list of places");
  return storage.setPlaces(person.user, places);
}

export const removePlace = ({ storage }: People, person: Person, name: string): Promise<void> =>
  storage.setPlaces(person.user, placesBesides(person, name));
