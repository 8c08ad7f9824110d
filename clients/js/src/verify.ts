// The full check of a bundle on this device: every checksum, then its reference vectors.

import { type Bundle, openBundle } from "./bundle.js";
import { type Moment, writeTime } from "./context/clock.js";
import type { Place, Position } from "./context/places.js";
import type { ContextReader, Labels, Sensed } from "./context/reader.js";
import { storageFailed } from "./errors.js";
import { USAGE_SCALE } from "./events.js";
import { windowOf } from "./history.js";
import { readChecked } from "./manifest.js";
import type { Onnxruntime } from "./onnxruntime.js";
import { TOP } from "./plan.js";
import { rankerFor } from "./ranking.js";
import { ratingsOf, scoresOf } from "./scores.js";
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

/** Version 1's cases have no times and no position. */
interface Timed {
  time_s?: number;
  offset_s?: number;
}

interface RankingCase extends Timed {
  history: (Timed & { item: string; conditions: Labels; rating: number | null })[];
  context: Labels;
  position?: Position | null;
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
  const opened = await openBundle(files, ort);
  const bundle = { ...opened, manifest: { ...opened.manifest, retired: [] } }; // the vectors leave those rows in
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

const momentOf = ({ time_s, offset_s = 0 }: Timed): Moment | undefined =>
  time_s ? [time_s, time_s + offset_s] : undefined;

/** Items may swap where their scores tie, so the list is compared by score, and the listed items one by one. */
async function sameRanking(bundle: Bundle, wanted: RankingCase): Promise<boolean> {
  const { reader, manifest } = bundle;
  const scale = manifest.scale ?? USAGE_SCALE;
  const history = wanted.history.map((event) => {
    const moment = momentOf(event);
    return { ...event, id: "", time: moment ? writeTime(moment) : null, labels: event.conditions, scale };
  });
  const ranker = await rankerFor(bundle, windowOf(bundle, history), history.length);
  const conditions = reader.encode(wanted.context);
  const request = ranker.request({ conditions, moment: momentOf(wanted), position: wanted.position ?? undefined });
  const best = await ranker.top(request, TOP, {
    excluded: ranker.rows(wanted.exclude),
    newBesides: wanted.new_only ? [] : undefined,
    exact: wanted.exact,
  });
  const got = [...best.map(([, score]) => score), ...(await scoresOf(bundle, ranker, request, wanted.items))];
  if (wanted.ratings.length) got.push(...(await ratingsOf(bundle, ranker, conditions, wanted.items)));
  const figures = [...wanted.scores, ...wanted.scores, ...wanted.ratings];
  const isClose = (figure: number, place: number) =>
    Math.abs(got[place]! - figure) <= Math.max(ABSOLUTE_TOLERANCE, RELATIVE_TOLERANCE * Math.abs(figure));
  return got.length === figures.length && figures.every(isClose);
}
