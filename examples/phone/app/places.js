// The buttons that make the present position one of the person's own places.

import { byId, element } from "./dom.js";

const METRES_PER_DEGREE = 111_195;

/** Flat-earth distance, which is enough across one place. */
export function covers(place, fix) {
  const north = place.latitude - fix.latitude;
  const east = (place.longitude - fix.longitude) * Math.cos((fix.latitude * Math.PI) / 180);
  return Math.hypot(north, east) * METRES_PER_DEGREE <= place.radiusM;
}

export function showPlaceButtons(spec, fix, onSet) {
  const personal = new Map(fix ? spec.dimensions.flatMap(({ rule }) => rule?.personal ?? []) : []);
  const buttons = [...personal].map(([name, label]) =>
    element("button", `Set as ${label}`, { className: "link", onclick: () => onSet(name, fix) }),
  );
  byId("places").replaceChildren(...buttons);
}
