// The worker that hashes a large model's shards.

/** A worker that has not answered by then is done without. */
const LONGEST_START_MS = 2000;
/** Each takes a copy of a shard. */
const MOST_IN_FLIGHT = 3;

// It answers in order, and hands each buffer back for the next shard.
const SOURCE = `let turn = postMessage(0);
onmessage = ({ data }) => {
  const digest = crypto.subtle.digest("SHA-256", data).catch(() => null);
  turn = Promise.all([digest, turn]).then(([digest]) => postMessage({ digest, spare: data.buffer }, [data.buffer]));
};`;

export interface HashingWorker {
  /** Calls `copy` once the worker has room for another shard. Null if the worker could not hash it. */
  digest(copy: () => Uint8Array<ArrayBuffer>): Promise<ArrayBuffer | null>;
  end(): void;
}

/** Undefined where the page forbids workers. The buffers that the worker has done with go to `spare`. */
export async function startHashingWorker(spare: ArrayBuffer[]): Promise<HashingWorker | undefined> {
  const worker = await startWorker();
  if (!worker) return undefined;
  const waiting: ((digest: ArrayBuffer | null) => void)[] = [];
  const sent: Promise<unknown>[] = [];
  worker.onmessage = ({ data }) => {
    spare.push(data.spare);
    waiting.shift()?.(data.digest);
  };
  return {
    digest(copy) {
      const answer = Promise.resolve(sent.at(-MOST_IN_FLIGHT)).then(() => {
        const bytes = copy();
        worker.postMessage(bytes, [bytes.buffer]);
        return new Promise<ArrayBuffer | null>((resolve) => waiting.push(resolve));
      });
      sent.push(answer);
      return answer;
    },
    end: () => worker.terminate(),
  };
}

async function startWorker(): Promise<Worker | undefined> {
  const url = URL.createObjectURL(new Blob([SOURCE], { type: "text/javascript" }));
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
    if (!isReady) worker.terminate();
    return isReady ? worker : undefined;
  } finally {
    clearTimeout(timer);
    URL.revokeObjectURL(url);
  }
}
