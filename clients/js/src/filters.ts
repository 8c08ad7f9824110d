// Which items a request allows.

import { asIds, type Ids, inRange } from "./arguments.js";
import type { Bundle } from "./bundle.js";
import type { Situation } from "./context/reader.js";
import type { Ranker } from "./ranking.js";

const MAX_TAGS = 256;

export interface Filters {
  only?: Ids | null;
  /** An item must carry all of them. */
  tags?: Ids | null;
  /** The greatest distance from the sensed position. */
  withinM?: number | null;
}

/** A mask, or undefined for every item. A filter that nothing can meet says why in `ignored`. */
export function allowedItems(
  { catalogue }: Bundle,
  ranker: Ranker,
  { position, ignored }: Situation,
  { only, tags, withinM }: Filters,
): Uint8Array | undefined {
  let allowed: Uint8Array | undefined;
  const keep = (rows: Iterable<number>) => {
    const mask = new Uint8Array(ranker.rowCount);
    for (const row of rows) mask[row] = allowed?.[row] ?? 1;
    allowed = mask;
  };
  if (only != null) {
    const named = asIds(only, "only");
    const rows = ranker.rows(named);
    const unknown = named.length - rows.length;
    if (unknown) ignored.set("only", `names ${unknown} unknown, such as "${named.find((id) => ranker.row(id) < 0)!}"`);
    keep(rows);
  }
  if (withinM != null) {
    keep(catalogue.near(position, inRange(withinM, "withinM", 0)));
    if (!position && !ignored.has("position")) ignored.set("position", "withinM needs it");
  }
  for (const tag of asIds(tags ?? [], "tags", MAX_TAGS)) {
    const rows = catalogue.tagged(tag);
    if (!rows) ignored.set("tags", `no item has the tag "${tag}"`);
    keep(rows ?? []);
  }
  return allowed;
}
