// Making an event of what a person has just done.

import { asEventId, asId, type Id, inRange } from "./arguments.js";
import { writeTime } from "./context/clock.js";
import { type Labels, labelsOf, type Sensed } from "./context/reader.js";
import { eventAfter, type HistoryEvent, USAGE_SCALE } from "./events.js";
import type { Person } from "./person.js";

export function circumstances({ bundle, places }: Person, sensed?: Sensed): [time: string | null, labels: Labels] {
  const situation = bundle.reader.read(sensed, places);
  return [situation.moment ? writeTime(situation.moment) : null, labelsOf(situation)];
}

export function feedbackEvent(
  person: Person,
  item: Id,
  sensed: Sensed | undefined,
  rating: number | null,
  id: Id,
): HistoryEvent {
  const { scale } = person.bundle.manifest;
  if (rating !== null) inRange(rating, "The rating", scale?.low ?? 0, scale?.high);
  if (!scale && rating) rating = null; // a usage log has uses and dislikes only
  const [time, labels] = circumstances(person, sensed);
  return eventAfter(person.events.at(-1), {
    id: asEventId(id),
    time,
    item: asId(item, "The item"),
    labels,
    rating,
    scale: rating === null ? null : (scale ?? USAGE_SCALE),
  });
}
