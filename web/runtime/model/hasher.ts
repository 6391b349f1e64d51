// Works out the SHA-256 of shards. Browsers do that on the calling thread, at about 1 ms for each MB, which would delay a
// large model's first result by a quarter. So a worker does it, where the page allows one.
import type { Bytes } from "./download.js";
import type { Hashed, HashingWorker } from "./hashing-worker.js";

/** For fewer shards, a worker takes longer to start than it saves. */
const LEAST_SHARDS_FOR_A_WORKER = 8;

export class Hasher {
  #worker: HashingWorker | undefined;
  readonly #starting: Promise<unknown> | undefined;

  constructor(shards: number) {
    if (shards < LEAST_SHARDS_FOR_A_WORKER || !globalThis.crypto?.subtle) return;
    this.#starting = import("./hashing-worker.js")
      .then(async ({ startHashingWorker }) => (this.#worker = await startHashingWorker()))
      .catch(() => {});
  }

  /** It takes the bytes away. Until the worker has started, it does the work itself. */
  async digest(bytes: Bytes): Promise<Hashed> {
    return this.#worker?.digest(bytes) ?? { digest: await crypto.subtle.digest("SHA-256", bytes), spare: bytes.buffer };
  }

  end(): void {
    this.#starting?.then(() => this.#worker?.end());
  }
}
