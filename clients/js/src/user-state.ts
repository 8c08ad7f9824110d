// One user's history, folded into the state that the ranking graphs take, and the numbers of their items.

import { type Bundle, factsAt } from "./bundle.js";
import type { Facts } from "./catalogue.js";
import { encodeHistory, type PastEvent } from "./history.js";
import { type Feed, numbers, type Tensor } from "./onnxruntime.js";
import { type Circumstances, type Request, requestAt } from "./timing.js";

/** The weights that a model has learned on the device, a line for each of its latest steps, and from how many events. */
export type Learnt = [steps: Tensor, events: number];

export interface UserState {
  window: PastEvent[];
  /** The history's inputs, and what `fold` made of them. */
  state: Feed;
  learnt?: Learnt;
  /** The distinct rows of the events. */
  met: number[];
  /** The graphs score these rows apart, so they are never candidates. The unknown row fills empty places. */
  listed: number[];
  addedRows: number[];
  /** The bundle's rows, its unknown row and the strangers. */
  rowCount: number;
  /** -1 for an item that cannot be ranked for this user. */
  row: (item: string) => number;
  /** The rows of those items that can be ranked. */
  rows: (items: string[]) => number[];
  facts: (row: number) => Facts;
  request: (situation: Circumstances) => Request;
}

/** `total` also counts the events before the window. */
export async function fold(bundle: Bundle, window: PastEvent[], total: number, learnt?: Learnt): Promise<UserState> {
  const { manifest, catalogue, tensor, integers } = bundle;
  const unknown = manifest.items;
  const { strangers, met, addedRows, inputs } = encodeHistory(bundle, window);
  inputs.user_row = learnt?.[0] ?? tensor("float32", manifest.mean_user_row);
  inputs.learnt_events = integers([learnt?.[1] ?? 0]);
  inputs.all_events = integers([total]);
  const state: Feed = { ...inputs, ...(await bundle.run("fold", inputs)) };

  const own = manifest.memory ? met.filter((row) => row < unknown) : [];
  const listed = bundle.ranksStrangers ? numbers(state["state.listed"]) : own;
  const ranked = listed.concat(addedRows).filter((row) => row > unknown);
  const strangerRows = new Map(ranked.map((row) => [strangers[row - unknown - 1], row]));
  const row = (item: string) => strangerRows.get(item) ?? catalogue.row(item);
  const steps = state["state.user_row"];
  return {
    window,
    state,
    learnt: steps && [steps, total],
    met,
    listed,
    addedRows,
    rowCount: unknown + 1 + strangers.length,
    row,
    rows: (items) => items.map(row).filter((found) => found >= 0),
    facts: (row) => factsAt(bundle, strangers, row),
    request: (situation) => requestAt(situation, window.at(-1)?.timeS ?? NaN, manifest.longest_pause_s),
  };
}
