// Keeps one whole release of the app and its bundle, so that it starts without a network.

const release = self.RELEASE; // static_site.py writes { id, files: { name: checksum } } here
const prefix = `cars-edge ${self.registration.scope} `;
const cacheName = prefix + release.id;

async function install() {
  const cache = await caches.open(cacheName);
  // While a site is half uploaded a checksum fails, and so does this. The browser tries again at the next start.
  const files = Object.entries(release.files);
  await cache.addAll(files.map(([name, integrity]) => new Request(name, { cache: "reload", integrity })));
  await self.skipWaiting();
}

async function activate() {
  const earlier = (await caches.keys()).filter((name) => name.startsWith(prefix) && name !== cacheName);
  await Promise.all(earlier.map((name) => caches.delete(name)));
  await self.clients.claim();
}

async function answer(request) {
  return (await caches.match(request, { cacheName, ignoreSearch: true })) ?? fetch(request);
}

self.addEventListener("install", (event) => event.waitUntil(install()));
self.addEventListener("activate", (event) => event.waitUntil(activate()));
self.addEventListener("fetch", (event) => event.respondWith(answer(event.request)));
