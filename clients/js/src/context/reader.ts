// Turning a request's readings into conditions, by the steps in docs/context-spec.md.

import { isRecord, labelKey } from "../arguments.js";
import { refuse } from "../errors.js";
import { findZone, type Moment, readTime } from "./clock.js";
import { type Dimension, dimensionsOf, type Known } from "./dimension.js";
import { acceptedNames, type Name, readsClock } from "./names.js";
import { type Place, type Position, readPosition } from "./places.js";
import { checkQuality, unwrap } from "./quality.js";
import { applyRule, type Scene } from "./rules.js";
import type { Spec } from "./spec.js";
import { attempt, unusable } from "./values.js";

/** Reading name -> a label, a raw value, or a value with its `time`, `accuracy_m`, `confidence` or `unit`. */
export type Sensed = Readonly<Record<string, unknown>> | null;
export type Labels = Record<string, string>;

export interface Situation {
  /** One per dimension; 0 is missing. */
  conditions: number[];
  used: Map<string, string>;
  /** Well-formed labels that this model was not trained on. */
  unseen: Map<string, string>;
  ignored: Map<string, string>;
  position?: Position;
  /** The call's clock: its time reading, else the device's. Undefined where neither is set. */
  moment?: Moment;
  isDeviceTime?: boolean;
}

export interface ContextReader {
  /** `places` are the user's own. `nowS` stands in for the device's clock. */
  read: (sensed: Sensed | undefined, places: Place[], nowS?: number) => Situation;
  /** Numbers stored labels. They may come from another model, so what is unknown is missing. */
  encode: (labels: Labels) => number[];
}

export function contextReader(spec: Spec): ContextReader {
  const zone = Object.assign(findZone(spec.timezone), { offsets: spec.offsets });
  const dimensions = dimensionsOf(spec);
  const { byKey, position, time, clock } = acceptedNames(dimensions, spec.left_out);
  const named = (name: string) => byKey.get(labelKey(name));

  const encode = (labels: Labels) => {
    const conditions = dimensions.map(() => 0);
    for (const [name, label] of Object.entries(labels)) {
      const dimension = named(name)?.dimension;
      if (dimension) conditions[dimension.index] = dimension.find(label)?.[0] ?? 0;
    }
    return conditions;
  };

  const read: ContextReader["read"] = (sensed, places, nowS = Date.now() / 1000) => {
    if (!isRecord((sensed ??= {}))) refuse("The context must be a plain object.");
    const readings = new Map<Name | undefined, unknown>();
    for (const [name, reading] of Object.entries(sensed)) {
      if (!named(name)) refuse(`Unknown context name "${name}". This model takes: ${[...byKey.keys()].join(", ")}.`);
      readings.set(named(name), reading);
    }

    const scene: Scene = { zone, places, clocksS: [nowS] };
    const conditions = dimensions.map(() => 0);
    const found: Situation = { conditions, used: new Map(), unseen: new Map(), ignored: new Map() };
    const timed = [time, clock].find(
      (name) => readings.has(name) && takeClock(name!, readings.get(name), scene, found),
    );
    found.isDeviceTime = !timed;
    if (!timed) attempt(() => (found.moment = readTime(nowS, zone)));
    else if (timed !== clock) {
      // Then `time` is no label. It stands in for the clock rules' own reading, unless that is given too.
      const readers = readings.has(clock) ? [] : (clock?.readers.filter(readsClock) ?? []);
      if (readers.length) readings.set({ name: time.name, readers }, readings.get(time));
      readings.delete(time);
    }
    // The position comes first, for the rules that use it.
    for (const name of new Set([position, ...readings.keys()])) {
      const reason =
        readings.has(name) && attempt(() => take(name!, name === position, readings.get(name), scene, found));
      if (reason && !found.ignored.has(name!.name)) found.ignored.set(name!.name, reason);
    }
    return found;
  };

  return { read, encode };
}

/** Sets the call's clock from a reading. False if that is a label, or no usable time. */
function takeClock({ name, dimension, readers }: Name, reading: unknown, scene: Scene, found: Situation): boolean {
  const reason = attempt(() => {
    const [value, quality] = unwrap(reading, scene);
    checkQuality(quality);
    if (dimension?.find(value)) return;
    found.moment = readTime(value, scene.zone);
    if (!isRecord(reading)) scene.clocksS.push(found.moment[0]);
  });
  if (reason && !dimension && !readers.length) found.ignored.set(name, reason); // those give their own reasons
  return !!found.moment;
}

/** Puts one reading into `found`, as far as it can be used. Then throws the first reason for ignoring it, if any. */
function take({ dimension, readers }: Name, isPosition: boolean, reading: unknown, scene: Scene, found: Situation) {
  const [value, quality, unit] = unwrap(reading, scene);
  let labelled: Dimension | undefined; // the dimension for which the reading passed as a label
  const set = (target: Dimension, [condition, label]: Known) => {
    if (!condition) {
      found.unseen.set(target.name, label);
      unusable(`the model has not learnt "${label}"`);
    }
    // A label outranks a rule for the same dimension, in whichever order the two come.
    if (target === labelled || !found.conditions[target.index]) {
      found.conditions[target.index] = condition;
      found.used.set(target.name, label);
    }
  };

  let reason = attempt(() => {
    const known = dimension?.find(value);
    if (known) {
      checkQuality(quality, dimension!.rule);
      set((labelled = dimension!), known);
    } else if (isPosition) {
      const position = readPosition(value);
      checkQuality([quality[0], Math.min(quality[1], 0), quality[2]]);
      scene.roughPosition = position;
      checkQuality(quality);
      found.position = position;
    } else if (!readers.length) unusable(dimension ? "not a known label" : "left out in training");
  });
  for (const target of readers) {
    if (target === labelled) continue;
    const failure = attempt(() => {
      checkQuality(quality, target.rule);
      set(target, target.find(applyRule(target.rule!, value, unit, scene)) ?? unusable("has no label"));
    });
    if (!labelled) reason ??= failure;
  }
  if (reason) unusable(reason);
}

/** The labels to store. Those new to this model are kept for the next one. */
export const labelsOf = ({ unseen, used }: Situation): Labels => Object.fromEntries([...unseen, ...used]);
