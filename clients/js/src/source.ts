// From what an application names as its bundle to what the core opens.

import { refuse } from "./errors.js";
import type { BundleFiles, ReadFile } from "./manifest.js";
import type { Onnxruntime } from "./onnxruntime.js";

/** The URL of the bundle's folder, a function that reads its files, or that function with the folder's path. */
export type Source = string | URL | ReadFile | BundleFiles;

async function download(folder: string | URL, name: string): Promise<ArrayBuffer> {
  const response = await fetch(String(folder).replace(/\/?$/, "/") + name);
  if (!response.ok) throw Error(`HTTP ${response.status}`);
  return response.arrayBuffer();
}

function asFiles(source: Source): BundleFiles {
  if (typeof source === "function") return { read: source };
  return "read" in Object(source) ? (source as BundleFiles) : { read: (name) => download(source as string, name) };
}

export function filesOf(source: Source, ort: Onnxruntime): BundleFiles {
  const { path, read } = asFiles(source);
  // Given a graph's bytes, that package drops the options, and the tables with them.
  if (!path && ort.env?.versions["react-native"]) refuse("React Native needs the bundle as { path, read }.");
  // It takes a `file:` URL, but does not undo its escapes.
  return { path: path?.startsWith("file:") ? decodeURI(path) : path, read };
}
