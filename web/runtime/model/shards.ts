// A group of shards, read as one stream of bytes.
//
// Only a few are in memory at a time. Each is downloaded, read, and then hashed, and its buffer goes to a later one.
import { at } from "../arrays.js";
import { TensorlapError } from "../errors.js";
import { type Bytes, beside, type Downloader } from "./download.js";
import { Hasher } from "./hasher.js";
import { checkDigest, checkingAsItFetches } from "./hashes.js";

const MOST_IN_MEMORY = 3;

export interface Shards {
  paths: string[];
  /** Of each shard, in base64. Only our converter writes them. */
  sha256?: string[];
}

interface Shard {
  name: string;
  url: URL;
  hash?: string;
  arriving?: Promise<Bytes>;
  /** Once it has arrived. */
  size?: number;
}

export class ShardStream {
  /** Resolves once the last byte has arrived, and never if one does not. */
  readonly arrived: Promise<void>;
  readonly #shards: Shard[];
  readonly #downloader: Downloader;
  readonly #hasher: Hasher;
  /** One for each shard that has been read. They are awaited at the end, since a wrong size says more. */
  readonly #checks: Promise<void>[] = [];
  #onArrived!: () => void;
  /** How many have been begun, and what is left of the last of those. */
  #begun = 0;
  #rest: Bytes | undefined;
  #taken = new Uint8Array();

  constructor({ paths, sha256 = [] }: Shards, base: URL, downloader: Downloader) {
    this.#shards = paths.map((name, index) => ({ name, url: beside(base, name), hash: sha256[index] }));
    this.#downloader = downloader;
    this.#hasher = new Hasher(sha256.length);
    downloader.signal.addEventListener("abort", () => this.#hasher.end());
    this.arrived = new Promise((resolve) => (this.#onArrived = resolve));
    if (!paths.length) this.#onArrived();
    for (let index = 0; index < MOST_IN_MEMORY; index++) this.#request(index);
  }

  /** The next bytes. The next call overwrites them, since fresh memory costs more than the copy into it. */
  async take(count: number): Promise<Bytes> {
    if (count > this.#taken.length) this.#taken = new Uint8Array(count);
    const bytes = this.#taken.subarray(0, count);
    for (let filled = 0; filled < count; ) {
      const rest = await this.#unread();
      if (!rest) throw this.#wrongSize("short");
      const used = rest.subarray(0, count - filled);
      bytes.set(used, filled);
      filled += used.length;
      this.#rest = rest.subarray(used.length);
    }
    return bytes;
  }

  /** Rejects if there are more bytes, or if any were damaged. */
  async expectEnd(): Promise<void> {
    if (await this.#unread()) throw this.#wrongSize("long");
    await Promise.all(this.#checks);
    this.#hasher.end();
  }

  #request(index: number, after?: Promise<{ spare: ArrayBuffer }>): void {
    const shard = this.#shards[index];
    if (!shard) return;
    const download = async (): Promise<Bytes> => {
      const spare = after && (await after).spare;
      const bytes = await this.#downloader.get(shard.url, checkingAsItFetches(shard.hash), spare);
      shard.size = bytes.length;
      if (this.#shards.every(({ size }) => size !== undefined)) this.#onArrived();
      return bytes;
    };
    shard.arriving = download();
    shard.arriving.catch(() => {}); // it rejects in its turn
  }

  /** Undefined at the end of the last shard. */
  async #unread(): Promise<Bytes | undefined> {
    while (!this.#rest?.length) {
      if (this.#rest) this.#finish(this.#begun - 1);
      this.#rest = await this.#shards[this.#begun++]?.arriving;
      if (!this.#rest) return undefined;
    }
    return this.#rest;
  }

  #finish(index: number): void {
    const shard = at(this.#shards, index);
    const { url, hash, arriving } = shard;
    shard.arriving = undefined;
    const hashing = (arriving as Promise<Bytes>).then(async (bytes) =>
      hash && globalThis.crypto?.subtle ? this.#hasher.digest(bytes) : { digest: null, spare: bytes.buffer },
    );
    const checking = hashing.then(({ digest }) => void (digest && checkDigest(url, digest, hash as string)));
    checking.catch(() => {});
    this.#checks.push(checking);
    this.#request(index + MOST_IN_MEMORY, hashing);
  }

  #wrongSize(fault: "short" | "long"): TensorlapError {
    // model.json gives no shard's size, but all before the last are written alike.
    const sized = this.#shards.map(({ name, size }) => ({ name, bytes: size ?? 0 }));
    const full = sized.slice(0, -1).filter(({ bytes }, index) => bytes || index < this.#begun);
    const [smallest, ...larger] = full.toSorted((a, b) => a.bytes - b.bytes);
    const largest = larger.at(-1) ?? smallest;
    const last = sized.at(-1);
    const odd = fault === "short" ? smallest : largest;
    const isUneven =
      smallest?.bytes !== largest?.bytes || (fault === "short" && (odd?.bytes ?? 0) < (last?.bytes ?? 0));
    const suspects = isUneven && odd ? [odd] : sized.slice(full.length === 1 ? 0 : -1);
    const names = suspects.map(({ name }) => name).join(" or ") || "The list of shards";
    return new TensorlapError("download", `${names} is too ${fault} for model.json. Copy the model's files again.`);
  }
}
