// Why an item has its score: in words, and as the effects of the sensed conditions and of past events.

import type { Explanation, Reason } from "../api.js";
import { asId, type Id } from "../arguments.js";
import type { Bundle } from "../bundle.js";
import { labelsOf, type Sensed, type Situation } from "../context/reader.js";
import { refuse } from "../errors.js";
import { DISLIKE_PENALTY } from "../listing.js";
import { type Person, rankerOf, refusalsOf } from "../person.js";
import { effectsOn, namesOf, ofConditions, ofEvents } from "./effects.js";
import { reasonsFor } from "./reasons.js";

const largestFirst = <T extends { effect: number }>(some: T[]) =>
  some.sort((one, other) => Math.abs(other.effect) - Math.abs(one.effect));

function refusalOf(person: Person, situation: Situation, item: string): Reason | undefined {
  const [refusals, labels] = [refusalsOf(person), labelsOf(situation)];
  if (refusals.dislikedItems(labels).includes(item))
    return { kind: "dislike", text: "You disliked it", effect: -DISLIKE_PENALTY };
  const penalty = refusals.penalties(labels, situation.moment?.[0] ?? 0).get(item);
  return penalty ? { kind: "skip", text: "You skipped it a short while ago", effect: -penalty } : undefined;
}

export async function explain(bundle: Bundle, person: Person, id: Id, sensed?: Sensed): Promise<Explanation> {
  const [item, situation] = [asId(id, "The item"), bundle.reader.read(sensed, person.places)];
  const ranker = await rankerOf(bundle, person);
  if (ranker.row(item) < 0) refuse(`The bundle has no item "${item}".`);
  const effects = await effectsOn(bundle, ranker, situation, item);
  const [conditions, events] = [await ofConditions(effects), await ofEvents(effects)];
  const reasons = largestFirst(await reasonsFor(effects, conditions, events));
  const refusal = refusalOf(person, situation, item);
  return {
    item,
    score: effects.score + (refusal?.effect ?? 0),
    conditions: largestFirst(conditions.map(([name, label, { score }]) => ({ name, label, effect: score }))),
    events: largestFirst(
      events.map(([event, { score }]) => ({
        item: event.item,
        conditions: Object.fromEntries(namesOf(bundle, event.conditions)),
        rating: isNaN(event.rating) ? null : event.rating,
        effect: score,
      })),
    ),
    reasons: refusal ? [refusal, ...reasons] : reasons,
  };
}
