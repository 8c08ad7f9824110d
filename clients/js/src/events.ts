// One thing a person did. It is stored, returned and taken in the same form as in Python.

import type { Labels } from "./context/reader.js";
import { byCodePoint } from "./utf8.js";

export interface Scale {
  low: number;
  high: number;
  liked_from: number;
}

/** Holds IDs and labels, never rows or raw readings, so that it outlives a model. */
export interface HistoryEvent {
  id: string;
  /** ISO 8601 with the UTC offset. Null if unknown. */
  time: string | null;
  item: string;
  labels: Labels;
  /** Null, like `scale`, for "used". */
  rating: number | null;
  scale: Scale | null;
  /** Left out for feedback. "log" is a training log's row. */
  kind?: "skip" | "log";
  /** Left out when 1. */
  uses?: number;
  /** Left out when it is the time in microseconds since 1970. */
  order?: number;
}

/** The scale of a dislike on a usage log. */
export const USAGE_SCALE: Scale = { low: 0, high: 1, liked_from: 1 };

/** 0 for an unknown time. */
export function microseconds(time: string | null): number {
  if (!time) return 0;
  const [fraction = ""] = /\.\d+/.exec(time) ?? []; // a Date keeps only milliseconds
  return 1000 * Date.parse(time.replace(fraction, "")) + Math.round(1e6 * +fraction);
}

const orderOf = (event: HistoryEvent) => event.order ?? microseconds(event.time);

/** Every copy of a history has this order, however it was merged. */
export const sorted = (events: HistoryEvent[]): HistoryEvent[] =>
  events
    .map((event) => [orderOf(event), event] as const)
    .sort(([order, event], [otherOrder, other]) => order - otherOrder || byCodePoint(event.id, other.id))
    .map(([, event]) => event);

/** An event that follows `latest`, even if the clock was set back or has not moved. */
export function eventAfter(latest: HistoryEvent | undefined, event: HistoryEvent): HistoryEvent {
  const order = (latest ? orderOf(latest) : 0) + 1;
  return order > microseconds(event.time) ? { ...event, order } : event;
}

/** An ID must be unique, not secret, and Hermes has no `crypto`. */
export function newId(): string {
  const digit = (_: unknown, place: number) => Math.floor(Math.random() * (place ? 16 : 8)).toString(16);
  return "e" + Array.from({ length: 16 }, digit).join("");
}

export const isDislike = ({ kind, rating, scale }: HistoryEvent): boolean => !kind && rating === scale?.low;

/** Rated well, or used. */
export const isLiked = ({ kind, rating, scale }: HistoryEvent): boolean =>
  scale ? rating! > scale.low && rating! >= scale.liked_from : kind !== "skip";

/** Piecewise linear, so that what was liked stays liked and the lowest stays the lowest. */
export function ratingOn(target: Scale, { rating, scale }: HistoryEvent): number | null {
  if (rating === null || !scale) return null;
  if (rating === scale.low) return target.low;
  if (rating === scale.high) return target.high;
  const end = rating < scale.liked_from ? "low" : "high";
  const share = (rating - scale.liked_from) / (scale[end] - scale.liked_from);
  return target.liked_from + share * (target[end] - target.liked_from);
}
