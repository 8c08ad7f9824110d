// A React Native app in small. test_react_native.py bundles it, and react_native.mjs runs it.
/* global readFile */

import { keyValueStorage, load } from "cars-edge/react-native";
import { verify } from "cars-edge/verify";
import * as ort from "onnxruntime-react-native";

const texts = new Map();
const AsyncStorage = {
  getItem: async (key) => texts.get(key) ?? null,
  setItem: async (key, text) => void texts.set(key, text),
  removeItem: async (key) => void texts.delete(key),
};

globalThis.main = async (job) => {
  const { folder, url, item, sensed } = JSON.parse(job);
  const bundle = { path: url, read: async (name) => Uint8Array.from(await readFile(`${folder}/${name}`)) };
  const first = await load(bundle, ort, keyValueStorage(AsyncStorage));
  await first.feedback("me", item, sensed, 5, "liked");
  await first.close();
  const restarted = await load(bundle, ort, keyValueStorage(AsyncStorage));
  return JSON.stringify({
    result: await restarted.recommend("me", sensed),
    history: await restarted.history("me"),
    verified: await verify(bundle, ort),
    withoutPath: await load(bundle.read, ort, keyValueStorage(AsyncStorage)).catch(String),
  });
};
