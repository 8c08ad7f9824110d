// Answers for one user: their history is folded into a state once, and each request is then one run of a graph.

import type { Recommendation } from "./api.js";
import type { Bundle } from "./bundle.js";
import { encodeHistory, type PastEvent } from "./history.js";
import type { Feed, Tensor } from "./onnxruntime.js";
import { TOP } from "./plan.js";
import { type Circumstances, type Request, requestAt } from "./timing.js";

const CHUNK = 8192; // candidates in one run, which bounds its memory

export type Scored = [row: number, score: number];

/** What a request may list. */
export interface Choice {
  excluded: number[];
  /** For new items only: the rows that the user met before the events that the ranker holds. */
  newBesides?: number[];
  /** 1 for each row that may be recommended, of `rowCount`. */
  allowed?: Uint8Array;
  exact?: boolean;
}

export interface Ranker {
  window: PastEvent[];
  /** The history's inputs, and what `fold` made of them. */
  state: Feed;
  /** The graphs score these rows apart, so they are never candidates. The unknown row fills empty places. */
  listed: number[];
  /** The bundle's rows, its unknown row and the strangers. */
  rowCount: number;
  /** -1 for an item that cannot be ranked for this user. */
  row: (item: string) => number;
  /** The rows of those items that can be ranked. */
  rows: (items: string[]) => number[];
  named: (scored: Scored) => Recommendation;
  request: (situation: Circumstances) => Request;
  top: (request: Request, k: number, choice: Choice) => Promise<Scored[]>;
  /** The exact best k, or all there are, of the candidates and the listed rows that are open. */
  exactly: (request: Request, k: number, candidates: number[], isOpen: IsOpen) => Promise<Scored[]>;
}

type IsOpen = (row: number) => unknown;

export const numbers = (tensor?: Tensor) => [...(tensor!.data as Iterable<number | bigint>)].map(Number);

export async function foldHistory(bundle: Bundle, window: PastEvent[]): Promise<Ranker> {
  const { manifest, tensor, catalogue } = bundle;
  const { plan, items: unknown } = manifest;
  const { strangers, met, inputs } = encodeHistory(bundle, window);
  const state: Feed = { ...inputs, ...(await bundle.run("fold", inputs)) };
  const listed = bundle.ranksStrangers ? numbers(state["state.listed"]) : manifest.memory ? met : [];
  const strangerRows = new Map(listed.filter((row) => row > unknown).map((row) => [strangers[row - unknown - 1], row]));
  const row = (item: string) => strangerRows.get(item) ?? catalogue.row(item);
  const integers = (values: number[]) => tensor("int64", values, [values.length]);

  const run = async (role: string, request: Request, k: number, isOpen: IsOpen, feed: Feed): Promise<Scored[]> => {
    const { rows, scores } = await bundle.run(role, {
      ...state,
      ...feed,
      conditions: tensor("int32", request.conditions),
      week_slot: tensor("int64", [request.weekSlot]),
      pause_s: tensor("float32", [request.pauseS]),
      position: tensor("float32", request.place ?? [NaN, NaN, NaN]),
      own_offsets: tensor("float32", listed.length ? listed.map((row) => (isOpen(row) ? 0 : -Infinity)) : [-Infinity]),
      k: integers([k]),
    });
    const best = numbers(scores);
    return numbers(rows).map((row, place) => [row, best[place]!]);
  };

  const exactly: Ranker["exactly"] = async (request, k, candidates, isOpen) => {
    let best: Scored[] = [];
    for (let start = 0; !start || start < candidates.length; start += CHUNK) {
      const chunk = candidates.slice(start, start + CHUNK);
      const isOpenHere = (row: number) => !start && row !== unknown && isOpen(row); // they go with the first chunk
      const count = Math.min(k, chunk.length + listed.filter(isOpenHere).length);
      if (count) best = best.concat(await run("exact", request, count, isOpenHere, { candidates: integers(chunk) }));
    }
    return best.sort((one, other) => other[1] - one[1]).slice(0, k);
  };

  const top: Ranker["top"] = async (request, k, { excluded, newBesides, allowed, exact }) => {
    if (!k) return [];
    const ruledOut = excluded.concat(newBesides ?? []);
    const unwanted = new Set(newBesides ? ruledOut.concat(met) : ruledOut);
    const isOpen = (row: number) => !unwanted.has(row) && (allowed?.[row] ?? true);
    // Where there are listed rows, those that are met are among them.
    const banned = ruledOut.concat(newBesides && !listed.length ? met : listed).filter((row) => row < unknown);

    // A request that rules items out is deep: the listed items cannot be counted on to fill its list.
    const isDeep = [excluded.length, newBesides, allowed, exact].some(Boolean);
    const size = Math.floor(((isDeep ? plan.deep_shortlist : plan.shortlist) * Math.max(k, TOP)) / TOP) || 1;
    const ready = state["state.shortlist"]; // the fold's, for a plain request without a position
    if (ready && !isDeep && k <= TOP && !request.place) {
      const fits = numbers(ready).length + banned.length < plan.scan_room;
      if (fits) return run("exact", request, k, isOpen, { candidates: ready });
    }
    if (!allowed && !exact && size + banned.length <= plan.scan_room && k + excluded.length <= plan.scan_depth) {
      return run("scan", request, k, isOpen, { banned: integers(banned), shortlist: integers([size]) });
    }

    const mask = allowed?.slice(0, unknown) ?? new Uint8Array(unknown).fill(1);
    for (const row of banned) mask[row] = 0;
    const candidates: number[] = [];
    mask.forEach((isAllowed, row) => isAllowed && candidates.push(row));
    return !exact && candidates.length > Math.max(4 * size, plan.filter_from)
      ? run("filter", request, k, isOpen, { candidates: integers(candidates), shortlist: integers([size]) })
      : exactly(request, k, candidates, isOpen);
  };

  return {
    window,
    state,
    listed,
    rowCount: unknown + 1 + strangers.length,
    row,
    rows: (items) => items.map(row).filter((found) => found >= 0),
    named: ([row, score]) => ({
      item: strangers[row - unknown - 1] ?? catalogue.textAt("id", row),
      score,
      title: (row < unknown && catalogue.textAt("title", row)) || null,
    }),
    request: (situation) => requestAt(situation, window.at(-1)?.timeS ?? NaN, manifest.longest_pause_s),
    top,
    exactly,
  };
}
