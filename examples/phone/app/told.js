// What the person has told the app: their ratings and their places, each with a way to take it back.

import { byId, fromTemplate } from "./dom.js";

const PAGE = 20;

export const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

export const isLiked = ({ rating, scale }) => !scale || rating >= scale.liked_from;

export function verbOf(event) {
  const { kind, rating, scale } = event;
  if (kind === "skip") return "Skipped";
  if (!scale) return kind === "log" ? "Used" : "Liked";
  return { [scale.low]: "Disliked", [scale.high]: "Liked" }[rating] ?? `Gave ${rating} of ${scale.high} to`;
}

/** The latest rating of the item that holds in this context: none of its labels says otherwise. */
export function standingRating(events, item, context) {
  const now = new Map(Object.entries(context));
  const holds = ({ labels }) => Object.entries(labels).every(([name, label]) => (now.get(name) ?? label) === label);
  return events.findLast((event) => event.item === item && !event.kind && holds(event));
}

function row(what, details, verb, onclick) {
  const line = fromTemplate("told-row");
  line.querySelector(".what").textContent = what;
  line.querySelector(".details").textContent = details.filter(Boolean).join(" · ");
  Object.assign(line.querySelector("button"), { textContent: verb, ariaLabel: `${verb}: ${what}`, onclick });
  return line;
}

export class ToldList {
  #length = PAGE;
  #handlers;

  constructor(handlers) {
    this.#handlers = handlers;
    byId("older").onclick = () => {
      this.#length += PAGE;
      handlers.onMore();
    };
  }

  /** The events to show, newest first. */
  latest(events) {
    return events.slice(-this.#length).reverse();
  }

  show(events, places, nameOf) {
    const { onUndo, onRemovePlace } = this.#handlers;
    const rows = this.latest(events).map((event) => {
      const when = event.time && new Date(event.time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
      const what = `${verbOf(event)} ${nameOf(event.item)}`;
      return row(what, [when, Object.values(event.labels).join(", ")], "Undo", () => onUndo(event.id));
    });
    byId("told-events").replaceChildren(...rows);
    byId("told-places").replaceChildren(
      ...places.map(({ name, radiusM }) =>
        row(`Your place: ${name}`, [`within ${radiusM} m`], "Remove", () => onRemovePlace(name)),
      ),
    );
    byId("older").hidden = events.length <= this.#length;
    byId("learnt").textContent = `${counted(events.length, "rating")} kept on this device.`;
    byId("save").hidden = !events.length;
  }
}
