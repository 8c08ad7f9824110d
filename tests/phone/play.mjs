// Makes a list of calls on the minified client. It is also sent to a page, so it uses nothing outside itself.

/** Takes and gives JSON text. A call that fails gives `{ error, message }`, and so does a bundle that will not load. */
export async function play(text) {
  const { modules, files, calls, database, nowS } = JSON.parse(text);
  const [client, { verify }, ort] = await Promise.all(modules.map((url) => import(url)));
  const failure = (error) => ({ error: error.name, message: error.message });
  const read = async (name) => Uint8Array.from(atob(files[name]), (letter) => letter.charCodeAt(0));
  const storage = globalThis.indexedDB
    ? client.indexedDbStorage(database ?? crypto.randomUUID())
    : client.memoryStorage();

  let recommender;
  try {
    recommender = await client.load(read, ort, storage);
  } catch (error) {
    return JSON.stringify(failure(error));
  }
  const realNow = Date.now;
  const setClock = async (seconds) => void (Date.now = () => 1000 * seconds);
  await setClock(nowS);
  const methods = {
    setClock,
    ...recommender,
    async reload() {
      await recommender.close();
      Object.assign(methods, (recommender = await client.load(read, ort, storage)));
    },
    verify: () => verify(read, ort),
    stored: (user) => storage.read(user),
    put: (user, events) => storage.put(user, events),
  };
  // None of the client's own waits for the one before, since it promises to keep their order.
  const answers = [];
  for (const [method, ...values] of calls) {
    if (!(method in recommender)) await Promise.all(answers);
    answers.push(methods[method](...values).catch(failure));
    if (method === "reload") await answers.at(-1);
  }
  const answered = await Promise.all(answers);
  Date.now = realNow;
  await recommender.close();
  return JSON.stringify(answered);
}

/** Makes an IndexedDB from a dump of its stores' keys and values. */
export function makeDatabase(name, { version, stores }) {
  const opening = indexedDB.open(name, version);
  opening.onupgradeneeded = () => {
    for (const [storeName, entries] of Object.entries(stores)) {
      const store = opening.result.createObjectStore(storeName);
      for (const [key, value] of entries) store.add(value, key);
    }
  };
  return new Promise((resolve) => (opening.onsuccess = () => resolve(opening.result.close())));
}
