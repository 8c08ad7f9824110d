// The events that release 0.1 stored. They had no ID, no UTC offset and no scale.

import { isPlausible, writeTime } from "../context/clock.js";
import type { Labels } from "../context/reader.js";
import { eventAfter, type HistoryEvent, type Scale, USAGE_SCALE } from "../events.js";

export interface Version1Event {
  item: string;
  conditions: Labels;
  rating: number | null;
  timeS: number;
}

const hex = (value: number, digits: number) => value.toString(16).padStart(digits, "0").slice(-digits);

/** A rating outside the bundle's scale was given under an earlier bundle. */
const widened = ({ low, high, liked_from }: Scale, rating: number): Scale => ({
  low: Math.min(low, rating),
  high: Math.max(high, rating),
  liked_from,
});

/** Converts one user's events, oldest first. The same events always get the same IDs. `scale` is the manifest's. */
export function upgradeEvents(events: Version1Event[], scale: Scale | null): HistoryEvent[] {
  let latest: HistoryEvent | undefined;
  return events.map(({ item, conditions, rating, timeS }, place) => {
    const time = isPlausible(timeS) ? writeTime([timeS, timeS]).replace("+00:00", "Z") : null;
    return (latest = eventAfter(latest, {
      id: "e0" + hex(Math.round(1000 * timeS), 11) + hex(place, 4),
      time,
      item,
      labels: conditions,
      rating,
      scale: rating === null ? null : widened(scale ?? USAGE_SCALE, rating),
    }));
  });
}
