// Ratings on the data's own scale.

import { asIds, type Ids } from "./arguments.js";
import type { Sensed } from "./context/reader.js";
import { refuse } from "./errors.js";
import { type Person, rankerOf } from "./person.js";
import { ratingsOf } from "./scores.js";

export async function predict(person: Person, items: Ids, sensed?: Sensed): Promise<number[]> {
  const { bundle } = person;
  if (!bundle.manifest.scale) refuse("A model of a usage log has no ratings to predict.");
  const { conditions } = bundle.reader.read(sensed, person.places);
  return ratingsOf(bundle, await rankerOf(person), conditions, asIds(items, "items"));
}
