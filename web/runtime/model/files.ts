// Fetching a model's files. All shards download at once, and are read as one stream of bytes.
import { messageOf, TensorlapError } from "../errors.js";
import { Hasher } from "./hasher.js";
import { checkDigest, checkingAsItFetches } from "./hashes.js";

export type Fetch = (url: string, init: RequestInit) => Promise<Response>;

/** Fetches a file, and hands its response to `read`. */
export type Download = <Content>(
  url: URL,
  read: (response: Response) => Promise<Content>,
  init?: RequestInit,
) => Promise<Content>;

export function downloader(fetch: Fetch, signal: AbortSignal): Download {
  return async (url, read, init) => {
    try {
      const response = await fetch(url.href, { ...init, signal });
      if (!response.ok) throw Error(`the server answered ${response.status}`);
      return await read(response);
    } catch (error) {
      throw new TensorlapError("download", `${url} could not be downloaded: ${messageOf(error)}.`);
    }
  };
}

export interface Shards {
  paths: string[];
  /** Of each shard, in base64. Only our converter writes them. */
  sha256?: string[];
}

/** A signed address needs its query on the model's other files too. */
export const beside = (base: URL, name: string): URL => Object.assign(new URL(name, base), { search: base.search });

interface Shard {
  name: string;
  chunks: Uint8Array[];
  bytes: number;
  isComplete: boolean;
}

export class ShardStream {
  /** Resolves once every download has ended, with whether they all succeeded. */
  readonly arrived: Promise<boolean>;
  readonly #shards: Shard[];
  readonly #checks: Promise<void>[] = [];
  #taken = new Uint8Array();
  #failure: unknown;
  #wake = (): void => {};

  constructor({ paths, sha256 = [] }: Shards, base: URL, download: Download) {
    this.#shards = paths.map((name) => ({ name, chunks: [], bytes: 0, isComplete: false }));
    const hasher = globalThis.crypto?.subtle && new Hasher(sha256.length);
    const downloads = this.#shards.map((shard, index) => {
      const url = beside(base, shard.name);
      const hash = sha256[index];
      return download(url, (response) => this.#drain(response, shard), checkingAsItFetches(hash))
        .then((chunks) => hash && hasher && this.#check(url, hasher.digest(chunks), hash))
        .catch((error) => {
          this.#failure ??= error;
        })
        .then(() => this.#wake());
    });
    this.arrived = Promise.all(downloads).then(() => !this.#failure);
    this.arrived.then(() => Promise.allSettled(this.#checks)).then(() => hasher?.end());
  }

  /** The next bytes. The next call overwrites them, since fresh memory costs more than the copy into it. */
  async take(count: number): Promise<Uint8Array<ArrayBuffer>> {
    if (count > this.#taken.length) this.#taken = new Uint8Array(count);
    const bytes = this.#taken.subarray(0, count);
    for (let filled = 0; filled < count; ) {
      const chunks = await this.#waitingChunks();
      if (!chunks) throw this.#wrongSize("short");
      const chunk = chunks.shift() as Uint8Array;
      const used = Math.min(chunk.length, count - filled);
      bytes.set(chunk.subarray(0, used), filled);
      if (used < chunk.length) chunks.unshift(chunk.subarray(used));
      filled += used;
    }
    return bytes;
  }

  /** Rejects if there are more bytes, or if any were damaged. */
  async expectEnd(): Promise<void> {
    await this.arrived;
    if (await this.#waitingChunks()) throw this.#wrongSize("long");
    await Promise.all(this.#checks);
  }

  #check(url: URL, digesting: Promise<ArrayBuffer>, hash: string): void {
    const checking = digesting.then((digest) => checkDigest(url, digest, hash));
    checking.catch(() => {}); // it rejects at the end, unless a wrong size is found first
    this.#checks.push(checking);
  }

  /** Gives all of the shard's chunks. */
  async #drain(response: Response, shard: Shard): Promise<Uint8Array[]> {
    const all: Uint8Array[] = [];
    for (const reader = response.body?.getReader(); reader; ) {
      const { value } = await reader.read();
      if (!value) break;
      if (value.length) shard.chunks.push(value);
      all.push(value);
      shard.bytes += value.length;
      this.#wake();
    }
    shard.isComplete = true;
    return all;
  }

  /** Undefined at the end of the last shard. */
  async #waitingChunks(): Promise<Uint8Array[] | undefined> {
    while (true) {
      if (this.#failure) throw this.#failure;
      const shard = this.#shards.find(({ chunks, isComplete }) => chunks.length || !isComplete);
      if (!shard || shard.chunks.length) return shard?.chunks;
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
  }

  #wrongSize(fault: "short" | "long"): TensorlapError {
    // model.json gives no shard's size, but all before the last are written alike.
    const full = this.#shards.slice(0, -1).filter(({ isComplete }) => isComplete);
    const [smallest, ...larger] = full.toSorted((a, b) => a.bytes - b.bytes);
    const largest = larger.at(-1) ?? smallest;
    const last = this.#shards.at(-1);
    const odd = fault === "short" ? smallest : largest;
    const isUneven =
      smallest?.bytes !== largest?.bytes || (fault === "short" && (odd?.bytes ?? 0) < (last?.bytes ?? 0));
    const suspects = isUneven && odd ? [odd] : this.#shards.slice(full.length === 1 ? 0 : -1);
    const names = suspects.map(({ name }) => name).join(" or ") || "The list of shards";
    return new TensorlapError("download", `${names} is too ${fault} for model.json. Copy the model's files again.`);
  }
}
