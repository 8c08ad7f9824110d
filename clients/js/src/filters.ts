// Which items a request allows.

import { asIds, type Ids, inRange, labelKey, MAX_TAGS } from "./arguments.js";
import type { Bundle } from "./bundle.js";
import { isWithin, type Position, unitVector } from "./context/places.js";
import type { Situation } from "./context/reader.js";
import { positionIn } from "./device-items.js";
import { refuse } from "./errors.js";
import type { Ranker } from "./ranking.js";
import type { ItemChange } from "./storage.js";

export interface Filters {
  only?: Ids | null;
  /** An item must carry all of them. */
  tags?: Ids | null;
  /** An item must carry at least one of them. */
  anyTags?: Ids | null;
  /** The greatest distance from the sensed position. */
  withinM?: number | null;
}

/** A mask, or undefined for every item. A filter that nothing can meet says why in `ignored`. */
export function allowedItems(
  bundle: Bundle,
  ranker: Ranker,
  { position, ignored }: Situation,
  { only, tags, anyTags, withinM }: Filters,
): Uint8Array | undefined {
  if ([only, tags, anyTags, withinM].every((filter) => filter == null)) return;
  const masks: Uint8Array[] = [];
  if (only != null) {
    const named = asIds(only, "only");
    const [rows, mask] = [ranker.rows(named), new Uint8Array(ranker.rowCount)];
    const unknown = named.length - rows.length;
    if (unknown) ignored.set("only", `names ${unknown} unknown, such as "${named.find((id) => ranker.row(id) < 0)!}"`);
    for (const row of rows) mask[row] = 1;
    masks.push(mask);
  }
  if (withinM != null) {
    masks.push(near(bundle, ranker, position, inRange(withinM, "withinM", 0)));
    if (!position && !ignored.has("position")) ignored.set("position", "withinM needs it");
  }
  const withTag = (option: string) => (tag: string) => {
    const mask = tagged(bundle, ranker, labelKey(tag));
    if (!mask.includes(1)) ignored.set(option, `no item has the tag "${tag}"`);
    return mask;
  };
  masks.push(...asIds(tags ?? [], "tags", MAX_TAGS).map(withTag("tags")));
  const [first, ...others] = asIds(anyTags ?? [], "anyTags", MAX_TAGS).map(withTag("anyTags"));
  if (first) masks.push(others.reduce(either, first));
  return masks.length ? masks.reduce(both) : new Uint8Array(ranker.rowCount).fill(1);
}

function either(mask: Uint8Array, other: Uint8Array): Uint8Array {
  for (let row = 0; row < mask.length; row++) mask[row]! |= other[row]!;
  return mask;
}

function both(mask: Uint8Array, other: Uint8Array): Uint8Array {
  for (let row = 0; row < mask.length; row++) mask[row]! &= other[row]!;
  return mask;
}

/** The changes that this device has made to one fact, with their rows. A retired stranger has no facts. */
function changesTo(fact: "tags" | "position", { device, manifest }: Bundle, ranker: Ranker): [number, ItemChange][] {
  return [...(device?.changes.values() ?? [])]
    .filter((change) => change[fact])
    .map((change): [number, ItemChange] => [ranker.row(change.item), change])
    .filter(([row, { retired }]) => row >= 0 && !(retired && row > manifest.items));
}

function tagged(bundle: Bundle, ranker: Ranker, key: string): Uint8Array {
  const { tag_rows: rows, tag_row_starts: starts } = bundle.catalogue.arrays;
  const [mask, place] = [new Uint8Array(ranker.rowCount), bundle.catalogue.placeOf("tag", key)];
  if (place >= 0) for (const row of rows!.subarray(starts![place], starts![place + 1])) mask[row] = 1;
  for (const [row, { tags }] of changesTo("tags", bundle, ranker)) mask[row] = +tags!.map(labelKey).includes(key);
  return mask;
}

function near(bundle: Bundle, ranker: Ranker, here: Position | undefined, withinM: number): Uint8Array {
  const { positions = new Float64Array() } = bundle.catalogue.arrays;
  const moved = changesTo("position", bundle, ranker).map(([row, change]) => [row, positionIn(change)] as const);
  if (!positions.length && !moved.some(([, position]) => position)) {
    refuse("withinM needs the items' coordinates. Give them with cars-export --items or setItem.");
  }
  const mask = new Uint8Array(ranker.rowCount);
  if (!here) return mask;
  const [isNear, count] = [isWithin(unitVector(here), withinM), positions.length / 3];
  for (let row = 0; row < count; row++) {
    mask[row] = +isNear(positions[row]!, positions[count + row]!, positions[2 * count + row]!);
  }
  for (const [row, position] of moved) mask[row] = position ? +isNear(...unitVector(position)) : 0;
  return mask;
}
