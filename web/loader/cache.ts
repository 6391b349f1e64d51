// Keeps a package's model in Cache Storage. Each file is under its hash, so a new version fetches only what changed.
import type { Fetch } from "../runtime/model/download";
import type { Shipment } from "./description";

/** Each holds a shard in memory until it is on disk. */
const MOST_WRITES = 2;

export interface FileCache {
  /** It takes a file's name. */
  fetch: Fetch;
  /** Resolves once what has been fetched is stored, or has been refused. */
  written(): Promise<unknown>;
  /** Forgets every file. True if any had been read from the cache. */
  clear(): Promise<boolean>;
}

/** Undefined where the browser has no Cache Storage, or forbids it. It first evicts the files of other versions. */
export async function openCache({ name, paths, bytes }: Shipment, fetch: Fetch): Promise<FileCache | undefined> {
  const keyOf = (file: string): string => `https://model.invalid/${/(\w+)\.\w+$/.exec(paths[file] as string)?.[1]}`;
  const current = Object.keys(bytes).map(keyOf);
  let cache: Cache;
  try {
    cache = await caches.open(`tensorlap:${name}`);
    for (const key of await cache.keys()) if (!current.includes(key.url)) await cache.delete(key);
  } catch {
    return undefined;
  }
  const writes: Promise<unknown>[] = [];
  let wasRead = false;
  return {
    async fetch(file, init) {
      const kept = await cache.match(keyOf(file)).catch(() => undefined);
      wasRead ||= Boolean(kept);
      if (kept) return kept;
      await writes.at(-MOST_WRITES);
      const response = await fetch(file, init);
      if (response.ok) writes.push(cache.put(keyOf(file), new Response(response.clone().body)).catch(() => {}));
      return response;
    },
    written: () => Promise.all(writes),
    async clear() {
      await Promise.all(writes);
      await Promise.allSettled(current.map((key) => cache.delete(key)));
      return wasRead;
    },
  };
}
