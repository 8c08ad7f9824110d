// Why an item has its score: in words, and as the effects of the sensed conditions and of past events.

import type { Explanation, Reason } from "../api.js";
import { asId, type Id, labelKey } from "../arguments.js";
import type { Bundle } from "../bundle.js";
import { type Labels, labelsOf, type Sensed, type Situation } from "../context/reader.js";
import { refuse } from "../errors.js";
import type { PastEvent } from "../history.js";
import { DISLIKE_PENALTY } from "../narrowing.js";
import { type Person, rankerOf } from "../person.js";
import { UNRANKED_SCORE } from "../ranking.js";
import { type Effects, effectsOn, isRanked, ofConditions, ofEvents } from "./effects.js";
import { reasonsFor } from "./reasons.js";

const largestFirst = <T extends { effect: number }>(some: T[]) =>
  some.sort((one, other) => Math.abs(other.effect) - Math.abs(one.effect));

function refusalOf({ refusals }: Person, situation: Situation, item: string): Reason | undefined {
  const labels = labelsOf(situation);
  if (refusals?.dislikedItems(labels).includes(item))
    return { kind: "dislike", text: "You disliked it", effect: -DISLIKE_PENALTY };
  const penalty = refusals?.penalties(labels, situation.moment?.[0] ?? 0).get(item);
  return penalty ? { kind: "skip", text: "You skipped it a short while ago", effect: -penalty } : undefined;
}

/** Those that the model weighs, as it spells them. */
function labelsIn({ manifest }: Bundle, { labels, conditions }: PastEvent): Labels {
  const { dimensions } = manifest.context;
  const numbered = dimensions.flatMap((dimension) => dimension.labels);
  const stored = new Map(Object.entries(labels).map(([name, label]) => [labelKey(name), label.trim()]));
  const pairs = dimensions.map(({ name, open }, at) => {
    return [name, open ? stored.get(labelKey(name))! : numbered[conditions[at]! - 1]!] as const;
  });
  return Object.fromEntries(pairs.filter((_, at) => conditions[at]));
}

async function measured(effects: Effects): Promise<Explanation> {
  const [conditions, events] = [await ofConditions(effects), await ofEvents(effects)];
  return {
    item: effects.item,
    score: effects.score,
    conditions: largestFirst(conditions.map(([name, label, { score }]) => ({ name, label, effect: score }))),
    events: largestFirst(
      events.map(([event, { score }]) => ({
        item: event.item,
        conditions: labelsIn(effects.bundle, event),
        rating: isNaN(event.rating) ? null : event.rating,
        effect: score,
      })),
    ),
    reasons: largestFirst(await reasonsFor(effects, conditions, events)),
  };
}

export async function explain(person: Person, id: Id, sensed?: Sensed): Promise<Explanation> {
  const { bundle, places } = person;
  const [item, situation] = [asId(id, "The item"), bundle.reader.read(sensed, places)];
  const ranker = await rankerOf(person);
  if (ranker.row(item) < 0) refuse(`The bundle has no item "${item}".`);
  const found = isRanked(bundle, ranker.row(item))
    ? await measured(await effectsOn(bundle, ranker, situation, item))
    : { item, score: UNRANKED_SCORE, conditions: [], events: [], reasons: [] };
  const refusal = refusalOf(person, situation, item);
  return refusal ? { ...found, score: found.score + refusal.effect, reasons: [refusal, ...found.reasons] } : found;
}
