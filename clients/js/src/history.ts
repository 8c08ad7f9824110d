// A user's latest events as the graphs' history inputs.

import type { Bundle } from "./bundle.js";
import { type HistoryEvent, ratingOn, USAGE_SCALE } from "./events.js";
import type { Feed } from "./onnxruntime.js";

export type PastEvent = HistoryEvent;

/** Returns the distinct rows met, rising, and the tensors. An event on an item that this bundle lacks is left out. */
export function encodeHistory({ manifest, tensor, reader, catalogue }: Bundle, stored: PastEvent[]): [number[], Feed] {
  const events = stored
    .slice(-manifest.state_events)
    .map((event) => ({
      row: catalogue.row(event.item),
      at: reader.encode(event.labels),
      rating: ratingOn(manifest.scale ?? USAGE_SCALE, event),
      uses: Math.max(event.uses ?? 1, 1),
      told: event.kind ? 0 : 1,
    }))
    .filter((event) => event.row >= 0);
  const met = [...new Set(events.map((event) => event.row))].sort((a, b) => a - b);
  const slotOf = new Map(met.map((row, slot) => [row, slot]));
  // An empty history is one event with no uses.
  if (!met.length) events.push({ row: 0, at: reader.encode({}), rating: 0, uses: 0, told: 0 });

  const dimensions = manifest.context.dimensions;
  const conditions = dimensions.flatMap((_, dimension) => events.map((event) => event.at[dimension]!));
  const column = (name: "rating" | "uses" | "told") =>
    tensor(
      "float32",
      events.map((event) => event[name] ?? NaN),
    );
  return [
    met,
    {
      own_items: tensor("int64", met.length ? met : [0]),
      slots: tensor(
        "int64",
        events.map((event) => slotOf.get(event.row) ?? 0),
      ),
      event_conditions: tensor("int32", conditions, [1, dimensions.length, events.length]),
      ratings: column("rating"),
      uses: column("uses"),
      told: column("told"),
      user_row: tensor("float32", manifest.mean_user_row),
    },
  ];
}
