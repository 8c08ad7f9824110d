// A tile for each dimension: it shows the label in use, and lets the person choose another.

import { byId, element, fromTemplate } from "./dom.js";
import { readSetting, writeSetting } from "./settings.js";

export class ConditionTiles {
  #tiles;

  constructor(spec, onChange) {
    const earlier = new Map(Object.entries(JSON.parse(readSetting("conditions")) ?? {}));
    this.#tiles = spec.dimensions.map(({ name, labels, rule }) => {
      const tile = fromTemplate("condition");
      const select = tile.querySelector("select");
      const isSensed = rule?.kind === "clock" || rule?.kind === "places";
      tile.querySelector(".name").textContent = select.ariaLabel = name.replaceAll("_", " ");
      select.append(element("option", isSensed ? "As sensed" : "Not set"));
      for (const label of labels) select.append(element("option", label));
      select.selectedIndex = labels.indexOf(earlier.get(name)) + 1;
      select.onchange = () => {
        writeSetting("conditions", JSON.stringify(this.chosen()));
        onChange();
      };
      byId("conditions").append(tile);
      return { name, labels, tile, select };
    });
    byId("hint").hidden = !this.#tiles.length;
    byId("reset").onclick = () => {
      this.reset();
      onChange();
    };
  }

  reset() {
    for (const { select } of this.#tiles) select.selectedIndex = 0;
    writeSetting("conditions", null);
  }

  /** A label outranks a sensed reading, so these are simply sent along with the readings. */
  chosen() {
    const tiles = this.#tiles.filter(({ select }) => select.selectedIndex > 0);
    return Object.fromEntries(tiles.map(({ name, labels, select }) => [name, labels[select.selectedIndex - 1]]));
  }

  show(context) {
    const used = new Map(Object.entries(context));
    for (const { name, tile, select } of this.#tiles) {
      tile.dataset.from = select.selectedIndex > 0 ? "chosen" : used.has(name) ? "sensed" : "nowhere";
      tile.querySelector(".label").textContent = used.get(name) ?? "Not set";
    }
    byId("reset").hidden = !Object.keys(this.chosen()).length;
  }
}
