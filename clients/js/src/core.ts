// What every platform's entry point exports. Each adds its own `load` and its storages.

export type {
  ConditionEffect,
  EventEffect,
  Explanation,
  ItemFacts,
  Reason,
  Recommendation,
  Recommender,
  RecommendOptions,
  Result,
} from "./api.js";
export type { Id, Ids } from "./arguments.js";
export type { Place, Position } from "./context/places.js";
export type { Labels, Sensed } from "./context/reader.js";
export { InputError, StorageError } from "./errors.js";
export type { HistoryEvent, Scale } from "./events.js";
export type { BundleFiles, Manifest, ReadFile } from "./manifest.js";
export type { Onnxruntime } from "./onnxruntime.js";
export type { Source } from "./source.js";
export type { ItemChange, Profile, ProfileStorage, StoredEvent } from "./storage.js";
