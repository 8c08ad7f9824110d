// The full check of a bundle on this device: every checksum, then its reference vectors.

import { type Bundle, openBundle } from "./bundle.js";
import type { Place } from "./context/places.js";
import type { ContextReader, Labels, Sensed } from "./context/reader.js";
import { storageFailed } from "./errors.js";
import { USAGE_SCALE } from "./events.js";
import { readChecked } from "./manifest.js";
import type { Onnxruntime } from "./onnxruntime.js";
import { foldHistory, TOP } from "./ranking.js";
import { filesOf, type Source } from "./source.js";
import { turnOffTelemetry } from "./telemetry.js";
import { decode } from "./utf8.js";

const ABSOLUTE_TOLERANCE = 2e-3;
const RELATIVE_TOLERANCE = 1e-4;

interface ContextCase {
  sensed: Sensed;
  places: (Omit<Place, "radiusM"> & { radius_m: number })[];
  now_s: number;
  conditions: number[];
  ignored: string[];
}

interface RankingCase {
  history: { item: string; conditions: Labels; rating: number | null }[];
  context: Labels;
  exclude: string[];
  new_only: boolean;
  exact: boolean;
  items: string[];
  scores: number[];
  ratings: number[];
}

interface Vectors {
  context: ContextCase[];
  rankings: RankingCase[];
}

/** Resolves to the number of vectors of each kind, or rejects with a StorageError that names the first wrong one. */
export async function verify(source: Source, ort: Onnxruntime): Promise<Record<keyof Vectors, number>> {
  turnOffTelemetry(ort);
  const files = filesOf(source, ort);
  const bundle = await openBundle(files, ort);
  try {
    const { context, rankings } = JSON.parse(
      decode(await readChecked(files, bundle.manifest.files.reference!)),
    ) as Vectors;
    for (const [number, each] of context.entries())
      if (!sameConditions(bundle.reader, each)) differs("context", number);
    for (const [number, each] of rankings.entries())
      if (!(await sameRanking(bundle, each))) differs("rankings", number);
    return { context: context.length, rankings: rankings.length };
  } finally {
    await bundle.close();
  }
}

function differs(kind: keyof Vectors, number: number): never {
  storageFailed(`The bundle is whole, but this device gives another answer on case ${number} of its ${kind} vectors.`);
}

function sameConditions(reader: ContextReader, wanted: ContextCase): boolean {
  const places = wanted.places.map((place) => ({ ...place, radiusM: place.radius_m }));
  const { conditions, ignored } = reader.read(wanted.sensed, places, wanted.now_s);
  return (
    conditions.join() === wanted.conditions.join() &&
    ignored.size === wanted.ignored.length &&
    wanted.ignored.every((name) => ignored.has(name))
  );
}

/** Items may swap where their scores tie, so the list is compared by score, and the listed items one by one. */
async function sameRanking(bundle: Bundle, wanted: RankingCase): Promise<boolean> {
  const { catalogue, reader, manifest } = bundle;
  const scale = manifest.scale ?? USAGE_SCALE;
  const history = wanted.history.map((event) => ({ ...event, id: "", time: null, labels: event.conditions, scale }));
  const ranker = await foldHistory(bundle, history);
  const conditions = reader.encode(wanted.context);
  const [, got] = await ranker.top(conditions, TOP, {
    excluded: catalogue.rows(wanted.exclude),
    newOnly: wanted.new_only,
    exact: wanted.exact,
  });
  const rows = catalogue.rows(wanted.items);
  for (const row of rows) {
    const allowed = new Uint8Array(manifest.items).fill(1, row, row + 1);
    got.push(...(await ranker.top(conditions, 1, { excluded: [], allowed, exact: true }))[1]);
  }
  if (wanted.ratings.length) got.push(...(await ranker.ratings(conditions, rows)));
  const figures = [...wanted.scores, ...wanted.scores, ...wanted.ratings];
  const isClose = (figure: number, place: number) =>
    Math.abs(got[place]! - figure) <= Math.max(ABSOLUTE_TOLERANCE, RELATIVE_TOLERANCE * Math.abs(figure));
  return got.length === figures.length && figures.every(isClose);
}
