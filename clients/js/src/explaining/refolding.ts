// Folding a changed history without learning all of it again.

import type { Bundle } from "../bundle.js";
import type { PastEvent } from "../history.js";
import { numbers } from "../onnxruntime.js";
import { type Ranker, rankerFor } from "../ranking.js";

/** How many of the latest events the learned weights can be taken back by. All, for a model that learns none. */
export function stepsKept({ manifest }: Bundle, { learnt }: Ranker): number {
  return learnt ? (learnt[0].data as Float32Array).length / manifest.mean_user_row.length - 1 : Infinity;
}

/**
 * Where `window` lacks one recent event, `stepsBack` from the end, the weights are learned again from there.
 * Otherwise they are held.
 */
export function withWindow(bundle: Bundle, ranker: Ranker, window: PastEvent[], stepsBack = 0): Promise<Ranker> {
  if (!ranker.learnt) return rankerFor(bundle, window, window.length);
  const [steps, total] = ranker.learnt;
  if (!stepsBack || stepsBack > stepsKept(bundle, ranker)) return rankerFor(bundle, window, total, ranker.learnt);
  const width = bundle.manifest.mean_user_row.length;
  const earlier = numbers(steps).slice(0, -stepsBack * width);
  const earlierSteps = bundle.tensor("float32", earlier, [earlier.length / width, width]);
  return rankerFor(bundle, window, total - 1, [earlierSteps, total - stepsBack]);
}
