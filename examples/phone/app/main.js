// Ties the sensors, the tiles and the lists to a recommender.

import { actions, report } from "./actions.js";
import { ConditionTiles } from "./conditions.js";
import { byId, element, showNotice } from "./dom.js";
import { askForPersistence, readHistory, saveHistory, showPersistence } from "./keeping.js";
import { indexedDbStorage, load } from "./lib/cars-edge.min.js";
import * as ort from "./lib/onnxruntime.js";
import { CardList } from "./list.js";
import { keepOffline, offerNewDownload } from "./offline.js";
import { covers, showPlaceButtons } from "./places.js";
import { Sensors } from "./sensors.js";
import { clearSettings } from "./settings.js";
import { counted, isLiked, standingRating, ToldList } from "./told.js";

const USER = "me";
const SENSE_EVERY_MS = 60_000;

// First, so that a new release can replace one that fails to load.
keepOffline().catch(report);

ort.env.wasm.numThreads = 1;
const storage = indexedDbStorage();
const recommender = await load("bundle", ort, storage).catch((error) => {
  report(error);
  offerNewDownload();
  throw error;
});
const { context: spec, scale, ...manifest } = recommender.manifest;

const { action, listAction } = actions(refresh);
const undo = listAction((id) => {
  showNotice("");
  return recommender.undo(USER, id);
});
const sensors = new Sensors(recommender.manifest);
const tiles = new ConditionTiles(spec, action());
const list = new CardList(listAction(rate));
const told = new ToldList({
  onUndo: undo,
  onRemovePlace: listAction((name) => recommender.removePlace(USER, name)),
  onMore: action(),
});
const sensed = () => ({ ...sensors.read(), ...tiles.chosen() });

/** A tap on a lit button takes the rating back, and a tap on the other one replaces it. */
async function rate({ item, title, standing }, liked) {
  showNotice("");
  if (standing) await recommender.undo(USER, standing.id);
  if (standing && isLiked(standing) === liked) return;
  askForPersistence();
  // A model of a usage log takes a use, or 0 for a dislike.
  const id = await recommender.feedback(USER, item, sensed(), liked ? scale?.high : (scale?.low ?? 0));
  showNotice(`${liked ? "Liked" : "Disliked"} ${title ?? item}`, () => undo(id));
}

/** One spot has one name, so the new place replaces any other that covers it. */
async function setPlace(name, fix) {
  const { places } = await storage.read(USER);
  for (const place of places) if (covers(place, fix)) await recommender.removePlace(USER, place.name);
  await recommender.setPlace(USER, name, fix.latitude, fix.longitude);
  askForPersistence();
}

async function reasonFor(item, readings) {
  const { reasons } = await recommender.explain(USER, item, readings);
  return reasons[0]?.text ?? "";
}

async function refresh() {
  const [readings, newOnly] = [sensed(), byId("new-only").checked];
  const start = performance.now();
  const { items, context, ignored } = await recommender.recommend(USER, readings, { newOnly });
  const elapsedMs = performance.now() - start;
  const listed = items.map(({ item }) => item);
  const ratings = scale ? await recommender.predict(USER, listed, readings) : [];
  const events = await recommender.history(USER);
  const { places } = await storage.read(USER);
  const only = told.latest(events).map(({ item }) => item);
  const rated = await recommender.recommend(USER, null, { only, k: only.length });
  const titles = new Map(rated.items.map(({ item, title }) => [item, title]));
  const positionProblem = sensors.positionNames.map((name) => ignored[name]).find(Boolean);
  const isFixUsable = !["inaccurate", "stale"].includes(positionProblem);

  tiles.show(context);
  list.show(
    items.map((entry, rank) => ({
      ...entry,
      rating: ratings[rank],
      standing: standingRating(events, entry.item, context),
    })),
  );
  list.showReasons((item) => reasonFor(item, readings)).catch(report); // the list does not wait for them
  told.show(events, places, (item) => titles.get(item) ?? item);
  showPlaceButtons(spec, isFixUsable && sensors.position, action(setPlace));
  byId("clock").textContent = new Date().toLocaleString([], { weekday: "long", hour: "numeric", minute: "2-digit" });
  byId("locate").ariaPressed = sensors.wantsPosition;
  byId("hint").textContent = positionProblem ? `Position: ${positionProblem}.` : "Tap a condition to change it.";
  byId("speed").replaceChildren(
    element("strong", elapsedMs ? `${elapsedMs.toFixed(2)} ms` : "under 1 ms"),
    `to rank ${counted(manifest.items, "item")}`,
  );
}

async function forget() {
  if (!confirm("Erase your ratings, places and settings?")) return;
  clearSettings();
  sensors.wantsPosition = false;
  tiles.forget();
  showNotice("");
  await recommender.forget(USER);
  await storage.erase();
}

async function restore({ target }) {
  const [file] = target.files;
  target.value = ""; // so that the same file can be chosen again
  if (!file) return;
  const added = await recommender.addHistory(USER, await readHistory(file));
  askForPersistence();
  showNotice(`Restored ${counted(added, "rating")}`);
}

async function checkDevice() {
  const status = byId("verified");
  status.textContent = "Checking…";
  try {
    const { verify } = await import("./lib/verify.min.js");
    const { context, rankings } = await verify("bundle", ort);
    status.textContent = `All ${context + rankings} reference vectors give the right answer here.`;
  } catch (error) {
    status.textContent = `The check failed. ${error.message}`;
  }
  status.scrollIntoView({ block: "nearest" });
}

const { events: trainedOn, synthetic } = manifest.provenance;
byId("about").textContent = [
  trainedOn
    ? `${manifest.model}, ${manifest.precision}, trained on ${counted(trainedOn, synthetic ? "synthetic event" : "event")}.`
    : "Made with no log. It learns from your taps alone, on this device.",
  manifest.memory ? "" : "This recipe hides what you dislike, but learns nothing else from your ratings.",
].join(" ");
byId("legend").hidden = !scale;
if (!manifest.items) byId("empty").textContent = "This application has no items. Give it some with cars-init --items.";
byId("locate").hidden = !sensors.positionNames.length;
document.querySelector(".segments").onchange = action();
byId("forget").onclick = action(forget);
byId("save").onclick = action(async () => saveHistory(await recommender.history(USER)));
byId("restore").onchange = action(restore);
byId("verify").onclick = action(checkDevice);
byId("locate").onclick = action(() => {
  sensors.wantsPosition = !sensors.wantsPosition;
  return sensors.locate();
});

const sense = action(() => sensors.locate());
const senseIfVisible = () => document.hidden || sense();
document.addEventListener("visibilitychange", senseIfVisible);
setInterval(senseIfVisible, SENSE_EVERY_MS);
await action(showPersistence)(); // a fix can take seconds, and the list need not wait for it
if (sensors.wantsPosition) await sense();
