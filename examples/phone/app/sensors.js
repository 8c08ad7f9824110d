// What a browser can sense: the clock and, with permission, the position.

import { readSetting, writeSetting } from "./settings.js";

const FIX_OPTIONS = { enableHighAccuracy: true, maximumAge: 30_000, timeout: 20_000 };

/** The names under which the bundle uses a position. The sun and the seasons depend on it too. */
function positionNames(rules) {
  const names = rules.filter(({ kind }) => kind === "places").map(({ source }) => source);
  return rules.some(({ of }) => of === "sun" || of === "month") ? [...names, "position"] : names;
}

export class Sensors {
  #fix;

  constructor(spec) {
    const rules = spec.dimensions.flatMap(({ rule }) => rule ?? []);
    this.clockNames = rules.filter(({ kind }) => kind === "clock").map(({ source }) => source);
    this.positionNames = positionNames(rules);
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
