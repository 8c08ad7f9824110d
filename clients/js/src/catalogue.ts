// The items' IDs, titles, tags and positions, read in place from the catalogue file.

import { labelKey } from "./arguments.js";
import { isWithin, type Position, unitVector } from "./context/places.js";
import { crc32 } from "./crc32.js";
import { refuse } from "./errors.js";
import type { Layout } from "./manifest.js";
import { countUpTo } from "./search.js";
import { decode, encode } from "./utf8.js";

const ARRAYS = { uint8: Uint8Array, uint32: Uint32Array, float64: Float64Array };

export interface Catalogue {
  /** Empty where the catalogue has no such texts. */
  textAt: (kind: "id" | "title" | "tag", place: number) => string;
  /** -1 for an unknown item. */
  row: (item: string) => number;
  /** Undefined for a tag that no item has. */
  tagged: (tag: string) => Iterable<number> | undefined;
  /** Unit vectors: every x, then every y, then every z. */
  positions?: ArrayLike<number>;
  near: (position: Position | undefined, withinM: number) => number[];
}

export function openCatalogue(content: Uint8Array, layout: Layout): Catalogue {
  const arrays: Record<string, Uint8Array | Uint32Array | Float64Array> = {};
  for (const [name, { type, offset, count }] of Object.entries(layout)) {
    arrays[name] = new ARRAYS[type](content.buffer as ArrayBuffer, offset, count);
  }
  const { id_hashes: hashes, id_hash_rows: hashRows, positions } = arrays;
  const indexes: Record<string, Map<string, number>> = {}; // each is made when first needed

  const slice = (values: string, starts: string, place: number) =>
    arrays[values]?.subarray(arrays[starts]![place], arrays[starts]![place + 1]);
  const text = (kind: string, place: number) => decode(slice(kind + "_text", kind + "_starts", place) as Uint8Array);
  const find = (kind: string, wanted: string) => {
    const length = (arrays[kind + "_starts"]?.length ?? 1) - 1;
    indexes[kind] ??= new Map(Array.from({ length }, (_, place) => [text(kind, place), place]));
    return indexes[kind].get(wanted) ?? -1;
  };
  const row = (item: string) => {
    if (!hashes) return find("id", item);
    const hash = crc32(encode(item));
    for (let at = countUpTo(hashes, hash - 1); hashes[at] === hash; at++) {
      if (text("id", hashRows![at]!) === item) return hashRows![at]!;
    }
    return -1;
  };

  return {
    textAt: text,
    positions,
    row,
    tagged(tag) {
      const place = find("tag", labelKey(tag));
      return place < 0 ? undefined : slice("tag_rows", "tag_row_starts", place);
    },
    near(position, withinM) {
      if (!positions) refuse("withinM needs coordinates: use cars-export --items.");
      const rows = [];
      const count = positions.length / 3;
      const isNear = position && isWithin(unitVector(position), withinM);
      for (let at = 0; at < count; at++) {
        if (isNear?.(positions[at]!, positions[count + at]!, positions[2 * count + at]!)) rows.push(at);
      }
      return rows;
    },
  };
}
