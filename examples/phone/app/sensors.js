// What a browser can sense: the clock and, with permission, the position.

import { readSetting, writeSetting } from "./settings.js";

const FIX_OPTIONS = { enableHighAccuracy: true, maximumAge: 30_000, timeout: 20_000 };

/** The names under which the bundle uses a position. The sun, the seasons and the distance to items depend on it too. */
function positionNames(rules, { memory, catalogue }) {
  const names = rules.filter(({ kind }) => kind === "places").map(({ source }) => source);
  const isUsed = (memory && catalogue.positions) || rules.some(({ of }) => of === "sun" || of === "month");
  return isUsed ? [...names, "position"] : names;
}

export class Sensors {
  #fix;

  constructor(manifest) {
    const rules = manifest.context.dimensions.flatMap(({ rule }) => rule ?? []);
    this.clockNames = rules.filter(({ kind }) => kind === "clock").map(({ source }) => source);
    this.positionNames = positionNames(rules, manifest);
  }

  get wantsPosition() {
    return this.positionNames.length > 0 && readSetting("position") !== null;
  }

  set wantsPosition(isWanted) {
    writeSetting("position", isWanted ? "on" : null);
    this.#fix = undefined;
  }

  /** The latest fix as a reading. It is never stored: feedback keeps only the labels that the rules give. */
  get position() {
    return this.wantsPosition ? this.#fix : undefined;
  }

  /** Takes a new fix, if one is wanted. */
  async locate() {
    if (!this.wantsPosition) return;
    try {
      const { coords } = await new Promise((resolve, reject) =>
        navigator.geolocation.getCurrentPosition(resolve, reject, FIX_OPTIONS),
      );
      const { latitude, longitude, accuracy } = coords;
      // Desktop Safari counts a fix's own timestamp from 2001. `maximumAge` already makes sure that it is fresh.
      if (this.wantsPosition) this.#fix = { latitude, longitude, accuracy_m: accuracy, time: new Date() };
    } catch (error) {
      this.#fix = undefined;
      if (error.code === error.PERMISSION_DENIED) this.wantsPosition = false;
      throw new Error(`The position is not available: ${error.message}`, { cause: error });
    }
  }

  read() {
    const positions = this.position ? this.positionNames.map((name) => [name, this.position]) : [];
    return Object.fromEntries([...this.clockNames.map((name) => [name, new Date()]), ...positions]);
  }
}
