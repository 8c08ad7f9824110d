// Why an item is suggested, in words that an app can show.
// A reason is given only where its words are true of the history and its cause adds to the item's lead.

import type { Reason } from "../api.js";
import { DAY_S } from "../context/clock.js";
import { distanceM } from "../context/places.js";
import { USAGE_SCALE } from "../events.js";
import { WEEK_SLOT_S } from "../timing.js";
import type { Change, Effects, OfCondition, OfEvent } from "./effects.js";

const LEAST_EFFECT = 0.05;
const OFTEN = 2;
const DAY_SLOTS = DAY_S / WEEK_SLOT_S;
const SAME_TIME_SLOTS = 9; // an hour and a half either way
const RECENT_S = 2 * DAY_S;
const NEAR_M = 5000;

export async function reasonsFor(effects: Effects, conditions: OfCondition[], events: OfEvent[]): Promise<Reason[]> {
  const found = [
    ...(await ofOwnUse(effects)),
    ...(await ofLastItem(effects)),
    ...(await ofPosition(effects)),
    ...ofRelatedItem(effects, events),
    ...conditions.map(([name, label, change]) =>
      reason("condition", `Suits ${name.replaceAll("_", " ")}: ${label}`, change),
    ),
  ];
  return found.filter(({ effect }) => effect >= LEAST_EFFECT);
}

const reason = (kind: Reason["kind"], text: string, { lead }: Change): Reason => ({ kind, text, effect: lead });

const likedFrom = ({ bundle }: Effects) => (bundle.manifest.scale ?? USAGE_SCALE).liked_from;

/** Whoever rated an item has used it, but a dislike on a model of a usage log is no use. */
const isUse = (effects: Effects, { rating }: { rating: number }) =>
  !!effects.bundle.manifest.scale || !(rating < likedFrom(effects));

function nameOf({ ranker }: Effects, item: string): string {
  const row = ranker.row(item);
  return row < 0 ? item : (ranker.facts(row).title ?? item);
}

function ago(ageS: number): string {
  const [count, unit] = ageS < 3600 ? [Math.floor(ageS / 60), "minute"] : [Math.floor(ageS / 3600), "hour"];
  return count ? `${count} ${unit}${count > 1 ? "s" : ""} ago` : "just now";
}

async function ofOwnUse(effects: Effects): Promise<Reason[]> {
  const { bundle, ranker, request, against, withoutEvents } = effects;
  const own = effects.own.filter((event) => isUse(effects, event));
  if (!bundle.manifest.memory || own.every((event) => event.rating < likedFrom(effects))) return [];
  const times = own.length === 1 ? "once" : `${own.length.toLocaleString("en-US")} times`;
  const found = [reason("habit", `You have used it ${times}`, await withoutEvents(effects.own))];
  if (!request.weekSlot) return found;

  const ageS = request.pauseS + ranker.window.at(-1)!.timeS - own.at(-1)!.timeS;
  if (own.length > 1 && ageS >= 0 && ageS < RECENT_S) {
    found.push(reason("recent", `You last used it ${ago(ageS)}`, await withoutEvents(own.slice(-1))));
  }
  const atThisTime = own.filter(({ weekSlot }) => {
    const apart = Math.abs(weekSlot - request.weekSlot) % DAY_SLOTS;
    return weekSlot && Math.min(apart, DAY_SLOTS - apart) <= SAME_TIME_SLOTS;
  });
  if (atThisTime.length >= OFTEN) {
    const opposite = ((request.weekSlot - 1 + DAY_SLOTS / 2) % (7 * DAY_SLOTS)) + 1;
    found.push(reason("time", "You often use it at about this time", await against({ weekSlot: opposite })));
  }
  return found;
}

async function ofLastItem(effects: Effects): Promise<Reason[]> {
  const { bundle, ranker, item, own, request, withoutEvents } = effects;
  const last = ranker.window.at(-1);
  if (!request.weekSlot || !last || last.item === item || !isUse(effects, last)) return [];
  const name = nameOf(effects, last.item);
  const used = ranker.window.map((event) => (isUse(effects, event) ? event.item : undefined));
  const following = used.filter((each, at) => each === item && used[at - 1] === last.item);
  if (following.length >= OFTEN) {
    return [reason("sequence", `You often use it after ${name}`, await withoutEvents([last]))];
  }
  if (own.length || !ranker.listed.includes(bundle.catalogue.row(item))) return [];
  return [reason("crowd", `People use it along with your latest, such as ${name}`, await withoutEvents([last]))];
}

async function ofPosition({ bundle, ranker, situation, item, against }: Effects): Promise<Reason[]> {
  const { position } = ranker.facts(ranker.row(item));
  // The score of a row that this device has moved still goes by its old place.
  const isMoved = bundle.catalogue.row(item) >= 0 && bundle.device?.changes.get(item)?.position;
  if (!situation.position || !position || isMoved) return [];
  const awayM = distanceM(situation.position, position);
  if (awayM >= NEAR_M) return [];
  const away = awayM < 995 ? `${10 * Math.round(awayM / 10)} m` : `${(awayM / 1000).toFixed(1)} km`;
  return [reason("near", `It is ${away} away`, await against({ place: undefined }))];
}

function ofRelatedItem(effects: Effects, events: OfEvent[]): Reason[] {
  const liked = events.filter(([{ rating }]) => isNaN(rating) || rating >= likedFrom(effects));
  const [best] = liked.sort(([, one], [, other]) => other.lead - one.lead);
  return best && !effects.own.length
    ? [reason("related", `Because you used ${nameOf(effects, best[0].item)}`, best[1])]
    : [];
}
