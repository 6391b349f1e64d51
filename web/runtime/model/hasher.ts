// Works out the SHA-256 of shards. Browsers do that on the calling thread, at about 1 ms for each MB, which would delay a
// large model's first result by a quarter. So a worker does it, where the page allows one.

/** For fewer shards, a worker takes longer to start than it saves. */
const LEAST_SHARDS_FOR_A_WORKER = 3;
/** A worker that has not answered by then is done without. */
const LONGEST_START_MS = 2000;

/** Each takes a copy of a shard. */
const MOST_IN_FLIGHT = 3;

// It answers in order, and hands each buffer back for the next shard.
const WORKER = `let turn = postMessage(0);
onmessage = ({ data }) => {
  const digest = crypto.subtle.digest("SHA-256", data).catch(() => null);
  turn = Promise.all([digest, turn]).then(([digest]) => postMessage({ digest, spare: data.buffer }, [data.buffer]));
};`;

export class Hasher {
  readonly #starting: Promise<Worker | undefined> | undefined;
  /** Fresh memory costs more than the copy into it. */
  readonly #spare: ArrayBuffer[] = [];
  readonly #waiting: ((digest: ArrayBuffer | null) => void)[] = [];

  readonly #sent: Promise<unknown>[] = [];

  constructor(shards: number) {
    if (shards >= LEAST_SHARDS_FOR_A_WORKER) this.#starting = this.#start().catch(() => undefined);
  }

  async digest(chunks: readonly Uint8Array[]): Promise<ArrayBuffer> {
    const worker = await this.#starting;
    const digest = worker && (await this.#inWorker(worker, chunks));
    if (digest) return digest;
    const bytes = this.#joined(chunks);
    // It has read the bytes by the time that it returns.
    this.#spare.push(bytes.buffer);
    return crypto.subtle.digest("SHA-256", bytes);
  }

  async end(): Promise<void> {
    this.#spare.length = 0;
    (await this.#starting)?.terminate();
  }

  async #inWorker(worker: Worker, chunks: readonly Uint8Array[]): Promise<ArrayBuffer | null> {
    const before = this.#sent.at(-MOST_IN_FLIGHT);
    const answer = (async () => {
      await before;
      const bytes = this.#joined(chunks);
      worker.postMessage(bytes, [bytes.buffer]);
      return new Promise<ArrayBuffer | null>((resolve) => this.#waiting.push(resolve));
    })();
    this.#sent.push(answer);
    return answer;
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

  async #start(): Promise<Worker | undefined> {
    const url = URL.createObjectURL(new Blob([WORKER], { type: "text/javascript" }));
    let timer: ReturnType<typeof setTimeout> | undefined;
    try {
      const worker = new Worker(url);
      const isReady = await new Promise<boolean>((resolve) => {
        timer = setTimeout(resolve, LONGEST_START_MS, false);
        worker.onmessage = () => resolve(true);
        worker.onerror = (event) => {
          event.preventDefault();
          resolve(false);
        };
      });
      worker.onmessage = ({ data }) => {
        this.#spare.push(data.spare);
        this.#waiting.shift()?.(data.digest);
      };
      if (!isReady) worker.terminate();
      return isReady ? worker : undefined;
    } finally {
      clearTimeout(timer);
      URL.revokeObjectURL(url);
    }
  }
}
