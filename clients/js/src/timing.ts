// Times as the graphs take them. Unix seconds do not fit a float32, so a graph sees only gaps and places in the week.

import { DAY_S } from "./context/clock.js";
import { unitVector } from "./context/places.js";
import type { Situation } from "./context/reader.js";

export const WEEK_SLOT_S = 600;
const WEEK_S = 7 * DAY_S;
const CLOCK_SLACK_S = 3600; // a request may be dated this long before the last event: clocks get corrected

/** What is sensed for one request, as the graphs take it. */
export interface Request {
  conditions: number[];
  weekSlot: number;
  pauseS: number;
  /** A unit vector. */
  place?: number[];
}

export type Circumstances = Pick<Situation, "conditions" | "position" | "moment" | "isDeviceTime">;

/** From 1, for the first ten minutes of Monday. 0 stands for an unknown time. */
export const weekSlotAt = (localS: number): number =>
  Math.floor((((localS % WEEK_S) + WEEK_S + 3 * DAY_S) % WEEK_S) / WEEK_SLOT_S) + 1;

/** In whole minutes and ten seconds, so that asking again gives the same list. */
const steadied = (pauseS: number) => 60 * Math.floor(pauseS / 60) + 10;

/** After a long absence, or where a clock is wrong or unknown, only habits count. */
export function requestAt(situation: Circumstances, lastEventS: number, longestPauseS: number): Request {
  const { conditions, position, moment: [unixS, localS] = [NaN, NaN], isDeviceTime } = situation;
  const request = { conditions, weekSlot: 0, pauseS: longestPauseS, place: position && unitVector(position) };
  const pauseS = unixS - lastEventS;
  if (longestPauseS && pauseS >= -CLOCK_SLACK_S && pauseS <= longestPauseS) {
    request.weekSlot = weekSlotAt(localS);
    request.pauseS = Math.max(pauseS, 0);
    if (isDeviceTime) request.pauseS = steadied(request.pauseS);
  }
  return request;
}
