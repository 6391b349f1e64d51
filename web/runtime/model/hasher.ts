// Works out the SHA-256 of shards. Browsers do that on the calling thread, at about 1 ms for each MB, which would delay a
// large model's first result by a quarter. So a worker does it, where the page allows one.
import type { HashingWorker } from "./hashing-worker.js";

/** For fewer shards, a worker takes longer to start than it saves. */
const LEAST_SHARDS_FOR_A_WORKER = 3;

export class Hasher {
  readonly #starting: Promise<HashingWorker | undefined> | undefined;
  /** Fresh memory costs more than the copy into it. */
  readonly #spare: ArrayBuffer[] = [];

  constructor(shards: number) {
    if (shards < LEAST_SHARDS_FOR_A_WORKER) return;
    this.#starting = import("./hashing-worker.js")
      .then(({ startHashingWorker }) => startHashingWorker(this.#spare))
      .catch(() => undefined);
  }

  async digest(chunks: readonly Uint8Array[]): Promise<ArrayBuffer> {
    const worker = await this.#starting;
    const digest = await worker?.digest(() => this.#joined(chunks));
    if (digest) return digest;
    const bytes = this.#joined(chunks);
    // It has read the bytes by the time that it returns.
    this.#spare.push(bytes.buffer);
    return crypto.subtle.digest("SHA-256", bytes);
  }

  async end(): Promise<void> {
    this.#spare.length = 0;
    (await this.#starting)?.end();
  }

  #joined(chunks: readonly Uint8Array[]): Uint8Array<ArrayBuffer> {
    const size = chunks.reduce((sum, { length }) => sum + length, 0);
    const spare = this.#spare.pop();
    const bytes = new Uint8Array(spare && spare.byteLength >= size ? spare : new ArrayBuffer(size), 0, size);
    let filled = 0;
    for (const chunk of chunks) {
      bytes.set(chunk, filled);
      filled += chunk.length;
    }
    return bytes;
  }
}
