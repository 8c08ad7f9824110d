// Where a user's events and places are kept, and this device's changes to the items.

import type { Place, Position } from "./context/places.js";
import type { HistoryEvent, Scale } from "./events.js";

/** All that is left of an undone event. It keeps another copy from bringing the event back. */
export interface Undone {
  id: string;
  undone: true;
}

export type StoredEvent = HistoryEvent | Undone;

export interface Profile {
  /** In any order. */
  events: StoredEvent[];
  places: Place[];
}

/** All that this device has changed of one item. A fact that is left out is the bundle's; an empty one is taken away. */
export interface ItemChange {
  item: string;
  title?: string;
  tags?: string[];
  position?: Position | [];
  retired?: boolean;
}

/** A write is durable by the time its promise resolves. */
export interface ProfileStorage {
  /** Grows by one with each write, whoever made it. Until it changes, a recommender does not read again. */
  readonly version: number;
  /** Called by `load`. Version 1 stored ratings without their scale, and this is the bundle's. */
  upgrade?(scale: Scale | null): Promise<void>;
  read(user: string): Promise<Profile>;
  /** Stores each event under its `id`. An `Undone` replaces the event that has its `id`. */
  put(user: string, events: StoredEvent[]): Promise<void>;
  setPlaces(user: string, places: Place[]): Promise<void>;
  forget(user: string): Promise<void>;
  /** Of two changes to one item, the later counts. Without this pair of methods, items cannot be changed. */
  readItems?(): Promise<ItemChange[]>;
  /** Replaces what is stored for the item. */
  putItem?(change: ItemChange): Promise<void>;
}
