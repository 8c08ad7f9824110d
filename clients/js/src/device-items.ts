// A bundle's catalogue with the changes that this device has made to it.

import { labelKey } from "./arguments.js";
import { type Bundle, TAGS_PER_ITEM } from "./bundle.js";
import type { Catalogue, Facts } from "./catalogue.js";
import { type Position, unitVector } from "./context/places.js";
import type { ItemChange } from "./storage.js";
import { byCodePoint } from "./utf8.js";

const DEVICE_TAGS = 1024; // that the graphs can number beside the catalogue's

export interface DeviceItems {
  changes: ReadonlyMap<string, ItemChange>;
  /** The items that the bundle lacks and this device offers, in the order of their IDs. */
  added: string[];
  /** The rows that are never listed. It takes the place of the manifest's. */
  retiredRows: number[];
  retiredStrangers: string[];
  changed: (facts: Facts) => Facts;
  /** The added items' tags and positions, as the graphs take them. */
  tagNumbers: Map<string, number[]>;
  vectors: Map<string, number[]>;
}

export const positionIn = ({ position }: ItemChange): Position | null => (position?.length ? position : null);

export function withChanges(bundle: Bundle, changes: ReadonlyMap<string, ItemChange>): Bundle {
  const { manifest, catalogue } = bundle;
  const [retiredRows, added, retiredStrangers] = [new Set(manifest.retired), [] as string[], [] as string[]];
  for (const { item, retired } of changes.values()) {
    const row = catalogue.row(item);
    if (row < 0) (retired ? retiredStrangers : added).push(item);
    else if (retired) retiredRows.add(row);
    else if (retired === false) retiredRows.delete(row);
  }
  added.sort(byCodePoint);

  const changed = (facts: Facts): Facts => {
    const change = changes.get(facts.item);
    if (!change) return facts;
    const { item, title = facts.title, tags = facts.tags } = change;
    return { item, title: title || null, tags, position: change.position ? positionIn(change) : facts.position };
  };

  const ofAdded = added.map((item) => changes.get(item)!);
  const placed = ofAdded.filter(positionIn);
  const device = {
    changes,
    added,
    retiredRows: [...retiredRows],
    retiredStrangers,
    changed,
    tagNumbers: tagNumbers(catalogue, ofAdded),
    vectors: new Map(placed.map((change) => [change.item, unitVector(positionIn(change)!)])),
  };
  return { ...bundle, device };
}

/** The catalogue's tags count from 1, and those that no row has follow them, the most shared first. */
function tagNumbers(catalogue: Catalogue, added: ItemChange[]): Map<string, number[]> {
  const keysOf = ({ tags = [] }: ItemChange) => [...new Set(tags.map(labelKey))];
  const mentions = new Map<string, number>();
  for (const key of added.flatMap(keysOf)) mentions.set(key, (mentions.get(key) ?? 0) + 1);
  const ownKeys = [...mentions.keys()].filter((key) => catalogue.placeOf("tag", key) < 0);
  const firstOwn = catalogue.arrays.tag_starts?.length ?? 1;
  const numbered = ownKeys
    .sort((a, b) => mentions.get(b)! - mentions.get(a)! || byCodePoint(a, b))
    .slice(0, DEVICE_TAGS);
  const ownNumbers = new Map(numbered.map((key, place) => [key, firstOwn + place]));
  const numberOf = (key: string) => ownNumbers.get(key) ?? catalogue.placeOf("tag", key) + 1;
  return new Map(added.map((change) => [change.item, keysOf(change).slice(0, TAGS_PER_ITEM).map(numberOf)]));
}
