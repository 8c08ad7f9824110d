// Reading a time, and the quantities that clock rules bin.

import { isText } from "../arguments.js";
import { cosDegrees, type Position, sinDegrees } from "./places.js";
import { asNumber, unusable } from "./values.js";

/** Unix time, and the same on the local wall clock. */
export type Moment = [unixS: number, localS: number, isDateAlone?: boolean];
/** A zone's offset from UTC at a Unix time, in seconds. `offsets` is the spec's. */
export type Zone = ((unixS: number) => number) & { offsets?: string | undefined };

export const DAY_S = 86_400;
const EARLIEST_S = 631_152_000; // 1990: a device that has lost its clock starts in 1970 or 1980
const LATEST_S = 4_102_444_800; // 2100
const MILLISECONDS_FROM = 1e11;
const ISO =
  /^(\d{4}-\d\d-(\d\d))(?:[T ]([01]\d|2[0-3]):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(Z|([+-])([01]\d|2[0-3])(?::?([0-5]\d))?)?)?$/;

export const dateOf = (seconds: number): Date => new Date(seconds * 1000);

/** Without a name, the device's zone. */
export function findZone(timeZone?: string | null): Zone {
  if (!timeZone) return (unixS) => -60 * dateOf(unixS).getTimezoneOffset();
  // The offset is worked out from the wall clock, because Hermes's names for offsets are unreliable.
  const [weekday, hour, minute] = ["short", "numeric", "numeric"] as const;
  const format = new Intl.DateTimeFormat("en-US", { timeZone, weekday, hour, minute, hourCycle: "h23" });
  return (unixS) => {
    const [, day, hours, minutes] = /(\w+)\D+(\d+)\D(\d+)/.exec(format.format(dateOf(unixS)))!;
    const offsetS = (seconds(hours, minutes) % DAY_S) - 60 * Math.floor((unixS % DAY_S) / 60);
    const isSameDay = dateOf(unixS).toUTCString().startsWith(day!);
    return isSameDay ? offsetS : offsetS - Math.sign(offsetS) * DAY_S;
  };
}

const seconds = (hours = "0", minutes = "0", sign?: string) => (sign === "-" ? -60 : 60) * (60 * +hours + +minutes);

export const isPlausible = (timeS: number): boolean => timeS >= EARLIEST_S && timeS < LATEST_S;

const plausible = (timeS: number) => (isPlausible(timeS) ? timeS : unusable("not a time in 1990-2099"));

const isSetToUtc = () => new Intl.DateTimeFormat().resolvedOptions().timeZone.endsWith("UTC");

/** Reads ISO 8601 text, a Date or Unix time. `zone` serves a time that has no offset. */
export function readTime(value: unknown, zone: Zone): Moment {
  let unixS = value instanceof Date ? +value / 1000 : asNumber(value);
  const parts = isText(value) && ISO.exec(value.trim());
  if (parts) {
    const [, date, day, hour, minute, second = 0, suffix, sign, offsetHours, offsetMinutes] = parts;
    const midnight = new Date(date!);
    // Date turns 30 February into a day in March.
    unixS = midnight.getUTCDate() === +day! ? +midnight / 1000 + seconds(hour, minute) + +second : NaN;
    const wallS = unixS;
    const takesOffsets = zone.offsets !== "none";
    const own = findZone();
    if (!suffix) {
      const clock = takesOffsets || !hour ? zone : own;
      unixS -= clock(wallS - clock(plausible(wallS)));
      if (clock === zone) return [unixS, wallS, !hour];
    } else if (sign) {
      unixS = plausible(wallS - seconds(offsetHours, offsetMinutes, sign));
      // Most programs write +00:00 to mean UTC, but a device in London in winter means its own clock.
      const meansUtc = zone.offsets === "nonzero" && unixS === wallS && (own(unixS) !== 0 || isSetToUtc());
      if (takesOffsets && !meansUtc) return [unixS, wallS];
    }
  } else if (unixS >= MILLISECONDS_FROM) unixS /= 1000;
  return [plausible(unixS), unixS + zone(unixS)];
}

/** ISO 8601 with the offset, as Python writes it. */
export function writeTime([unixS, localS]: Moment): string {
  const micros = Math.round(unixS * 1e6);
  const offsetS = 60 * Math.round((localS - unixS) / 60);
  const wall = dateOf(Math.floor(micros / 1e6) + offsetS).toISOString();
  const fraction = micros % 1e6 ? "." + String(micros).slice(-6) : "";
  const offset = dateOf(Math.abs(offsetS)).toISOString();
  return wall.slice(0, 19) + fraction + (offsetS < 0 ? "-" : "+") + offset.slice(11, 16);
}

/** The sine of the sun's elevation. */
export function sunHeight(unixS: number, [north, east]: Position): number {
  const days = unixS / DAY_S - 10_957.5;
  const anomaly = 357.529 + 0.98560028 * days;
  const ecliptic = 280.459 + 0.98564736 * days + 1.915 * sinDegrees(anomaly) + 0.02 * sinDegrees(2 * anomaly);
  const sidereal = 280.46062 + 360.98564737 * days + east;
  const along = sinDegrees(ecliptic);
  const overhead = cosDegrees(sidereal) * cosDegrees(ecliptic) + 0.91748 * sinDegrees(sidereal) * along;
  return 0.39777 * sinDegrees(north) * along + cosDegrees(north) * overhead;
}
