// The scores and the ratings of given items. A list needs neither.

import type { Bundle } from "./bundle.js";
import { numbers } from "./onnxruntime.js";
import type { Ranker } from "./ranking.js";
import type { Request } from "./timing.js";

const RATED_CHUNK = 512;

/** In the order of the items. One that cannot be ranked is scored as an unknown item. */
export async function scoresOf(bundle: Bundle, ranker: Ranker, request: Request, items: string[]): Promise<number[]> {
  const unknown = bundle.manifest.items;
  const listed = new Set(ranker.listed);
  const rows = items.map(ranker.row).map((row) => (row < 0 || (row > unknown && !listed.has(row)) ? unknown : row));
  const wanted = new Set(rows);
  const candidates = [...wanted].filter((row) => row === unknown || !listed.has(row));
  const scoreOf = new Map(await ranker.exactly(request, wanted.size, candidates, (row) => wanted.has(row)));
  return rows.map((row) => scoreOf.get(row)!);
}

/** An item that the bundle lacks is rated as an unknown item. */
export async function ratingsOf(
  bundle: Bundle,
  { state }: Ranker,
  conditions: number[],
  items: string[],
): Promise<number[]> {
  const { manifest, catalogue, tensor, integers } = bundle;
  const rows = items.map(catalogue.row).map((row) => (row < 0 ? manifest.items : row));
  const ratings = [];
  for (let start = 0; start < rows.length; start += RATED_CHUNK) {
    const chunk = rows.slice(start, start + RATED_CHUNK);
    const request = { conditions: tensor("int32", conditions), candidates: integers(chunk) };
    ratings.push(...numbers((await bundle.run("rate", state, request)).predictions));
  }
  return ratings;
}
