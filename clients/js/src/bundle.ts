// An opened bundle: its context rules, its catalogue and a session for each graph.

import { type Catalogue, openCatalogue } from "./catalogue.js";
import { type ContextReader, contextReader } from "./context/reader.js";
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
  reader: ContextReader;
  catalogue: Catalogue;
  /** Whether the model ranks items that the bundle lacks, from a user's own events. */
  ranksStrangers: boolean;
  encoded: WeakMap<HistoryEvent, PastEvent>;
  /** Runs a graph on the inputs that the manifest lists for it. */
  run: (role: string, available: Feed) => Promise<Feed>;
  close: () => Promise<void>;
}

const OPTIONS = {
  intraOpNumThreads: 1, // a second thread would spin while idle
  enableMemPattern: false, // it keeps a plan for every shape of input, without limit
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
      reader: contextReader(manifest.context),
      catalogue: openCatalogue(items!, manifest.catalogue),
      ranksStrangers: graphs.fold!.outputs.includes("state.listed"),
      encoded: new WeakMap(),
      run(role, available) {
        const feed: Feed = {};
        for (const name of graphs[role]!.inputs) feed[name] = available[name]!;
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
