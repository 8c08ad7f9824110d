// What an application sees of a recommender.

import type { Id, Ids } from "./arguments.js";
import type { Position } from "./context/places.js";
import type { Labels, Sensed } from "./context/reader.js";
import type { HistoryEvent } from "./events.js";
import type { Filters } from "./filters.js";
import type { Manifest } from "./manifest.js";

export interface RecommendOptions extends Filters {
  k?: number;
  exclude?: Ids | null;
  /** Leave out the user's whole history. */
  newOnly?: boolean;
  /** Keep this many places for items outside the user's history. */
  minNew?: number | null;
  /** Score every item with the full network. */
  exact?: boolean;
}

export interface Recommendation {
  item: string;
  /** Higher is better; comparable within one user and context. */
  score: number;
  title: string | null;
  /** The chance that this is the item used next. Null where the model cannot tell. */
  probability: number | null;
  tags: string[];
  position: Position | null;
  /** From the sensed position. In a list of similar items, from the item that they are like. */
  distanceM: number | null;
}

/** What is left out stays as it was, and an empty value takes it away. */
export interface ItemFacts {
  title?: string | null;
  tags?: Ids | null;
  position?: Readonly<Position> | readonly [] | null;
}

export interface Result {
  /** Best first. */
  items: Recommendation[];
  /** The conditions used. */
  context: Labels;
  /** The readings dropped, each with its reason. */
  ignored: Labels;
}

export interface ConditionEffect {
  name: string;
  label: string;
  /** The score, less the score with this condition missing. */
  effect: number;
}

export interface EventEffect {
  item: string;
  conditions: Labels;
  rating: number | null;
  /** The score, less the score had this event never happened. */
  effect: number;
}

export interface Reason {
  /** For an app that words its reasons itself. */
  kind: "habit" | "recent" | "time" | "sequence" | "crowd" | "near" | "condition" | "related" | "dislike" | "skip";
  text: string;
  /** What its cause adds to the item's lead over the best other items. */
  effect: number;
}

/** Each list has the largest effect first, except that a dislike or a skip leads the reasons. */
export interface Explanation {
  item: string;
  score: number;
  conditions: ConditionEffect[];
  events: EventEffect[];
  reasons: Reason[];
}

/** Calls take effect in the order they are made, whether or not the caller waits for each. */
export interface Recommender {
  readonly manifest: Manifest;
  recommend(user: Id, sensed?: Sensed, options?: RecommendOptions | null): Promise<Result>;
  /** The items most related to this one, for nobody in particular. It leaves out those with no relation. */
  similar(item: Id, k?: number): Promise<Result>;
  /** Ratings on the data's own scale, one per item. An unknown item gets the user's expected rating. */
  predict(user: Id, items: Ids, sensed?: Sensed): Promise<number[]>;
  /**
   * Stores an event durably and resolves to its ID. An `eventId` given twice counts once.
   * No rating means "used". The lowest rating is a dislike; on a model of a usage log, that is 0.
   */
  feedback(user: Id, item: Id, sensed?: Sensed, rating?: number | null, eventId?: Id | null): Promise<string>;
  /** As if the event had never happened. It does not come back with `addHistory`. */
  undo(user: Id, eventId: Id): Promise<void>;
  /** "Not now": lowers the items a little in this situation, and fades. */
  skip(user: Id, items: Ids, sensed?: Sensed): Promise<void>;
  /** The user's events, oldest first, ready for JSON. */
  history(user: Id): Promise<HistoryEvent[]>;
  /** Stores events from any `history`, with their times and IDs. Resolves to how many were new. */
  addHistory(user: Id, events: Iterable<HistoryEvent>): Promise<number>;
  /** Why the item has its score: in words, and as the effects of the sensed conditions and of past events. */
  explain(user: Id, item: Id, sensed?: Sensed): Promise<Explanation>;
  /** Erases the user's events and places. */
  forget(user: Id): Promise<void>;
  /** Sets one of the user's own places, such as home. It stays in the storage on this device. */
  setPlace(user: Id, name: string, latitude: number, longitude: number, radiusM?: number): Promise<void>;
  removePlace(user: Id, name: string): Promise<void>;
  /** Adds an item for every user of this storage, changes one, or brings a retired one back. */
  setItem(item: Id, facts?: ItemFacts | null): Promise<void>;
  /** Keeps an item out of every list on this device. Its events stay, and still count. */
  retireItem(item: Id): Promise<void>;
  /** Frees onnxruntime's memory, once the calls already made have finished. */
  close(): Promise<void>;
}
