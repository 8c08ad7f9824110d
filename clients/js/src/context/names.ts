// The names that a bundle takes readings under.

import { labelKey } from "../arguments.js";
import type { Dimension } from "./dimension.js";

/** An accepted name: the dimension that it names, and those whose rules read it. */
export interface Name {
  name: string;
  dimension?: Dimension;
  readers: Dimension[];
}

export interface Names {
  byKey: Map<string, Name>;
  position: Name;
  /** Every bundle takes `time` as the call's clock. */
  time: Name;
  /** What the clock rules read, which may be `time` itself. */
  clock?: Name;
}

export const readsClock = ({ rule }: Dimension): boolean => rule?.kind === "clock";

export function acceptedNames(dimensions: Dimension[], leftOut: string[] = []): Names {
  const byKey = new Map<string, Name>();
  const accept = (name: string): Name => {
    const key = labelKey(name);
    if (!byKey.has(key)) byKey.set(key, { name, readers: [] });
    return byKey.get(key)!;
  };
  for (const dimension of dimensions) accept(dimension.name).dimension = dimension;
  const position = accept("position");
  for (const dimension of dimensions) if (dimension.rule) accept(dimension.rule.source).readers.push(dimension);
  leftOut.forEach(accept);
  const time = accept("time");
  const clocked = time.readers.find(readsClock) ?? dimensions.find(readsClock);
  return { byKey, position, time, clock: clocked && accept(clocked.rule!.source) };
}
