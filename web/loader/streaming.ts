// `generate` and `answer` for a model that writes token by token, as its page sees them.
//
// The model writes on whether or not anyone is reading, so a loop that is slow or forgotten holds up no later call.
import { kindOf } from "../runtime/inputs";
import { ownOptions, type Queue, unlessAborted, type Watcher } from "./queue";
import type { Call, Reply, Service } from "./service";
import type { CallOptions, Piece } from "./types";

/** A model that runs in the page lets that be drawn so often. */
const LONGEST_HOLD_MS = 40;
const NEXT: Call = { method: "next", input: null, pictures: [], sources: new Map(), options: {} };

type Step = IteratorResult<Piece | null, { answer: unknown; isTruncated: boolean }>;

const isChat = (input: unknown[]): boolean => kindOf(input[0]) === "Object" && "role" in (input[0] as object);
const isSeveral = (input: unknown): input is unknown[] =>
  Array.isArray(input) && !isChat(input) && typeof input[0] !== "number";

export function writerOn(service: Service, queue: Queue, watcher: Watcher, isInWorker: boolean) {
  /** Resolves with the whole answer. */
  async function write(
    input: unknown,
    given: CallOptions,
    onPiece?: (piece: Piece) => void,
    left?: AbortSignal,
  ): Promise<unknown> {
    const { signal, onTruncated, ...options } = ownOptions(given);
    const taking = watcher.snapshot(input);
    taking.catch(() => {}); // it rejects in its turn
    const stopIfAsked = (): void => {
      for (const each of [signal, left, queue.closed]) each?.throwIfAborted();
    };

    async function work(): Promise<unknown> {
      const taken = await taking;
      stopIfAsked();
      const start = performance.now();
      let drawnAt = start;
      let asked = service.call({ ...taken, method: "answer", options });
      for (;;) {
        // One step is always asked for ahead, so that a worker never waits for this page.
        const following: Promise<Reply> = service.call(NEXT);
        const settled = following.catch(() => {});
        asked.catch(watcher.onCall);
        const step = (await asked).result as Step;
        if (step.done) {
          watcher.onCall(performance.now() - start);
          if (step.value.isTruncated) onTruncated?.();
          return step.value.answer;
        }
        if (step.value) onPiece?.(step.value);
        if (!isInWorker && performance.now() - drawnAt > LONGEST_HOLD_MS) {
          await new Promise((resolve) => setTimeout(resolve));
          drawnAt = performance.now();
        }
        if (signal?.aborted || left?.aborted) await settled;
        stopIfAsked();
        asked = following;
      }
    }

    return unlessAborted(unlessAborted(queue.inTurn(work), queue.closed), signal);
  }

  async function* read(
    pieces: ReadableStream<Piece>,
    writing: Promise<unknown>,
    signal: AbortSignal | undefined,
    leave: () => void,
  ): AsyncIterableIterator<Piece> {
    const reader = pieces.getReader();
    try {
      for (let next = await reader.read(); !next.done; next = await reader.read()) {
        signal?.throwIfAborted?.();
        yield next.value;
      }
      await writing;
    } finally {
      leave();
    }
  }

  return {
    async answer(input: unknown, options: CallOptions = {}): Promise<never> {
      if (!isSeveral(input)) return write(input, options) as Promise<never>;
      // Once one has failed, nobody can read the others.
      const failing = new AbortController();
      const answers = Promise.all(input.map((item) => write(item, options, undefined, failing.signal)));
      return answers.finally(() => failing.abort()) as Promise<never>;
    },

    generate(input: unknown, options: CallOptions = {}): AsyncIterableIterator<Piece> {
      const leaving = new AbortController();
      let queued!: ReadableStreamDefaultController<Piece>;
      const pieces = new ReadableStream<Piece>({
        start(controller) {
          queued = controller;
        },
      });
      let isOpen = true;
      const writing = write(input, options, (piece) => isOpen && queued.enqueue(piece), leaving.signal);
      // What was written before a fault is still read, and the fault is thrown after it.
      writing
        .catch(() => {})
        .then(() => {
          isOpen = false;
          queued.close();
        });
      const reading = read(pieces, writing, options?.signal, () => leaving.abort());
      // A generator that has not begun runs none of its code when it is left.
      const leave = (reading.return as () => Promise<IteratorResult<Piece>>).bind(reading);
      reading.return = () => {
        leaving.abort();
        return leave();
      };
      return reading;
    },
  };
}
