// One request's list: the graphs' ranking, with the user's dislikes and skips applied.

import type { Recommendation, RecommendOptions } from "./api.js";
import { asIds, isRecord } from "./arguments.js";
import type { Bundle } from "./bundle.js";
import { labelsOf, type Situation } from "./context/reader.js";
import { refuse } from "./errors.js";
import { allowedItems } from "./filters.js";
import { type Person, rankerOf, refusalsOf, seenBy } from "./person.js";
import { TOP } from "./plan.js";

/** Taken from a listed dislike's score, with whatever it leads the last other item by. */
export const DISLIKE_PENALTY = 10;
const OPTIONS = ["k", "exclude", "only", "newOnly", "exact", "tags", "withinM"];

export async function listFor(
  bundle: Bundle,
  person: Person,
  situation: Situation,
  options: RecommendOptions,
): Promise<Recommendation[]> {
  const { k = TOP, exclude, only, newOnly, exact } = options;
  // A misspelt option would otherwise be a filter that silently does nothing.
  if (!isRecord(options) || Object.keys(options).some((name) => !OPTIONS.includes(name))) {
    refuse(`The options are: ${OPTIONS.join(", ")}.`);
  }
  if (!Number.isInteger(k) || k < 0) refuse("k must be a whole number, 0 or more.");
  const ranker = await rankerOf(bundle, person);
  const excluded = ranker.rows(asIds(exclude ?? [], "exclude")).concat(bundle.manifest.retired);
  const allowed = allowedItems(bundle, ranker, situation, options);
  const [refusals, labels] = [refusalsOf(person), labelsOf(situation)];
  const disliked = ranker.rows(refusals.dislikedItems(labels));
  const penalties = refusals.penalties(labels, situation.moment?.[0] ?? 0);

  const best = async (count: number, excluded: number[], allowed?: Uint8Array) => {
    const choice = { excluded, allowed, newBesides: newOnly ? seenBy(bundle, person) : undefined, exact };
    return (await ranker.top(ranker.request(situation), count, choice)).map(ranker.named);
  };

  // Skips only reorder the top 10, so they cannot push a wanted item out of it.
  const list = await best(penalties.size ? Math.max(k, TOP) : k, excluded.concat(disliked), allowed);
  for (const entry of list) entry.score -= penalties.get(entry.item) ?? 0;
  list.sort((one, other) => other.score - one.score).splice(k);

  if (disliked.length && list.length < k && (only != null || list.length >= TOP)) {
    const mask = new Uint8Array(ranker.rowCount);
    for (const row of disliked) mask[row] = allowed?.[row] ?? 1;
    const last = await best(k - list.length, excluded, mask);
    const lead = list.length && last.length && Math.max(last[0]!.score - list.at(-1)!.score, 0);
    for (const entry of last) list.push({ ...entry, score: entry.score - DISLIKE_PENALTY - lead });
  }
  return list;
}
