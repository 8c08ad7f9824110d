// One request's list. A plain one has no option but k, and is for a user with no dislike and no skip.

import type { Recommendation, RecommendOptions } from "./api.js";
import { asCount, asOptions } from "./arguments.js";
import type { Situation } from "./context/reader.js";
import { entryFor, probabilities } from "./details.js";
import type { LoadExtras } from "./people.js";
import { type Person, rankerOf } from "./person.js";
import { TOP } from "./plan.js";
import { ANY_ITEM, type Choice, type Scored } from "./ranking.js";

const OPTIONS = ["k", "exclude", "only", "newOnly", "minNew", "exact", "tags", "anyTags", "withinM"];

/** The ranker's best k at the moment of one request. */
export type Top = (k: number, choice: Choice) => Promise<Scored[]>;

export async function listFor(
  person: Person,
  situation: Situation,
  options: RecommendOptions,
  extras: LoadExtras,
): Promise<Recommendation[]> {
  const { k = TOP, ...narrowing } = asOptions(options, OPTIONS);
  asCount(k, "k");
  const ranker = await rankerOf(person);
  const request = ranker.request(situation);

  let plain: Scored[] | undefined; // the probabilities rest on its top ten
  const top: Top = async (count, choice) => {
    if (choice !== ANY_ITEM) return ranker.top(request, count, choice);
    plain ??= await ranker.top(request, Math.max(count, TOP), choice);
    return plain.slice(0, count);
  };

  const isPlain = !person.refusals && !Object.keys(narrowing).length;
  const list = await (isPlain ? top(k, ANY_ITEM) : (await extras()).narrowedList(top, k, person, situation, narrowing));
  const { calibration } = person.bundle.manifest;
  const chances = calibration && list.length ? probabilities(list, await top(TOP, ANY_ITEM), calibration) : [];
  return list.map(([row, score], place) => entryFor(ranker.facts(row), score, situation.position, chances[place]));
}
