// Starts Chromium or Firefox with a small phone's screen, for the tests and the benchmark. Neither can look up a host.

import puppeteer from "puppeteer-core";

const OPTIONS = {
  chromium: (downloadPath) => ({
    args: ["--no-sandbox", "--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
    downloadBehavior: downloadPath && { policy: "allow", downloadPath },
  }),
  firefox: (downloads = "") => ({
    browser: "firefox",
    extraPrefsFirefox: {
      "network.dns.disabled": true,
      "network.proxy.type": 0,
      "browser.download.folderList": 2,
      "browser.download.dir": downloads,
    },
  }),
};

export function launchPhone(name, { downloads, ...options }) {
  const defaultViewport = { width: 360, height: 740, deviceScaleFactor: 2, isMobile: true, hasTouch: true };
  return puppeteer.launch({ ...OPTIONS[name](downloads), defaultViewport, ...options });
}
