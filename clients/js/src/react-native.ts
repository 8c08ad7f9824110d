// The client for React Native, with a durable storage.

import type { BundleFiles, Onnxruntime, ProfileStorage, Recommender } from "./core.js";
import * as extras from "./extras.js";
import { openRecommender } from "./recommender.js";
import { filesOf } from "./source.js";

export * from "./core.js";
export { keyValueStorage, type KeyValueStore } from "./storages/key-value.js";

/** Checks and opens a bundle on the device's disk. `ort` is the module onnxruntime-react-native. */
export async function load(
  files: Required<BundleFiles>,
  ort: Onnxruntime,
  storage: ProfileStorage,
): Promise<Recommender> {
  return openRecommender(filesOf(files, ort), ort, storage, () => extras);
}
