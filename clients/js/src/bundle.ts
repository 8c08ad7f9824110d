// An opened bundle: its context rules, its catalogue and a session for each graph.

import { type Catalogue, type Facts, openCatalogue } from "./catalogue.js";
import { type ContextReader, contextReader } from "./context/reader.js";
import type { DeviceItems } from "./device-items.js";
import { StorageError, storageFailed } from "./errors.js";
import type { HistoryEvent } from "./events.js";
import type { PastEvent } from "./history.js";
import { type BundleFiles, type Manifest, readChecked, readManifest, requireOwnTables } from "./manifest.js";
import type { Feed, Onnxruntime, Session, Tensor, TensorType } from "./onnxruntime.js";
import { queue } from "./queue.js";

export interface Bundle {
  manifest: Manifest;
  /** Without `dims`, a matrix of one row. */
  tensor: (type: TensorType, values: number[], dims?: number[]) => Tensor;
  /** A vector. */
  integers: (values: number[]) => Tensor;
  reader: ContextReader;
  catalogue: Catalogue;
  /** Only where this device has changed the catalogue. */
  device?: DeviceItems;
  /** Whether the model ranks items that the bundle lacks, from a user's own events. */
  ranksStrangers: boolean;
  encoded: WeakMap<HistoryEvent, PastEvent>;
  /** Runs a graph on the inputs that the manifest lists for it. */
  run: (role: string, available: Feed, request?: Feed) => Promise<Feed>;
  close: () => Promise<void>;
}

export const TAGS_PER_ITEM = 6; // that the graphs weigh
const OPTIONS = {
  intraOpNumThreads: 1, // a second thread would spin while idle
  enableMemPattern: false, // it keeps a plan for every shape of input, without limit
  graphOptimizationLevel: "disabled", // it gains nothing, and the WebAssembly build fails on some graphs with it
};
const KEEP_MAPPED = { session: { disable_prepacking: "1" } };

// onnxruntime-web keeps external data in one global place while it makes a session.
const inTurn = queue();

export async function openBundle(source: BundleFiles, ort: Onnxruntime): Promise<Bundle> {
  const sessions = new Map<string, Session>();
  const close = async () => {
    for (const session of sessions.values()) await session.release();
    sessions.clear();
  };
  try {
    const manifest = await readManifest(source);
    const { files, graphs } = manifest;
    const roles = Object.keys(graphs);
    const [tables, items, ...models] = await Promise.all(
      ["tables", "catalogue", ...roles].map((role) => readChecked(source, files[role]!)),
    );
    for (const [place, role] of roles.entries()) {
      requireOwnTables(models[place]!, files[role]!, files.tables!);
      const open = () =>
        source.path
          ? ort.InferenceSession.create(`${source.path}/${files[role]!.name}`, { ...OPTIONS, extra: KEEP_MAPPED })
          : ort.InferenceSession.create(models[place]!, {
              ...OPTIONS,
              externalData: [{ path: files.tables!.name, data: tables }],
            });
      sessions.set(role, await inTurn(open));
    }
    return {
      manifest,
      tensor: (type, values, dims = [1, values.length]) => new ort.Tensor(type, values, dims),
      integers: (values) => new ort.Tensor("int64", values, [values.length]),
      reader: contextReader(manifest.context),
      catalogue: openCatalogue(items!, manifest.catalogue),
      ranksStrangers: graphs.fold!.outputs.includes("state.listed"),
      encoded: new WeakMap(),
      run(role, available, request) {
        const feed: Feed = {};
        for (const name of graphs[role]!.inputs) feed[name] = request?.[name] ?? available[name]!;
        return sessions.get(role)!.run(feed);
      },
      close,
    };
  } catch (error) {
    await close();
    if (error instanceof StorageError) throw error;
    storageFailed(`Cannot load the bundle (${String(error)}).`);
  }
}

/** The stranger at place n has the row `manifest.items` + 1 + n. */
export function factsAt({ manifest, catalogue, device }: Bundle, strangers: string[], row: number): Facts {
  const item = strangers[row - manifest.items - 1];
  const facts = item === undefined ? catalogue.facts(row) : { item, title: null, tags: [], position: null };
  return device?.changed(facts) ?? facts;
}

/** The graphs' inputs about items that the bundle lacks. Only those that this device has added have any facts. */
export function strangerFeed({ tensor, device }: Bundle, strangers: string[]): Feed {
  const lines = strangers.length + 1; // the first is the unknown row's
  const table = (type: TensorType, width: number, valuesOf?: Map<string, number[]>) => {
    const values = Array<number>(lines * width).fill(0);
    for (const [place, item] of strangers.entries()) {
      valuesOf?.get(item)?.forEach((value, at) => (values[(place + 1) * width + at] = value));
    }
    return tensor(type, values, [lines, width]);
  };
  return {
    stranger_tags: table("int32", TAGS_PER_ITEM, device?.tagNumbers),
    stranger_positions: table("float32", 3, device?.vectors),
  };
}
