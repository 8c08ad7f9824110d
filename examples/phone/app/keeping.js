// Keeping the history from being erased by the browser, and a copy of it in a file.

import { byId, element } from "./dom.js";

const MAX_FILE_BYTES = 2 ** 28;
const KEPT = "The browser has agreed to keep this until you erase it.";
const AT_RISK =
  "The browser may erase this: Safari does after seven days without a visit. Install the app, or save a copy.";

export async function showPersistence() {
  byId("persistence").textContent = (await navigator.storage?.persisted?.()) ? KEPT : AT_RISK;
}

/** Firefox asks the person, who may never answer, so nothing waits for this. */
export function askForPersistence() {
  navigator.storage?.persist?.().then(showPersistence, showPersistence);
}

export function saveHistory(events) {
  const href = URL.createObjectURL(new Blob([JSON.stringify(events)], { type: "application/json" }));
  element("a", "", { href, download: "cars-edge-history.json" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000); // Safari reads it only once the person has confirmed
}

export async function readHistory(file) {
  const events = file.size <= MAX_FILE_BYTES && (await new Response(file).json().catch(() => null));
  if (!Array.isArray(events)) throw new Error(`${file.name} is not a saved history.`);
  return events;
}
