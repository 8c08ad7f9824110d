// A tile for each dimension: it shows the label in use, and lets the person choose another.

import { byId, element, fromTemplate } from "./dom.js";
import { readSetting, writeSetting } from "./settings.js";

const LONGEST_LABEL = 100;

const readMap = (setting) => new Map(Object.entries(JSON.parse(readSetting(setting)) ?? {}));

function offer({ select, labels, rule, open }, chosen) {
  const isSensed = rule?.kind === "clock" || rule?.kind === "places";
  const texts = [isSensed ? "As sensed" : "Not set", ...labels, ...(open ? ["Another…"] : [])];
  select.replaceChildren(...texts.map((text) => element("option", text)));
  select.selectedIndex = labels.indexOf(chosen) + 1;
}

export class ConditionTiles {
  #tiles;

  constructor(spec, onChange) {
    const earlier = readMap("conditions");
    const typed = readMap("labels");
    this.#tiles = spec.dimensions.map((dimension) => {
      const { name, open } = dimension;
      const tile = fromTemplate("condition");
      const select = tile.querySelector("select");
      const own = { ...dimension, labels: [...((open && typed.get(name)) || dimension.labels)], tile, select };
      tile.querySelector(".name").textContent = select.ariaLabel = name.replaceAll("_", " ");
      offer(own, earlier.get(name));
      select.onchange = () => {
        if (select.selectedIndex > own.labels.length) this.#askForLabel(own);
        writeSetting("conditions", JSON.stringify(this.chosen()));
        onChange();
      };
      byId("conditions").append(tile);
      return own;
    });
    byId("hint").hidden = !this.#tiles.length;
    byId("reset").onclick = () => {
      this.reset();
      onChange();
    };
  }

  /** An open dimension has no labels but those that the person types. */
  #askForLabel(own) {
    const label = prompt(own.select.ariaLabel)?.trim().slice(0, LONGEST_LABEL);
    if (label && !own.labels.includes(label)) own.labels.push(label);
    offer(own, label);
    const typed = this.#tiles.filter(({ open }) => open).map(({ name, labels }) => [name, labels]);
    writeSetting("labels", JSON.stringify(Object.fromEntries(typed)));
  }

  reset() {
    for (const { select } of this.#tiles) select.selectedIndex = 0;
    writeSetting("conditions", null);
  }

  forget() {
    for (const own of this.#tiles) {
      if (own.open) own.labels = [];
      offer(own);
    }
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
