// Writes the client, and the device check, each as one module for pages that have no bundler.
// The core is written only so that its size can be watched. It lacks src/extras.ts and each platform's own parts.

import { mkdir, writeFile } from "node:fs/promises";

import { build } from "esbuild";
import { minify } from "terser";

// Properties that no caller, bundle, storage or built-in object has, so they may be renamed.
const INTERNAL =
  /^(added|addedRows|allowed|arrays|bundle|byKey|changed|changes|clock|clocksS|current|device|dimension|dislikedItems|drop|encode|encoded|exactly|excluded|facts|ids|index|integers|isDeviceTime|itemChanges|learnt|listed|met|moment|newBesides|opened|pauseS|penalties|person|place|placeOf|ranker|ranksStrangers|reader|readers|refusals|request|retiredRows|retiredStrangers|roughPosition|row|rowCount|seen|state|storage|store|storeItem|strangers|tagNumbers|tensor|top|unseen|used|user|vectors|weekSlot|window|zone)$/;

const [site] = process.argv.slice(2);
const folder = site ?? "dist";
const entries = { index: "cars-edge", verify: "verify", ...(!site && { recommender: "core" }) };
await mkdir(folder, { recursive: true });
for (const [entry, name] of Object.entries(entries)) {
  const { outputFiles } = await build({
    entryPoints: [`src/${entry}.ts`],
    bundle: true,
    minify: true,
    mangleProps: INTERNAL,
    format: "esm",
    write: false,
  });
  const { code } = await minify(outputFiles[0].text, {
    module: true,
    ecma: 2020,
    compress: { passes: 3, unsafe_arrows: true },
  });
  await writeFile(`${folder}/${name}.min.js`, code);
}
