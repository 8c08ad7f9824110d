// Items that are related to one item, for nobody in particular.

import type { Result } from "./api.js";
import { asCount, asId, type Id } from "./arguments.js";
import { type Bundle, factsAt, strangerFeed, TAGS_PER_ITEM } from "./bundle.js";
import { entryFor } from "./details.js";
import { refuse } from "./errors.js";
import { TOP } from "./plan.js";
import type { Scored } from "./ranking.js";

const SHORTLIST = 64;
const SHORTLIST_PER_ITEM = 3;
const MOST_COPIES = TAGS_PER_ITEM + 2; // a candidate may come from each tag, the scan and the followers

export async function similar(bundle: Bundle, id: Id, k = TOP): Promise<Result> {
  const { manifest, catalogue, integers, device } = bundle;
  const [item, count, unknown, added] = [asId(id, "The item"), asCount(k, "k"), manifest.items, device?.added ?? []];
  if (!manifest.graphs.similar) refuse("similar needs a bundle of format version 2. Run cars-export again.");
  const addedRows = added.map((_, place) => unknown + 1 + place);
  const own = addedRows[added.indexOf(item)] ?? catalogue.row(item);
  if (own < 0) refuse(`The bundle has no item "${item}". Add it with setItem.`);

  const size = Math.min(Math.max(SHORTLIST, SHORTLIST_PER_ITEM * count), manifest.plan.scan_room - 1);
  const request = { item: integers([own]), candidates: integers(addedRows), shortlist: integers([size]) };
  const answer = await bundle.run("similar", strangerFeed(bundle, added), request);
  const [rows, scores] = [answer.rows!.data as BigInt64Array, answer.scores!.data as Float32Array];
  const unwanted = new Set([own, unknown].concat(device?.retiredRows ?? manifest.retired));
  const rising = scores.filter((score) => score > 0).sort();
  const least = rising[Math.max(rising.length - MOST_COPIES * (count + unwanted.size), 0)] ?? Infinity;
  const related: Scored[] = [];
  scores.forEach((score, place) => score >= least && related.push([Number(rows[place]), score]));
  related.sort(([row, score], [otherRow, otherScore]) => otherScore - score || row - otherRow);

  const [items, { position }] = [[] as Result["items"], factsAt(bundle, added, own)];
  for (const [row, score] of related) {
    if (items.length === count) break;
    if (!unwanted.has(row)) items.push(entryFor(factsAt(bundle, added, row), score, position));
    unwanted.add(row); // the graph may give a row twice
  }
  return { items, context: {}, ignored: {} };
}
