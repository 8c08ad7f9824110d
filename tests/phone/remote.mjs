// Lets pytest drive Node and a browser. Each line in is [target, method, ...arguments], and each line out answers one.

import { createInterface } from "node:readline";

import { findZone, writeTime } from "../../clients/js/dist/context/clock.js";
import { contextReader } from "../../clients/js/dist/context/reader.js";
import { launchPhone } from "../../clients/js/tools/browser.mjs";
import { makeDatabase, play } from "./play.mjs";

const requests = [];
const errors = [];
let browser;

/** Only dates stand still: the app times its requests with the real performance clock. */
function stopDates(nowMs) {
  if (!globalThis.GeolocationPosition) return; // Firefox also runs this where there is no page
  // As in desktop Safari, a fix's timestamp counts from 2001.
  Object.defineProperty(GeolocationPosition.prototype, "timestamp", { get: () => Date.now() - Date.UTC(2001, 0) });
  globalThis.Date = class extends Date {
    static now = () => nowMs;
    constructor(...values) {
      super(...(values.length ? values : [Date.now()]));
    }
  };
}

const targets = {
  node: {
    play,
    zoneOffsets: (name, instants) => instants.map(findZone(name)),
    readContexts(spec, cases) {
      const reader = contextReader(spec);
      return cases.map(({ sensed, places, now_s }) => {
        const own = places.map((place) => ({ ...place, radiusM: place.radius_m }));
        const { conditions, ignored, unseen, moment } = reader.read(sensed, own, now_s);
        const time = moment && writeTime(moment);
        return { conditions, ignored: [...ignored.keys()], unseen: Object.fromEntries(unseen), time };
      });
    },
  },
  browser: {
    async launch(name, { timeZone = process.env.TZ, ...options }) {
      browser = await launchPhone(name, { env: { ...process.env, TZ: timeZone }, ...options });
      const page = (targets.page = await browser.newPage());
      page.on("request", (request) => requests.push(request.url()));
      page.on("pageerror", (error) => errors.push(String(error)));
      page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
      page.on("dialog", (dialog) => dialog.accept());
    },
    play: (text) => targets.page.evaluate(play, text),
    makeDatabase: (name, dump) => targets.page.evaluate(makeDatabase, name, dump),
    setTime: (time) => targets.page.evaluateOnNewDocument(stopDates, Date.parse(time)),
    allowPosition: (origin) => browser.defaultBrowserContext().overridePermissions(origin, ["geolocation"]),
    upload: async (selector, path) => (await targets.page.$(selector)).uploadFile(path),
    requests: () => requests.splice(0),
    errors: () => errors.splice(0),
    async installProblems() {
      const devtools = await targets.page.createCDPSession();
      return (await devtools.send("Page.getInstallabilityErrors")).installabilityErrors;
    },
  },
};

/** Puppeteer's handles and responses mean nothing to the other end. */
const isPlain = (value) => value !== Object(value) || Array.isArray(value) || value.constructor === Object;

for await (const line of createInterface({ input: process.stdin })) {
  const [target, method, ...values] = JSON.parse(line);
  try {
    const value = await targets[target][method](...values);
    console.log(JSON.stringify({ value: isPlain(value) ? (value ?? null) : null }));
  } catch (error) {
    console.log(JSON.stringify({ failure: error.stack }));
  }
}
await browser?.close();
