// Checks on what a caller passes. The limits are those of runtime/limits.py.

import { refuse } from "./errors.js";

/** An integer names the same thing as its digits. */
export type Id = string | number;
/** One ID on its own counts as a list of one, never as its letters. */
export type Ids = Id | Iterable<Id>;

const MAX_PARTS = 1024; // characters of a text, parts of a reading, places of a user
const MAX_ITEMS = 1e6;
export const MAX_TAGS = 256;

export const isText = (value: unknown): value is string => typeof value === "string";

export const isList = (value: unknown): value is unknown[] => Array.isArray(value);

/** False for an array, a Map or a Date. */
export const isRecord = (value: unknown): value is Record<string, unknown> =>
  ({}).toString.call(value) === "[object Object]";

/** Labels, tags and names match when their keys do. */
export const labelKey = (label: string): string => label.trim().toLowerCase().normalize();

export function checkSize(size: number, what: string, limit = MAX_PARTS): void {
  if (size > limit) refuse(`${what} is over the length limit of ${limit}.`);
}

export function asId(value: unknown, what: string): string {
  if (!isText(value) && !Number.isSafeInteger(value)) refuse(`${what} must be text or an integer.`);
  const id = String(value);
  checkSize(id.length, what);
  if (/\p{Cs}/u.test(id)) refuse(`${what} is not valid Unicode.`);
  return id;
}

export function asEventId(value: unknown): string {
  const id = asId(value, "An event's ID");
  return id.trim() ? id : refuse("An event's ID cannot be empty.");
}

export function asList<T>(values: unknown, what: string, convert: (value: unknown) => T, limit = MAX_ITEMS): T[] {
  const isMany = !isText(values) && Symbol.iterator in Object(values);
  return Array.from(isMany ? (values as Iterable<unknown>) : [values], (value, place) => {
    checkSize(place + 1, what, limit);
    return convert(value);
  });
}

export const asIds = (values: Ids, what: string, limit?: number): string[] =>
  asList(values, what, (value) => asId(value, `An entry in ${what}`), limit);

export const asCount = (value: number, what: string): number =>
  Number.isInteger(value) && value >= 0 ? value : refuse(`${what} must be a whole number, 0 or more.`);

/** A misspelt option would otherwise silently do nothing. */
export const asOptions = <T>(options: T, names: string[]): T =>
  isRecord(options) && Object.keys(options).every((name) => names.includes(name))
    ? options
    : refuse(`The options are: ${names.join(", ")}.`);

export function inRange(value: unknown, what: string, low = -Infinity, high = Infinity): number {
  if (typeof value === "number" && isFinite(value) && value >= low && value <= high) return value;
  refuse(`${what} must be a number from ${low} to ${high}.`);
}
