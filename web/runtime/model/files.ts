// Fetching a model's files. All shards download at once, and are read as one stream of bytes.
import { messageOf, TensorlapError } from "../errors.js";
import type { ModelJson } from "./format.js";

export type Fetch = (url: string, init: RequestInit) => Promise<Response>;

/** Fetches a file, and hands its response to `read`. */
export type Download = <Content>(url: URL, read: (response: Response) => Promise<Content>) => Promise<Content>;

export function downloader(fetch: Fetch, signal: AbortSignal): Download {
  return async (url, read) => {
    try {
      const response = await fetch(url.href, { signal });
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
  #taken = new Uint8Array();
  #failure: unknown;
  #wake = (): void => {};

  constructor(paths: readonly string[], base: URL, download: Download) {
    this.#shards = paths.map((name) => ({ name, chunks: [], bytes: 0, isComplete: false }));
    const downloads = this.#shards.map((shard) => {
      // A signed address needs its query on the shards too.
      const url = Object.assign(new URL(shard.name, base), { search: base.search });
      return download(url, (response) => this.#drain(response, shard))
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

  async expectEnd(): Promise<void> {
    if (await this.#waitingChunks()) throw this.#wrongSize("long");
  }

  async #drain(response: Response, shard: Shard): Promise<void> {
    for (const reader = response.body?.getReader(); reader; ) {
      const { value } = await reader.read();
      if (!value) break;
      if (value.length) shard.chunks.push(value);
      shard.bytes += value.length;
      this.#wake();
    }
    shard.isComplete = true;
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
    const [largest, last] = [larger.at(-1) ?? smallest, this.#shards.at(-1)];
    const odd = fault === "short" ? smallest : largest;
    const isUneven =
      smallest?.bytes !== largest?.bytes || (fault === "short" && (odd?.bytes ?? 0) < (last?.bytes ?? 0));
    const suspects = isUneven && odd ? [odd] : this.#shards.slice(full.length === 1 ? 0 : -1);
    const names = suspects.map(({ name }) => name).join(" or ") || "The list of shards";
    return new TensorlapError("download", `${names} is too ${fault} for model.json. Copy the model's files again.`);
  }
}
