// Fetching a model's files. All shards download at once, and are read as one stream of bytes.
import { messageOf, TensorlapError } from "../errors.js";
import type { ModelJson, WeightGroup } from "./format.js";
import { checkHash, checkingAsItFetches } from "./hashes.js";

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

export async function fetchModelJson(url: URL, download: Download): Promise<ModelJson> {
  const text = await download(url, (response) => response.text());
  let json: ModelJson | null = null;
  try {
    json = JSON.parse(text);
  } catch {}
  if (!json?.modelTopology) {
    throw new TensorlapError("model", `${url} is not a TF.js model. Give the address of a model.json.`);
  }
  if (!json.modelTopology.node) {
    const advice = "Convert it as a graph model, or run it on TF.js.";
    throw new TensorlapError("unsupported", `The tensorlap runtime does not run layers models. ${advice}`);
  }
  return json;
}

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
  #joined = new Uint8Array();
  #failure: unknown;
  #wake = (): void => {};

  constructor({ paths, sha256 = [] }: WeightGroup, base: URL, download: Download) {
    this.#shards = paths.map((name) => ({ name, chunks: [], bytes: 0, isComplete: false }));
    const downloads = this.#shards.map((shard, index) => {
      // A signed address needs its query on the shards too.
      const url = Object.assign(new URL(shard.name, base), { search: base.search });
      const hash = sha256[index];
      return download(url, (response) => this.#drain(response, shard), checkingAsItFetches(hash))
        .then((chunks) => hash && this.#check(url, chunks, hash))
        .catch((error) => {
          this.#failure ??= error;
        })
        .then(() => this.#wake());
    });
    this.arrived = Promise.all(downloads).then(() => !this.#failure);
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

  #check(url: URL, chunks: Uint8Array[], hash: string): void {
    const size = chunks.reduce((sum, { length }) => sum + length, 0);
    if (size > this.#joined.length) this.#joined = new Uint8Array(size);
    let filled = 0;
    for (const chunk of chunks) {
      this.#joined.set(chunk, filled);
      filled += chunk.length;
    }
    const checking = checkHash(url, this.#joined.subarray(0, size), hash);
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
