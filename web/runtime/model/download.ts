// Fetches a model's files, each into one array, and tries again after a failure that may pass.
import { messageOf, TransferError } from "../errors.js";

export type Fetch = (url: string, init: RequestInit) => Promise<Response>;
export type Bytes = Uint8Array<ArrayBuffer>;

/** Before the second try, and before the third. */
const PAUSES_MS = [300, 1500];
/** A usual shard, with a byte more for the read that finds its end. */
const LEAST_ROOM = 2 ** 22 + 1;

/** Chromium may collect a response while a direct read of it waits, and that read then never ends. */
const BEING_READ = new Set<Response>();

/** A signed address needs its query on the model's other files too. */
export const beside = (base: URL, name: string): URL => Object.assign(new URL(name, base), { search: base.search });

const mayPass = (status: number): boolean => status >= 500 || status === 408 || status === 429;

export class Downloader {
  readonly signal: AbortSignal;
  readonly #fetch: Fetch;
  readonly #onProgress: (bytes: number) => void;
  #bytes = 0;

  constructor(fetch: Fetch, signal: AbortSignal, onProgress: (bytes: number) => void) {
    this.#fetch = (url, init) => fetch(url, { ...init, signal });
    this.signal = signal;
    this.#onProgress = onProgress;
  }

  /** It uses up `spare`, if there is one. */
  async get(url: URL, init: RequestInit = {}, spare?: ArrayBuffer): Promise<Bytes> {
    let counted = 0;
    const count = (filled: number): void => {
      if (filled <= counted) return;
      this.#bytes += filled - counted;
      counted = filled;
      this.#onProgress(this.#bytes);
    };
    for (let tries = 0; ; tries++) {
      let pause = PAUSES_MS[tries];
      try {
        const response = await this.#fetch(url.href, init);
        if (response.ok) {
          const room = spare?.byteLength ? spare : new ArrayBuffer(LEAST_ROOM);
          BEING_READ.add(response);
          return await bytesOf(response, room, count).finally(() => BEING_READ.delete(response));
        }
        if (!mayPass(response.status)) pause = undefined;
        throw Error(`the server answered ${response.status}`);
      } catch (error) {
        if (!pause || this.signal.aborted) {
          throw new TransferError(`${url} could not be downloaded: ${messageOf(error)}.`);
        }
        await new Promise((resolve) => setTimeout(resolve, pause));
      }
    }
  }
}

/** Where the browser can, it reads straight into `room`. Its own chunks would lie about until they were collected. */
async function bytesOf({ body }: Response, room: ArrayBuffer, onFilled: (bytes: number) => void): Promise<Bytes> {
  if (!body) return new Uint8Array(room, 0, 0);
  let direct: ReadableStreamBYOBReader | undefined;
  try {
    direct = body.getReader({ mode: "byob" });
  } catch {}
  const plain = direct ? undefined : body.getReader();
  let buffer = room;
  let filled = 0;
  while (true) {
    const { done, value } = await (direct?.read(new Uint8Array(buffer, filled)) ?? (plain as Reader).read());
    if (direct) buffer = value?.buffer as ArrayBuffer;
    if (done) return new Uint8Array(buffer, 0, filled);
    const end = filled + value.length;
    if (end >= buffer.byteLength) {
      const larger = new Uint8Array(2 * end);
      larger.set(new Uint8Array(buffer));
      buffer = larger.buffer;
    }
    if (plain) new Uint8Array(buffer).set(value, filled);
    filled = end;
    onFilled(filled);
  }
}

type Reader = ReadableStreamDefaultReader<Bytes>;
