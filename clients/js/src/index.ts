// The client for browsers, with IndexedDB as its default storage. It runs on the other platforms too.

import type { Onnxruntime, ProfileStorage, Recommender } from "./core.js";
import { openRecommender } from "./recommender.js";
import { filesOf, type Source } from "./source.js";
import { indexedDbStorage } from "./storages/indexed-db.js";
import { turnOffTelemetry } from "./telemetry.js";

export * from "./core.js";
export { memoryStorage } from "./storages/memory.js";
export { upgradeEvents } from "./storages/version-1.js";
export { indexedDbStorage };

/** Checks and opens a bundle. `ort` is the module onnxruntime-web, -node or -react-native. */
export async function load(
  source: Source,
  ort: Onnxruntime,
  storage: ProfileStorage = indexedDbStorage(),
): Promise<Recommender> {
  turnOffTelemetry(ort);
  return openRecommender(filesOf(source, ort), ort, storage, () => import("./extras.js"));
}
