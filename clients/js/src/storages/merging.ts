import type { StoredEvent } from "../storage.js";

/** One event for each ID: the first that was written, unless it was undone. */
export function merged(written: StoredEvent[]): StoredEvent[] {
  const byId = new Map<string, StoredEvent>();
  for (const event of written) if ("undone" in event || !byId.has(event.id)) byId.set(event.id, event);
  return [...byId.values()];
}
