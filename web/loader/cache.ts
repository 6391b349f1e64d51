// Keeps a package's model in Cache Storage. Each file is under its hash, so a new version fetches only what changed.
import type { Fetch } from "../runtime/model/download";
import type { Shipment } from "./description";

/**
 * The files of a larger model go to disk first and are read from there, so its progress is counted shard by shard. To
 * read one while it is being written, a browser keeps a copy in memory until some later garbage collection.
 */
const MOST_BYTES_READ_LIVE = 2 ** 24;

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
  const isSmall = Object.values(bytes).reduce((sum, size) => sum + size) <= MOST_BYTES_READ_LIVE;
  const writes: Promise<unknown>[] = [];
  let isFull = false;
  let wasRead = false;
  const read = (file: string): Promise<Response | undefined> =>
    cache.match(keyOf(file), { ignoreVary: true }).catch(() => undefined);

  function write(file: string, response: Response): Promise<unknown> {
    const writing = cache.put(keyOf(file), response).catch(({ name }) => {
      isFull ||= name === "QuotaExceededError";
    });
    writes.push(writing);
    return writing;
  }

  return {
    async fetch(file, init) {
      const kept = await read(file);
      wasRead ||= Boolean(kept);
      if (kept) return kept;
      const response = await fetch(file, init);
      if (!response.ok || isFull) return response;
      const writing = write(file, isSmall ? response.clone() : response);
      return isSmall ? response : ((await writing.then(() => read(file))) ?? fetch(file, init));
    },
    written: () => Promise.all(writes),
    async clear() {
      await Promise.all(writes);
      await Promise.allSettled(current.map((key) => cache.delete(key)));
      return wasRead;
    },
  };
}
