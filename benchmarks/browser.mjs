// Opens the page that browser.py serves, runs browser_page.mjs in it and prints the times as JSON.

import { launchPhone } from "../clients/js/tools/browser.mjs";

const [executablePath, url, slowdown] = process.argv.slice(2);
const browser = await launchPhone("chromium", { executablePath });
try {
  const page = await browser.newPage();
  await page.goto(url);
  const call = (name) => page.evaluate(async (name) => (await import("./page.js"))[name](), name);
  const devtools = await page.createCDPSession();
  const { product } = await devtools.send("Browser.getVersion");

  const facts = await call("warmUp");
  const times = await call("timeBoth");
  await devtools.send("Emulation.setCPUThrottlingRate", { rate: Number(slowdown) });
  const throttled = await call("timeOurs");
  const chromium = product.split("/").pop();
  console.log(JSON.stringify({ ...facts, chromium, times, throttled }));
} finally {
  await browser.close();
}
