// The scores of given items, for the checks and the explanations.

import type { Bundle } from "./bundle.js";
import type { Ranker } from "./ranking.js";
import type { Request } from "./timing.js";

/** In the order of the items, which are distinct. One that cannot be ranked is scored as an unknown item. */
export async function scoresOf(bundle: Bundle, ranker: Ranker, request: Request, items: string[]): Promise<number[]> {
  const unknown = bundle.manifest.items;
  const rows = items.map(ranker.row).map((row) => (row < 0 ? unknown : row));
  const [wanted, listed] = [new Set(rows), new Set(ranker.listed)];
  const candidates = rows.filter((row) => row === unknown || !listed.has(row));
  const scoreOf = new Map(await ranker.exactly(request, rows.length, candidates, (row) => wanted.has(row)));
  return rows.map((row) => scoreOf.get(row)!);
}
