// Answers for one user: each request is one run of a graph on their state.

import type { Bundle } from "./bundle.js";
import type { PastEvent } from "./history.js";
import { type Feed, numbers } from "./onnxruntime.js";
import { TOP } from "./plan.js";
import type { Request } from "./timing.js";
import { fold, type Learnt, type UserState } from "./user-state.js";

const CHUNK = 8192; // candidates in one run, which bounds its memory
/** Of an added item, where the graphs rank no stranger. */
export const UNRANKED_SCORE = -1000;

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

export interface Ranker extends UserState {
  top: (request: Request, k: number, choice: Choice) => Promise<Scored[]>;
  /** The exact best k, or all there are, of the candidates and the listed rows that are open. */
  exactly: (request: Request, k: number, candidates: number[], isOpen: IsOpen) => Promise<Scored[]>;
}

type IsOpen = (row: number) => unknown;

export const ANY_ITEM: Choice = { excluded: [] };

/** Whether excluding items is all that it asks. */
const onlyExcludes = ({ newBesides, allowed, exact }: Choice): boolean => !newBesides && !allowed && !exact;

export const bestOf = (scored: Scored[], k: number): Scored[] =>
  scored.sort((one, other) => other[1] - one[1]).slice(0, k);

export async function rankerFor(bundle: Bundle, window: PastEvent[], total: number, learnt?: Learnt): Promise<Ranker> {
  const { manifest, tensor, integers, device } = bundle;
  const { plan, items: unknown } = manifest;
  const user = await fold(bundle, window, total, learnt);
  const { state, listed, met } = user;
  const listedRows = listed.filter((row) => row < unknown);
  const isReady = listedRows.length >= plan.ready_from && listedRows.length < plan.ready_until;
  const retiredRows = device?.retiredRows ?? manifest.retired;
  const retired = new Set(retiredRows.concat(user.rows(device?.retiredStrangers ?? [])));

  const run = async (role: string, request: Request, feed?: Feed): Promise<Scored[]> => {
    const { rows, scores } = await bundle.run(role, state, {
      ...feed,
      conditions: tensor("int32", request.conditions),
      week_slot: tensor("int64", [request.weekSlot]),
      pause_s: tensor("float32", [request.pauseS]),
      position: tensor("float32", request.place ?? [NaN, NaN, NaN]),
    });
    const best = numbers(scores);
    return numbers(rows).map((row, place) => [row, best[place]!]);
  };

  const asking = (k: number, isOpen: IsOpen) => ({
    own_offsets: tensor("float32", listed.length ? listed.map((row) => (isOpen(row) ? 0 : -Infinity)) : [-Infinity]),
    k: integers([k]),
  });

  const exactly: Ranker["exactly"] = async (request, k, candidates, isOpen) => {
    let best: Scored[] = [];
    for (let start = 0; !start || start < candidates.length; start += CHUNK) {
      const chunk = candidates.slice(start, start + CHUNK);
      const isOpenHere = (row: number) => !start && row !== unknown && isOpen(row); // they go with the first chunk
      const count = Math.min(k, chunk.length + listed.filter(isOpenHere).length);
      const feed = { ...asking(count, isOpenHere), candidates: integers(chunk) };
      if (count) best = best.concat(await run("exact", request, feed));
    }
    return bestOf(best, k);
  };

  /** Undefined unless the shortlist that the fold has made serves this request. */
  const topIfReady = async (request: Request, k: number, choice: Choice, isOpen: IsOpen) => {
    if (!isReady || request.place || k > TOP || !onlyExcludes(choice)) return;
    const best = await run("ready", request);
    const hasAll = best.at(-1)![0] === unknown; // that row fills the places for which there are too few items
    const kept = best.filter(([row]) => row !== unknown && isOpen(row));
    return hasAll || kept.length >= k ? kept.slice(0, k) : undefined;
  };

  const topByGraph = (request: Request, k: number, choice: Choice, isOpen: IsOpen) => {
    const { excluded, newBesides, allowed, exact } = choice;
    // Where there are listed rows, those that are met are among them.
    const apart = newBesides && !listed.length ? met : listedRows;
    const banned = excluded.concat(retiredRows, newBesides ?? [], apart).filter((row) => row < unknown);
    // A request that rules items out is deep: the listed items cannot be counted on to fill its list.
    const isDeep = !onlyExcludes(choice) || excluded.length + retiredRows.length > 0;
    const size = Math.floor(((isDeep ? plan.deep_shortlist : plan.shortlist) * Math.max(k, TOP)) / TOP) || 1;
    const shortlisting = (role: string, feed: Feed) =>
      run(role, request, { ...asking(k, isOpen), ...feed, shortlist: integers([size]) });
    if (!allowed && !exact && size + banned.length <= plan.scan_room && k + excluded.length <= plan.scan_depth) {
      return shortlisting("scan", { banned: integers(banned) });
    }

    const mask = allowed?.slice(0, unknown) ?? new Uint8Array(unknown).fill(1);
    for (const row of banned) mask[row] = 0;
    const candidates: number[] = [];
    for (let row = -1; (row = mask.indexOf(1, row + 1)) >= 0;) candidates.push(row);
    return !exact && candidates.length > Math.max(4 * size, plan.filter_from)
      ? shortlisting("filter", { candidates: integers(candidates) })
      : exactly(request, k, candidates, isOpen);
  };

  const top: Ranker["top"] = async (request, k, choice) => {
    if (!k) return [];
    const { excluded, newBesides, allowed } = choice;
    const unwanted = new Set(newBesides ? excluded.concat(newBesides, met) : excluded);
    const isOpen = (row: number) => !unwanted.has(row) && !retired.has(row) && (allowed?.[row] ?? true);
    const best = (await topIfReady(request, k, choice, isOpen)) ?? (await topByGraph(request, k, choice, isOpen));
    const unranked = bundle.ranksStrangers ? [] : user.addedRows.filter(isOpen);
    return best.concat(unranked.map((row) => [row, UNRANKED_SCORE])).slice(0, k);
  };

  return { ...user, top, exactly };
}
