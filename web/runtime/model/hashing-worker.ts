// The worker that hashes a large model's shards.
import type { Bytes } from "./download.js";

// It answers in order, and hands each buffer back. An empty digest matches no hash.
const SOURCE = `let turn = Promise.resolve(postMessage(0));
onmessage = ({ data }) => {
  turn = turn
    .then(() => crypto.subtle.digest("SHA-256", data))
    .catch(() => new ArrayBuffer(0))
    .then((digest) => postMessage({ digest, spare: data.buffer }, [data.buffer]));
};`;

export interface Hashed {
  digest: ArrayBuffer;
  /** The shard's buffer, for another to use. */
  spare: ArrayBuffer;
}

export interface HashingWorker {
  digest(bytes: Bytes): Promise<Hashed>;
  end(): void;
}

/** Rejects where the page forbids workers. */
export async function startHashingWorker(): Promise<HashingWorker> {
  const url = URL.createObjectURL(new Blob([SOURCE], { type: "text/javascript" }));
  const worker = new Worker(url);
  await new Promise((resolve, reject) => {
    worker.onmessage = resolve;
    worker.onerror = (event) => reject(event.preventDefault());
  }).finally(() => URL.revokeObjectURL(url));

  const waiting: ((hashed: Hashed) => void)[] = [];
  worker.onmessage = ({ data }) => waiting.shift()?.(data);
  return {
    digest(bytes) {
      worker.postMessage(bytes, [bytes.buffer]);
      return new Promise((resolve) => waiting.push(resolve));
    },
    end: () => worker.terminate(),
  };
}
