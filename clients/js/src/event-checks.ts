// Checks on the events that a caller hands in.

import { asEventId, asId, asList, checkSize, inRange, isRecord } from "./arguments.js";
import type { Labels } from "./context/reader.js";
import { refuse } from "./errors.js";
import { type HistoryEvent, microseconds, type Scale } from "./events.js";

const MAX_LABELS = 256;
const TIME = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(:\d\d)?(?:\.(\d+))?(Z|[+-](?:[01]\d|2[0-3]):[0-5]\d)$/;

function asTime(time: unknown): string {
  const [, date = "", clock = "", second = ":00", digits = "", offset = ""] = TIME.exec(String(time)) ?? [];
  const wall = `${date}T${clock}${second}`;
  // Date turns 30 February into a day in March.
  if (new Date(wall + "Z").toJSON() !== wall + ".000Z") refuse("An event's time must be ISO 8601 with a UTC offset.");
  const micros = digits.padEnd(6, "0").slice(0, 6);
  return wall + (+micros ? "." + micros : "") + offset;
}

function asLabels(labels: unknown): Labels {
  if (!isRecord(labels)) refuse("An event's labels must be a plain object.");
  const pairs = Object.entries(labels).filter(([, label]) => label !== "");
  checkSize(pairs.length, "labels", MAX_LABELS);
  return Object.fromEntries(pairs.map(([name, label]) => [asId(name, "A name"), asId(label, "A label")]));
}

function asScale(scale: unknown): Scale {
  if (!isRecord(scale)) refuse("An event's rating needs a scale.");
  const low = inRange(scale.low, "low");
  const high = inRange(scale.high, "high", low);
  return { low, high, liked_from: inRange(scale.liked_from, "liked_from", low, high) };
}

/** A copy, in the one spelling that `history` returns. A null field is an absent one. */
function asEvent(given: unknown): HistoryEvent {
  if (!isRecord(given)) refuse("An event must be a plain object.");
  const { id, time, item, labels, rating, scale, kind, uses, order, ...others } = given;
  for (const field in others) if (others[field] != null) refuse(`An event has no field "${field}".`);
  const event: HistoryEvent = {
    id: asEventId(id),
    time: time == null ? null : asTime(time),
    item: asId(item, "The item"),
    labels: asLabels(labels ?? {}),
    rating: null,
    scale: null,
  };
  if (rating != null) {
    if (kind === "skip") refuse("A skip has no rating.");
    event.scale = asScale(scale);
    event.rating = inRange(rating, "The rating", event.scale.low, event.scale.high);
  }
  if (kind === "skip" || kind === "log") event.kind = kind;
  else if (kind != null && kind !== "feedback") refuse("An event's kind is feedback, skip or log.");
  if (uses != null && uses !== 1) event.uses = inRange(uses, "uses", 0);
  if (order != null && order !== microseconds(event.time)) {
    event.order = Number.isSafeInteger(order) ? (order as number) : refuse("An event's order must be an integer.");
  }
  return event;
}

/** Checks them all, and gives the first of each ID that is not among `ids`. */
export function newEvents(given: unknown, ids: Set<string>): HistoryEvent[] {
  const known = new Set(ids);
  return asList(given, "events", asEvent).filter((event) => !known.has(event.id) && known.add(event.id));
}
