// Adding, changing and retiring items on this device.

import type { ItemFacts } from "./api.js";
import { asId, asIds, asOptions, type Id, inRange, isList, MAX_TAGS } from "./arguments.js";
import type { Position } from "./context/places.js";
import { refuse, storageFailed } from "./errors.js";
import type { People } from "./people.js";
import type { ItemChange } from "./storage.js";

const MAX_CHANGED_ITEMS = 20_000;

function asPosition(value: unknown): Position | [] {
  if (!isList(value) || ![0, 2].includes(value.length)) refuse("A position must be a pair: [latitude, longitude].");
  return value.length ? [inRange(value[0], "latitude", -90, 90), inRange(value[1], "longitude", -180, 180)] : [];
}

/** An earlier retirement ends, and the other facts that `change` leaves open stay. */
async function apply(people: People, change: ItemChange): Promise<void> {
  if (!people.storage.putItem) storageFailed("To change items, a storage needs `readItems` and `putItem`.");
  const changes = await people.itemChanges();
  const earlier = changes.get(change.item);
  if (!earlier && changes.size >= MAX_CHANGED_ITEMS) {
    refuse(`A device can change at most ${MAX_CHANGED_ITEMS} items. Use cars-export --items.`);
  }
  const merged = { ...earlier, ...change };
  if (earlier?.retired && change.retired === undefined) delete merged.retired;
  // An app may set all of its items at each start.
  if (JSON.stringify(merged) !== JSON.stringify(earlier)) await people.storeItem(merged);
}

export function setItem(people: People, item: Id, facts: ItemFacts): Promise<void> {
  const { title, tags, position } = asOptions(facts, ["title", "tags", "position"]);
  const { manifest, catalogue } = people.opened;
  const change: ItemChange = { item: asId(item, "The item") };
  if (title != null) change.title = asId(title, "The title");
  if (tags != null) change.tags = asIds(tags, "tags", MAX_TAGS);
  if (position != null) change.position = asPosition(position);
  // Otherwise it is left open, so that a later bundle may retire the item.
  if (manifest.retired.includes(catalogue.row(change.item))) change.retired = false;
  return apply(people, change);
}

export const retireItem = (people: People, item: Id): Promise<void> =>
  apply(people, { item: asId(item, "The item"), retired: true });
