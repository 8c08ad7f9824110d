// The two ways of saying no. A dislike stands until it is taken back, and a skip fades.

import { labelKey } from "./arguments.js";
import type { Labels } from "./context/reader.js";
import { asKey } from "./context/values.js";
import { type HistoryEvent, isDislike, isLiked, microseconds } from "./events.js";

const SKIP_PENALTY = 2; // it halves with every hour, and with every later event that is no skip
const MAX_PENALTY = 6;
const FADED_BELOW = 0.05;
const LIVE_SKIPS = 1024;
const HOUR_S = 3600;

type LabelKeys = [name: string, label: string][];

export interface Refusals {
  dislikedItems(labels: Labels): string[];
  /** Item -> what skips take from its score. */
  penalties(labels: Labels, nowS: number): Map<string, number>;
}

const keysOf = (labels: Labels): LabelKeys =>
  Object.entries(labels).map(([name, label]) => [labelKey(name), asKey(label)]);

/** A test of whether no dimension that both have differs. */
function agreesWith(labels: Labels): (others: LabelKeys) => boolean {
  const own = new Map(keysOf(labels));
  return (others) => others.every(([name, label]) => (own.get(name) ?? label) === label);
}

/** Item -> the situations in which it is disliked. */
function standingDislikes(events: HistoryEvent[]): Map<string, LabelKeys[]> {
  const dislikes = new Map<string, LabelKeys[]>();
  for (const event of events) {
    const standing = dislikes.get(event.item);
    if (isDislike(event)) dislikes.set(event.item, [...(standing ?? []), keysOf(event.labels)]);
    else if (standing && isLiked(event)) {
      const agrees = agreesWith(event.labels);
      const remaining = standing.filter((situation) => !agrees(situation));
      dislikes.set(event.item, remaining);
    }
  }
  return dislikes;
}

/** The latest skips, each with its penalty before any time has passed. */
function liveSkips(events: HistoryEvent[]) {
  const skips = [];
  let strength = SKIP_PENALTY;
  for (let at = events.length - 1; at >= 0 && strength >= FADED_BELOW && skips.length < LIVE_SKIPS; at--) {
    const { kind, item, labels, time } = events[at]!;
    if (kind === "skip") skips.push([item, keysOf(labels), microseconds(time) / 1e6, strength] as const);
    else strength /= 2;
  }
  return skips;
}

export function refusalsIn(events: HistoryEvent[]): Refusals {
  const [dislikes, skips] = [[...standingDislikes(events)], liveSkips(events)];
  return {
    dislikedItems(labels) {
      const agrees = agreesWith(labels);
      return dislikes.filter(([, situations]) => situations.some(agrees)).map(([item]) => item);
    },

    penalties(labels, nowS) {
      const [penalties, agrees] = [new Map<string, number>(), agreesWith(labels)];
      for (const [item, situation, timeS, strength] of skips) {
        const penalty = strength * 0.5 ** (timeS && Math.max(nowS - timeS, 0) / HOUR_S);
        if (penalty >= FADED_BELOW && agrees(situation)) {
          penalties.set(item, Math.min((penalties.get(item) ?? 0) + penalty, MAX_PENALTY));
        }
      }
      return penalties;
    },
  };
}
