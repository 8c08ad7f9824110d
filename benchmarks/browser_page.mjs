// The part of the browser benchmark that runs in the page.

import { load } from "./lib/cars-edge.min.js";
import * as ort from "./lib/onnxruntime.js";

const TOP = 10;
const WARM_UP_MS = 3000; // WebAssembly starts unoptimised, and is compiled again once it is hot
const OUR_ROUNDS = 5;
const WITHIN_M = 2000;

if (!crossOriginIsolated) throw Error("The page is not isolated, so its clock is too coarse to time one request.");
ort.env.wasm.numThreads = 1;

const { users, stockItems, stockRows } = await (await fetch("job.json")).json();
// It keeps no writes, so the histories stay as they are however often the loop runs.
const storage = {
  version: 0,
  read: async (id) => ({ events: users[id].events, places: [] }),
  put: async () => void storage.version++,
};
const recommender = await load("bundle", ort, storage);
const stock = await openStock(stockItems);

/** Only the conditions are filled in per request. The user's vector is made up, which changes no time. */
async function openStock(items) {
  const session = await ort.InferenceSession.create("stock.onnx");
  const feed = {};
  for (const { name, type, shape } of session.inputMetadata) {
    const dims = shape.map((size) => (typeof size === "number" ? size : items));
    const value = { user: Math.sin, item: (row) => row % stockRows, conditions: () => 0 }[name];
    const values = Array.from({ length: dims.reduce((a, b) => a * b) }, (_, place) => value(place));
    feed[name] = new ort.Tensor(type, values, dims);
  }
  return async (conditions) => {
    const { type, data } = feed.conditions;
    const row = new ort.Tensor(type, conditions).data;
    for (let at = 0; row.length && at < data.length; at += row.length) data.set(row, at);
    return bestRows(Object.values(await session.run(feed))[0].data);
  };
}

function bestRows(scores) {
  const best = [];
  for (let row = 0; row < scores.length; row++) {
    if (best.length === TOP && scores[row] <= scores[best[TOP - 1]]) continue;
    best.push(row);
    best.sort((a, b) => scores[b] - scores[a]).splice(TOP);
  }
  return best;
}

/** Gives a function that times a task, and keeps the time in `times` under a name. */
const stopwatch = (times) => async (name, task) => {
  const start = performance.now();
  await task();
  const elapsedMs = performance.now() - start;
  (times[name] ??= []).push(elapsedMs);
};

/** The loop of real use, in which every list follows a feedback, at the events' own times. */
async function replay(id, events, timed) {
  storage.version++; // drops the cached state, and with it the last round's feedback
  await timed("first", () => recommender.recommend(id, events[0].sensed));
  for (const [at, { item, rating, sensed }] of events.entries()) {
    await timed("feedback", () => recommender.feedback(id, item, sensed, rating));
    await timed("after", () => recommender.recommend(id, events[at + 1]?.sensed ?? sensed));
  }
}

/** The other calls, about the user's top item, as far as the bundle and that item allow them. */
async function aboutTopItem(id, sensed, timed) {
  const { graphs, items } = recommender.manifest;
  const [top] = (await recommender.recommend(id, sensed)).items;
  if (!top) return;
  const { item, tags, position } = top;
  if (position) {
    await timed("position", () => recommender.recommend(id, { ...sensed, position }));
    await timed("within", () => recommender.recommend(id, { ...sensed, position }, { withinM: WITHIN_M }));
  }
  if (tags.length) await timed("tags", () => recommender.recommend(id, sensed, { tags: tags[0] }));
  if (graphs.similar && items) await timed("similar", () => recommender.similar(item));
  await timed("explain", () => recommender.explain(id, item, sensed));
}

/** The two routes take turns user by user, so that a slow spell of the machine falls on both. */
async function time(withStock, some = users) {
  const times = {};
  const timed = stopwatch(times);
  for (const [id, { replayed, contexts, conditions }] of some.entries()) {
    await replay(id, replayed, timed);
    for (let round = 0; round < OUR_ROUNDS; round++) {
      for (const context of contexts) await timed("ours", () => recommender.recommend(id, context));
    }
    for (const context of contexts.slice(0, OUR_ROUNDS)) await aboutTopItem(id, context, timed);
    if (withStock) for (const each of conditions) await timed("stock", () => stock(each));
  }
  return times;
}

function clockTickMs() {
  const steps = [];
  for (let last = performance.now(); steps.length < 101;) {
    const now = performance.now();
    if (now > last) steps.push(now - last);
    last = now;
  }
  return steps.sort((a, b) => a - b)[50];
}

export async function warmUp() {
  for (const withStock of [false, true]) {
    for (const end = performance.now() + WARM_UP_MS; performance.now() < end;) await time(withStock, users.slice(0, 3));
  }
  return { tick_ms: clockTickMs(), onnxruntime: ort.env.versions.web };
}

export const timeBoth = () => time(true);
export const timeOurs = () => time(false);
