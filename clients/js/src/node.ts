// The client for Node, with bundles opened by path and a durable storage.

import { constants, copyFile, mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

import type { Onnxruntime, ProfileStorage, Recommender } from "./core.js";
import * as extras from "./extras.js";
import { openRecommender } from "./recommender.js";
import { turnOffTelemetry } from "./telemetry.js";

export * from "./core.js";
export { fileStorage } from "./storages/files.js";

/** Checks and opens the bundle in `folder`. Its tables stay memory-mapped. */
export async function load(folder: string, ort: Onnxruntime, storage: ProfileStorage): Promise<Recommender> {
  turnOffTelemetry(ort);
  // Copying over a mapped file would kill the process, so onnxruntime maps a private copy.
  const path = await mkdtemp(join(tmpdir(), "cars-edge-"));
  const read = async (name: string) => {
    await copyFile(join(folder, name), join(path, name), constants.COPYFILE_FICLONE);
    return readFile(join(path, name));
  };
  const discard = () => rm(path, { recursive: true, force: true });
  try {
    const recommender = await openRecommender({ path, read }, ort, storage, () => extras);
    return { ...recommender, close: () => recommender.close().then(discard) };
  } finally {
    await discard().catch(() => "Windows keeps a mapped file until close");
  }
}
