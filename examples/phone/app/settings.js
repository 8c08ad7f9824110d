// The person's choices that outlive a reload. "Forget me" clears them all.

const PREFIX = "cars-edge ";

export const readSetting = (name) => localStorage.getItem(PREFIX + name);

export function writeSetting(name, text) {
  if (text === null) localStorage.removeItem(PREFIX + name);
  else localStorage.setItem(PREFIX + name, text);
}

export function clearSettings() {
  for (const key of Object.keys(localStorage)) if (key.startsWith(PREFIX)) localStorage.removeItem(key);
}
