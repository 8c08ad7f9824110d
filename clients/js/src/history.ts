// A user's latest events in a bundle's own numbers.

import { type Bundle, strangerFeed } from "./bundle.js";
import type { Labels } from "./context/reader.js";
import { type HistoryEvent, microseconds, ratingOn, USAGE_SCALE } from "./events.js";
import type { Feed } from "./onnxruntime.js";
import { weekSlotAt } from "./timing.js";
import { byCodePoint } from "./utf8.js";

export interface PastEvent {
  item: string;
  /** -1 for a *stranger*: an item that the bundle lacks. */
  row: number;
  labels: Labels;
  conditions: number[];
  /** On the bundle's scale. NaN for "used". */
  rating: number;
  uses: number;
  told: number;
  /** NaN if unknown. */
  timeS: number;
  weekSlot: number;
}

export interface History {
  /** The stranger at place n has the number `manifest.items` + 1 + n. */
  strangers: string[];
  /** The events' distinct rows and strangers' numbers, rising. */
  met: number[];
  /** The numbers of the strangers that this device offers, with or without events. */
  addedRows: number[];
  inputs: Feed;
}

function encodeEvent({ manifest, reader, catalogue }: Bundle, event: HistoryEvent): PastEvent {
  const { item, time, labels } = event;
  return {
    item,
    row: catalogue.row(item),
    labels,
    conditions: reader.encode(labels),
    rating: ratingOn(manifest.scale ?? USAGE_SCALE, event) ?? NaN,
    uses: Math.max(event.uses ?? 1, 1),
    told: event.kind ? 0 : 1,
    timeS: time ? microseconds(time) / 1e6 : NaN,
    weekSlot: time ? weekSlotAt(Date.parse(time.slice(0, 19) + "Z") / 1000) : 0,
  };
}

/** The latest events that the model takes. Each is encoded once, since every feedback folds them all again. */
export const windowOf = (bundle: Bundle, events: HistoryEvent[]): PastEvent[] =>
  events.slice(-bundle.manifest.state_events).map((event) => {
    if (!bundle.encoded.has(event)) bundle.encoded.set(event, encodeEvent(bundle, event));
    return bundle.encoded.get(event)!;
  });

export function encodeHistory(bundle: Bundle, window: PastEvent[]): History {
  const { manifest, tensor, reader, ranksStrangers } = bundle;
  const added = bundle.device?.added ?? [];
  const lacking = window.filter((event) => event.row < 0).map((event) => event.item);
  const strangers = [...new Set(added.concat(lacking))].sort(byCodePoint);
  const strangerAt = placesIn(strangers);
  const numberOf = (item: string) => manifest.items + 1 + strangerAt.get(item)!;
  const rowOf = ({ item, row }: PastEvent) => (row < 0 ? numberOf(item) : row);
  const [met, addedRows] = [distinct(window.map(rowOf)), added.map(numberOf)];

  // An empty history is one event with every input 0.
  const orZero = (values: number[]) => (values.length ? values : [0]);
  const events = window.filter((event) => ranksStrangers || event.row >= 0);
  const rows = orZero(events.map(rowOf));
  const own = distinct(ranksStrangers ? rows.concat(addedRows) : rows);
  const slotOf = placesIn(own);
  const floats = (of: (event: PastEvent) => number) => tensor("float32", orZero(events.map(of)));
  const conditions = reader.encode({}).map((_, dimension) => orZero(events.map((each) => each.conditions[dimension]!)));
  const inputs = {
    own_items: tensor("int64", own),
    slots: tensor(
      "int64",
      rows.map((row) => slotOf.get(row)!),
    ),
    event_conditions: tensor("int32", ([] as number[]).concat(...conditions), [
      1,
      conditions.length,
      events.length || 1,
    ]),
    ratings: floats((event) => event.rating),
    uses: floats((event) => event.uses),
    told: floats((event) => event.told),
    gaps_s: tensor("float32", [NaN, ...events.slice(1).map((event, before) => event.timeS - events[before]!.timeS)]),
    week_slots: tensor("int64", orZero(events.map((event) => event.weekSlot))),
    ...strangerFeed(bundle, strangers),
  };
  return { strangers, met, addedRows, inputs };
}

const placesIn = <T>(values: T[]) => new Map(values.map((value, place) => [value, place]));

const distinct = (rows: number[]) => [...new Set(rows)].sort((one, other) => one - other);
