import type { ItemChange, Profile, ProfileStorage } from "../storage.js";
import { merged } from "./merging.js";

/** Keeps nothing once the program ends. */
export function memoryStorage(): ProfileStorage {
  const profiles = new Map<string, Profile>();
  const items = new Map<string, ItemChange>();
  const profile = (user: string): Profile => ({ events: [], places: [], ...profiles.get(user) });
  const write = (user: string, changed?: Partial<Profile>) => {
    if (changed) profiles.set(user, { ...profile(user), ...changed });
    else profiles.delete(user);
    storage.version++;
    return Promise.resolve();
  };
  const storage: ProfileStorage & { version: number } = {
    version: 0,
    read: (user) => Promise.resolve(profile(user)),
    put: (user, events) => write(user, { events: merged(profile(user).events.concat(events)) }),
    setPlaces: (user, places) => write(user, { places }),
    forget: write,
    readItems: () => Promise.resolve([...items.values()]),
    putItem(change) {
      items.set(change.item, change);
      storage.version++;
      return Promise.resolve();
    },
  };
  return storage;
}
