// Timings that are kept for the next visit, in Cache Storage, which a worker has too. Where that is forbidden, none are.
// Another release on the same site reads them too, so a record of a new shape needs a new topic.
import { infoOf } from "../gpu.js";

const CACHE = "tensorlap-timings";

/** A new version of the browser may have another compiler. WebGL is not asked for its GPU's name, which takes a context. */
function addressOf(topic: string, device: GPUDevice | undefined): string {
  const info = device && infoOf(device);
  const gpu = info ? [info.vendor, info.architecture, info.device, info.description].join() : "webgl";
  return `https://timings.invalid/${topic}?${new URLSearchParams({ gpu, browser: navigator.userAgent })}`;
}

export async function recall<Timings>(topic: string, device: GPUDevice | undefined): Promise<Timings | undefined> {
  try {
    return await (await caches.match(addressOf(topic, device), { cacheName: CACHE }))?.json();
  } catch {
    return undefined;
  }
}

export async function remember(topic: string, device: GPUDevice | undefined, timings: object): Promise<void> {
  try {
    await (await caches.open(CACHE)).put(addressOf(topic, device), new Response(JSON.stringify(timings)));
  } catch {
    // The next visit times it again.
  }
}
