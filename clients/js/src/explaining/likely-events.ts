// The few events whose effect is worth measuring, since each takes a fold of the whole history.

import type { PastEvent } from "../history.js";
import { scoresOf } from "../scores.js";
import type { Effects } from "./effects.js";
import { stepsKept, withWindow } from "./refolding.js";

const EVENTS_TRIED = 5;

/** All of a short history. Of a long one: the last, the item's latest and likest, then related ones. */
export async function likelyEvents(effects: Effects): Promise<PastEvent[]> {
  const { bundle, ranker, request } = effects;
  const recent = ranker.window.slice(Math.max(ranker.window.length - stepsKept(bundle, ranker), 0));
  const usable = recent.filter((event) => bundle.ranksStrangers || event.row >= 0);
  if (usable.length <= EVENTS_TRIED) return usable;

  const latest = usable.reverse();
  const own = latest.filter(({ item }) => item === effects.item);
  const shared = ({ conditions }: PastEvent) => conditions.filter((each, at) => each === request.conditions[at]).length;
  const likely = [
    ...latest.slice(0, bundle.manifest.longest_pause_s ? 1 : 0),
    ...own.slice(0, 1),
    ...own.sort((one, other) => shared(other) - shared(one)),
    ...(own.length || ranker.learnt ? latest : await onRelatedItems(effects, latest)),
  ];
  return [...new Set(likely)].slice(0, EVENTS_TRIED);
}

/** An item is related if using the explained one moves its score. One event among many on it moves little. */
async function onRelatedItems({ bundle, ranker, situation, item }: Effects, latest: PastEvent[]): Promise<PastEvent[]> {
  const byRow = new Map<number, { event: PastEvent; repeats: number }>();
  for (const event of latest.filter(({ row }) => row >= 0)) {
    if (!byRow.has(event.row)) byRow.set(event.row, { event, repeats: 0 });
    byRow.get(event.row)!.repeats++;
  }
  if (!byRow.size) return latest;

  const others = [...byRow.values()].sort((one, other) => one.event.row - other.event.row);
  const items = others.map(({ event }) => event.item);
  const scoresAfter = async (events: PastEvent[]) => {
    const folded = await withWindow(bundle, ranker, events);
    return scoresOf(bundle, folded, folded.request(situation), items);
  };
  const [row, conditions] = [bundle.catalogue.row(item), bundle.reader.encode({})];
  const usedOnce = { item, row, labels: {}, conditions, rating: NaN, uses: 1, told: 0, timeS: NaN, weekSlot: 0 };
  const [withIt, without] = [await scoresAfter([usedOnce]), await scoresAfter([])];
  const moved = withIt.map((score, place) => score - without[place]!);
  const usual = median(moved);
  return others
    .map(({ event, repeats }, place) => ({ event, weight: Math.abs(moved[place]! - usual) / repeats }))
    .sort((one, other) => other.weight - one.weight)
    .map(({ event }) => event);
}

function median(values: number[]): number {
  const rising = [...values].sort((one, other) => one - other);
  const middle = (rising.length - 1) / 2;
  return (rising[Math.floor(middle)]! + rising[Math.ceil(middle)]!) / 2;
}
