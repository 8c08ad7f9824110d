// What a list's entries carry beside their scores.

import type { Recommendation } from "./api.js";
import { isText } from "./arguments.js";
import type { Facts } from "./catalogue.js";
import { distanceM, type Position } from "./context/places.js";
import type { Calibration } from "./manifest.js";
import type { Scored } from "./ranking.js";

const TIE = 1e-4;

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

/** The plain list's top ten share the chance that one of them is next. The others share at most the rest. */
export function probabilities(list: Scored[], topTen: Scored[], calibration: Calibration): number[] {
  const best = topTen.map(([, score]) => score);
  const [highest, lowest] = [best[0]!, best.at(-1)!];
  const odds = (score: number) => Math.exp(Math.min(score - highest, 0));
  const oddsOfBest = sum(best.map(odds));
  const ofBest = isText(calibration)
    ? Math.min(oddsOfBest * Math.exp(Math.min(highest, 0)), 1)
    : 1 / (1 + Math.exp(-calibration.intercept - calibration.slope * (Math.log(oddsOfBest) + highest - lowest)));

  const scores = list.map(([, score]) => score);
  const chance = (score: number) => (odds(score) * ofBest) / oddsOfBest;
  const isOther = (score: number, place: number) => place >= best.length || score < lowest - TIE;
  const ofOthers = sum(scores.filter(isOther).map(chance));
  const share = ofOthers > 1 - ofBest ? (1 - ofBest) / ofOthers : 1;
  return scores.map((score, place) => chance(score) * (isOther(score, place) ? share : 1));
}

/** It holds copies, so that the caller cannot change what is cached. */
export const entryFor = (
  { item, title, tags, position }: Facts,
  score: number,
  here: Position | null | undefined,
  probability: number | null = null,
): Recommendation => ({
  item,
  score,
  title,
  probability,
  tags: [...tags],
  position: position && [...position],
  distanceM: here && position ? distanceM(here, position) : null,
});
