// Installs the service worker, and says whether the app would start without a network.

import { byId, showProblem } from "./dom.js";

export async function keepOffline() {
  const [workers, status] = [navigator.serviceWorker, byId("offline")];
  if (!workers) {
    status.textContent = "Offline use and the position need HTTPS or localhost.";
    return;
  }
  // A new release has replaced the files that this page was loaded from.
  if (workers.controller) workers.addEventListener("controllerchange", () => location.reload());
  else await workers.register("service-worker.js");
  await workers.ready;
  status.textContent = "Works offline. Nothing leaves this device.";
}

/** The way out when the stored copy of the app has been damaged. The history is kept. */
export function offerNewDownload() {
  byId("speed").textContent = "";
  byId("download-again").hidden = false;
  byId("download-again").onclick = async () => {
    // The worker never holds its own file, so this shows whether the site can be reached.
    const reached = await fetch("service-worker.js", { cache: "no-store" }).catch(() => null);
    if (!reached?.ok) return showProblem("Downloading the app again needs a network.");
    await (await navigator.serviceWorker?.getRegistration())?.unregister();
    location.reload();
  };
}
