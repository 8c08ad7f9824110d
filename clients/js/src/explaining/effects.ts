// Effects as real score differences: the item is scored again with one thing taken away.

import type { Bundle } from "../bundle.js";
import type { Situation } from "../context/reader.js";
import type { PastEvent } from "../history.js";
import { ANY_ITEM, type Ranker } from "../ranking.js";
import { scoresOf } from "../scores.js";
import type { Request } from "../timing.js";
import { likelyEvents } from "./likely-events.js";
import { withWindow } from "./refolding.js";

const RIVALS = 5;

/** What something adds to an item's score, and to its lead over the best other items. */
export interface Change {
  score: number;
  lead: number;
}

export type OfCondition = [name: string, label: string, change: Change];
export type OfEvent = [event: PastEvent, change: Change];

/** Of one item, for one user in one situation. */
export interface Effects {
  bundle: Bundle;
  ranker: Ranker;
  situation: Situation;
  request: Request;
  item: string;
  score: number;
  /** The user's events on the item, oldest first. */
  own: PastEvent[];
  against: (changes: Partial<Request>) => Promise<Change>;
  withoutEvents: (events: PastEvent[]) => Promise<Change>;
}

export const isRanked = ({ manifest, ranksStrangers }: Bundle, row: number): boolean =>
  ranksStrangers || row < manifest.items;

function logSumExp(values: number[]): number {
  const most = Math.max(...values);
  return most + Math.log(values.reduce((sum, value) => sum + Math.exp(value - most), 0));
}

export async function effectsOn(bundle: Bundle, ranker: Ranker, situation: Situation, item: string): Promise<Effects> {
  const request = ranker.request(situation);
  const ranked = (await ranker.top(request, RIVALS + 1, ANY_ITEM)).filter(([row]) => isRanked(bundle, row));
  const best = ranked.map(([row]) => ranker.facts(row).item);
  const compared = [item, ...best.filter((other) => other !== item).slice(0, RIVALS)];
  const standing = async (ranker: Ranker, request: Request) => {
    const [score = NaN, ...rivals] = await scoresOf(bundle, ranker, request, compared);
    return { score, lead: rivals.length ? score - logSumExp(rivals) : score };
  };
  const { score, lead } = await standing(ranker, request);
  const changeFrom = (other: Change) => ({ score: score - other.score, lead: lead - other.lead });

  const ofOneEvent = new Map<PastEvent | undefined, Change>(); // a reason often rests on an event that is listed too
  const withoutEvents = async (events: PastEvent[]) => {
    if (events.length === 1 && ofOneEvent.has(events[0])) return ofOneEvent.get(events[0])!;
    const gone = new Set(events);
    const kept = ranker.window.filter((event) => !gone.has(event));
    const since = events.length === 1 ? ranker.window.length - ranker.window.indexOf(events[0]!) : 0;
    const other = await withWindow(bundle, ranker, kept, since);
    const change = changeFrom(await standing(other, other.request(situation)));
    if (events.length === 1) ofOneEvent.set(events[0], change);
    return change;
  };
  const against = async (changes: Partial<Request>) => changeFrom(await standing(ranker, { ...request, ...changes }));
  const own = ranker.window.filter((event) => event.item === item);
  return { bundle, ranker, situation, request, item, score, own, against, withoutEvents };
}

export async function ofConditions({ bundle, situation, request, against }: Effects): Promise<OfCondition[]> {
  const found: OfCondition[] = [];
  for (const [place, { name }] of bundle.manifest.context.dimensions.entries()) {
    const conditions = request.conditions.map((each, at) => (at === place ? 0 : each));
    if (request.conditions[place]) found.push([name, situation.used.get(name)!, await against({ conditions })]);
  }
  return found;
}

export async function ofEvents(effects: Effects): Promise<OfEvent[]> {
  const found: OfEvent[] = [];
  for (const event of effects.bundle.manifest.memory ? await likelyEvents(effects) : []) {
    found.push([event, await effects.withoutEvents([event])]);
  }
  return found;
}
