// The items' IDs, titles, tags and positions, read in place from the catalogue file.

import type { Recommendation } from "./api.js";
import { positionOf } from "./context/places.js";
import { crc32 } from "./crc32.js";
import type { Layout } from "./manifest.js";
import { countUpTo } from "./search.js";
import { decode, encode } from "./utf8.js";

const ARRAYS = { uint8: Uint8Array, uint32: Uint32Array, float64: Float64Array };
const REMEMBERED = 20_000;

export type Facts = Pick<Recommendation, "item" | "title" | "tags" | "position">;

export interface Catalogue {
  arrays: Partial<Record<string, Uint8Array | Uint32Array | Float64Array>>;
  /** The place of a text among those of its kind, or -1. */
  placeOf: (kind: "id" | "tag", text: string) => number;
  /** -1 for an unknown item. */
  row: (item: string) => number;
  facts: (row: number) => Facts;
}

export function openCatalogue(content: Uint8Array, layout: Layout): Catalogue {
  const arrays: Catalogue["arrays"] = {};
  for (const [name, { type, offset, count }] of Object.entries(layout)) {
    arrays[name] = new ARRAYS[type](content.buffer as ArrayBuffer, offset, count);
  }
  const { id_hashes: hashes, id_hash_rows: hashRows, tag_rows: tagRows, positions } = arrays;
  const indexes: Record<string, Map<string, number>> = {}; // each is made when first needed
  const known = new Map<number, Facts>();

  const slice = (values: string, starts: string, place: number) =>
    arrays[values]?.subarray(arrays[starts]![place], arrays[starts]![place + 1]);
  const text = (kind: string, place: number) => decode(slice(kind + "_text", kind + "_starts", place) as Uint8Array);
  const placeOf = (kind: string, wanted: string) => {
    const length = (arrays[kind + "_starts"]?.length ?? 1) - 1;
    indexes[kind] ??= new Map(Array.from({ length }, (_, place) => [text(kind, place), place]));
    return indexes[kind].get(wanted) ?? -1;
  };

  const row = (item: string) => {
    if (!hashes) return placeOf("id", item);
    const hash = crc32(encode(item));
    for (let at = countUpTo(hashes, hash - 1); hashes[at] === hash; at++) {
      if (text("id", hashRows![at]!) === item) return hashRows![at]!;
    }
    return -1;
  };

  const tagsOf = (row: number) => {
    const spellings = slice("row_spellings", "row_spelling_starts", row);
    if (spellings) return [...spellings].map((place) => text("spelling", place));
    const tags = []; // version 1 lists only each tag's rows
    for (let at = -1; tagRows && (at = tagRows.indexOf(row, at + 1)) >= 0;) {
      tags.push(text("tag", countUpTo(arrays.tag_row_starts!, at) - 1));
    }
    return tags;
  };

  const facts = (row: number) => {
    if (!known.has(row)) {
      if (known.size >= REMEMBERED) known.clear();
      const part = (axis: number) => positions?.[(axis * positions.length) / 3 + row] ?? NaN;
      const position = positionOf(part(0), part(1), part(2));
      known.set(row, { item: text("id", row), title: text("title", row) || null, tags: tagsOf(row), position });
    }
    return known.get(row)!;
  };

  return { arrays, placeOf, row, facts };
}
