// A list that is not plain: the ranker's, with the request's options and the user's dislikes and skips applied.

import type { RecommendOptions } from "./api.js";
import { asCount, asIds } from "./arguments.js";
import { labelsOf, type Situation } from "./context/reader.js";
import { allowedItems } from "./filters.js";
import type { Top } from "./listing.js";
import { type Person, rankerOf, withoutSkips } from "./person.js";
import { TOP } from "./plan.js";
import { ANY_ITEM, bestOf, type Choice, type Ranker, type Scored } from "./ranking.js";

/** Taken from a listed dislike's score, with whatever it leads the last other item by. */
export const DISLIKE_PENALTY = 10;

export async function narrowedList(
  top: Top,
  k: number,
  person: Person,
  situation: Situation,
  options: RecommendOptions,
): Promise<Scored[]> {
  const ranker = await rankerOf(person);
  const [excluded, { exact }] = [ranker.rows(asIds(options.exclude ?? [], "exclude")), options];
  const allowed = allowedItems(person.bundle, ranker, situation, options);
  const choice = excluded.length || allowed || exact ? { excluded, allowed, exact } : ANY_ITEM;
  const minNew = Math.min(asCount(options.minNew ?? 0, "minNew"), k);
  const best = withRefusals(top, person, ranker, situation, options.only != null);
  const amongNew = (count: number) => best(count, { ...choice, newBesides: seenBy(person, ranker) });
  if (options.newOnly) return amongNew(k);
  const usual = await best(k, choice);
  if (!minNew) return usual;

  // All of the new list, and the best of the usual one in the other places.
  const chosen = new Map(await amongNew(minNew));
  for (const [row, score] of usual) if (chosen.size < k && !chosen.has(row)) chosen.set(row, score);
  return bestOf([...chosen], k);
}

/** Every row that the user has met, however long ago. None while the ranker holds the whole history. */
function seenBy(person: Person, ranker: Ranker): number[] {
  if (ranker.window.length < person.bundle.manifest.state_events) return [];
  return (person.seen ??= ranker.rows([...new Set(withoutSkips(person).map((event) => event.item))]));
}

function withRefusals(top: Top, { refusals }: Person, ranker: Ranker, situation: Situation, hasOnly: boolean): Top {
  if (!refusals) return top;
  const labels = labelsOf(situation);
  const disliked = ranker.rows(refusals.dislikedItems(labels));
  const penalties = refusals.penalties(labels, situation.moment?.[0] ?? 0);
  const lowered = ([row, score]: Scored): Scored => [row, score - (penalties.get(ranker.facts(row).item) ?? 0)];

  return async (k, choice) => {
    const liked: Choice = disliked.length ? { ...choice, excluded: choice.excluded.concat(disliked) } : choice;
    // Skips only reorder the top 10, so they cannot push a wanted item out of it.
    const list = bestOf((await top(penalties.size ? Math.max(k, TOP) : k, liked)).map(lowered), k);
    if (!disliked.length || list.length >= k || (!hasOnly && list.length < TOP)) return list;

    const allowed = new Uint8Array(ranker.rowCount);
    for (const row of disliked) allowed[row] = choice.allowed?.[row] ?? 1;
    const last = await top(k - list.length, { ...choice, allowed });
    const lead = list.length && last.length && Math.max(last[0]![1] - list.at(-1)![1], 0);
    return list.concat(last.map(([row, score]) => [row, score - DISLIKE_PENALTY - lead]));
  };
}
