// A bundle's manifest, and the checks on the files that it lists. docs/bundle.md specifies both.

import type { Spec } from "./context/spec.js";
import { crc32 } from "./crc32.js";
import { damaged, storageFailed } from "./errors.js";
import type { Scale } from "./events.js";
import { completePlan, type Plan } from "./plan.js";
import { byteText, decode, encode } from "./utf8.js";

/** Gives the content of one of the bundle's files. */
export type ReadFile = (name: string) => Promise<Uint8Array | ArrayBuffer>;

export interface BundleFiles {
  read: ReadFile;
  /** The bundle's folder on the device's disk. With it, onnxruntime opens the graphs by path and maps the tables. */
  path?: string;
}

export interface FileEntry {
  name: string;
  bytes: number;
  crc32: number;
}

export type Layout = Record<string, { type: "uint8" | "uint32" | "float64"; offset: number; count: number }>;

/** How scores become probabilities: by a fitted line, or as they are. */
export type Calibration = { intercept: number; slope: number } | "log probabilities";

export interface Manifest {
  format: string;
  version: number;
  crc32: number;
  model: string;
  recipe: string;
  precision: string;
  provenance: { events: number; synthetic: boolean };
  items: number;
  /** The rows of the items that are never listed. */
  retired: number[];
  /** Null for a model of a usage log. */
  scale: Scale | null;
  context: Spec;
  memory: boolean;
  /** A longer pause after the last event counts as an absence. 0 for a model that takes no account of time. */
  longest_pause_s: number;
  calibration: Calibration | null;
  state_events: number;
  mean_user_row: number[];
  plan: Plan;
  files: Record<string, FileEntry>;
  graphs: Record<string, { inputs: string[]; outputs: string[] }>;
  catalogue: Layout;
}

const VERSIONS = [1, 2];
const DEFAULTS = { retired: [], longest_pause_s: 0, calibration: null }; // version 1 had none of them
const OWN_FILE = /^[a-z]+-[0-9a-f]{12}\.(onnx|bin|json)$/;

async function read(source: BundleFiles, name: string): Promise<Uint8Array> {
  try {
    return new Uint8Array(await source.read(name));
  } catch (error) {
    storageFailed(`Cannot read the bundle's ${name} (${String(error)}).`);
  }
}

export async function readManifest(source: BundleFiles): Promise<Manifest> {
  const content = await read(source, "manifest.json");
  let text, manifest: Manifest;
  try {
    text = decode(content).replaceAll("\r\n", "\n"); // git may change line ends
    manifest = { ...DEFAULTS, ...(JSON.parse(text) as Manifest) };
  } catch {
    damaged("manifest");
  }
  if (manifest.format !== "cars-edge bundle") storageFailed("This is not a cars-edge bundle.");
  if (!VERSIONS.includes(manifest.version))
    storageFailed(`Upgrade cars-edge to read bundle version ${manifest.version}.`);
  if (manifest.crc32 !== crc32(encode(text.slice(text.indexOf("\n") + 1)))) damaged("manifest");
  return { ...manifest, plan: completePlan(manifest.plan, manifest.items) };
}

/** onnxruntime would look for any other external data on disk. Every reference to a file has the key "location". */
export function requireOwnTables(graph: Uint8Array, entry: FileEntry, { name }: FileEntry): void {
  const withLength = (text: string) => String.fromCharCode(text.length) + text;
  const own = "j" + withLength("\n\blocation\x12" + withLength(name)); // the exporter's entry, in protobuf
  if (byteText(graph).replaceAll(own, "").includes("location")) damaged(entry.name);
}

export async function readChecked(source: BundleFiles, entry: FileEntry): Promise<Uint8Array> {
  if (!OWN_FILE.test(entry.name)) damaged("manifest");
  const content = await read(source, entry.name);
  if (content.length !== entry.bytes || crc32(content) !== entry.crc32) damaged(entry.name);
  return content;
}
