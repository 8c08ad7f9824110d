// Positions and distances.

import { isList, isText } from "../arguments.js";
import { asNumber, unusable } from "./values.js";

export type Position = [latitude: number, longitude: number];
type Vector = [x: number, y: number, z: number];

/** One of the user's own places, such as home. */
export interface Place {
  name: string;
  latitude: number;
  longitude: number;
  radiusM: number;
}

const EARTH_RADIUS_M = 6_371_000;

export const sinDegrees = (angle: number): number => Math.sin((angle * Math.PI) / 180);
export const cosDegrees = (angle: number): number => sinDegrees(angle + 90);

/** Reads a pair of numbers, or the text "latitude,longitude". A receiver without a fix reports 0, 0. */
export function readPosition(value: unknown): Position {
  const parts = isText(value) ? value.split(",") : value;
  const [north = NaN, east = NaN] = isList(parts) && parts.length === 2 ? parts.map(asNumber) : [];
  return Math.abs(north) <= 90 && Math.abs(east) <= 180 && (north || east) ? [north, east] : unusable("not a position");
}

export const unitVector = ([north, east]: Position): Vector => [
  cosDegrees(north) * cosDegrees(east),
  cosDegrees(north) * sinDegrees(east),
  sinDegrees(north),
];

/** The inverse, rounded to a tenth of a millimetre, which takes off what the round trip adds. Null for NaN. */
export function positionOf(...[x, y, z]: Vector): Position | null {
  const degrees = (radians: number) => Math.round((radians * 180e9) / Math.PI) / 1e9;
  return isNaN(x) ? null : [degrees(Math.atan2(z, Math.hypot(x, y))), degrees(Math.atan2(y, x))];
}

export function distanceM(one: Position, other: Position): number {
  const end = unitVector(other);
  const chord = Math.hypot(...unitVector(one).map((part, axis) => part - end[axis]!));
  return 2 * EARTH_RADIUS_M * Math.asin(Math.min(chord / 2, 1));
}

/** A test of great-circle distance from `centre`. It compares chords, which keep their precision when short. */
export function isWithin([x0, y0, z0]: Vector, distanceM: number): (...point: Vector) => boolean {
  const chord = 2 * Math.sin(Math.min(distanceM / EARTH_RADIUS_M, Math.PI) / 2) + 1e-15;
  return (x, y, z) => (x - x0) ** 2 + (y - y0) ** 2 + (z - z0) ** 2 <= chord ** 2;
}
