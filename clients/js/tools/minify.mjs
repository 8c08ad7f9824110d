// Writes the client, and the device check, each as one module for pages that have no bundler.
// The core, which is what every platform shares, is written only so that its size can be watched.

import { mkdir, writeFile } from "node:fs/promises";

import { build } from "esbuild";
import { minify } from "terser";

// Properties that no caller, bundle, storage or built-in object has, so they may be renamed.
const INTERNAL =
  /^(allowed|byKey|clock|clocksS|dimension|dislikedItems|encoded|exactly|excluded|ids|index|isDeviceTime|listed|met|moment|named|near|newBesides|pauseS|penalties|ranker|ranksStrangers|reader|readers|refusals|roughPosition|row|rowCount|seen|strangers|tagged|tensor|timeS|top|unseen|used|weekSlot|zone)$/;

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
