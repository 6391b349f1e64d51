// Gets a model running: from the cache if it can, and on another backend if the first has a fault.
import { TensorlapError, TransferError } from "../runtime/errors";
import type { Fetch } from "../runtime/model/download";
import { openCache } from "./cache";
import { type Description, type Files, needsTfjs, type Shipment } from "./description";
import type { RunningModel } from "./running";
import { startModel } from "./starting";
import type { LoadOptions } from "./types";

type Backend = LoadOptions["backend"];

/** Those that are the backend's, and that another may not have. */
const FAULTS = ["device", "lost", "memory", "shader", "unavailable"];
/** In the order that they are tried. */
const FALLBACKS = ["wasm", "webgpu", "webgl"] as const;
/** A GPU that is lost more often is given up. */
const MOST_RESTARTS = 2;

/** A model, and where its files are. */
export interface Source {
  description: Description;
  files: Files;
  /** Set if the files are to be cached. */
  shipment?: Shipment;
}

export interface OpeningOptions extends Pick<LoadOptions, "backend" | "threads" | "fetch" | "signal" | "onFallback"> {
  onProgress?(bytes: number): void;
}

export class Opener {
  readonly #source: Source;
  readonly #options: OpeningOptions;
  readonly #givenUp = new Set<Backend>();
  #restarts = 0;

  constructor(source: Source, options: OpeningOptions) {
    this.#source = source;
    this.#options = options;
  }

  open(): Promise<RunningModel> {
    const { description } = this.#source;
    const tuned = needsTfjs(description) ? undefined : (description.recipe?.backend as Backend);
    return this.#openOn(this.#options.backend ?? tuned, this.#options);
  }

  /** The model anew, if a call failed by a fault of the GPU that can be gone round. Otherwise it throws the error. */
  async reopen(failed: RunningModel, error: unknown): Promise<RunningModel> {
    if (!failed.gpu) throw error;
    const running = await this.#openOn(this.#after(failed.backend as Backend, error), {});
    failed.dispose();
    return running;
  }

  async #openOn(backend: Backend, watching: Pick<OpeningOptions, "signal" | "onProgress">): Promise<RunningModel> {
    const { description, files, shipment } = this.#source;
    const { threads, fetch: get = fetchFile } = this.#options;
    const fetch: Fetch = (name, init) => get(files[name] as string, init);
    const cache = shipment && (await openCache(shipment, fetch));
    try {
      const { signal, onProgress } = watching;
      const start = { description, files, backend, threads, signal, onProgress, fetch: cache?.fetch ?? fetch };
      const running = await startModel(start);
      await cache?.written();
      return running;
    } catch (error) {
      if (!(error instanceof TensorlapError)) throw error;
      const isDamage = error.code === "model" || (error.code === "download" && !(error instanceof TransferError));
      if (isDamage && (await cache?.clear())) return this.#openOn(backend, watching);
      return this.#openOn(this.#after((error.backend as Backend) ?? backend, error), watching);
    }
  }

  /** The backend to try next. Throws the error if there is none. */
  #after(from: Backend, error: unknown): Backend {
    const { code, message: reason } = error as TensorlapError;
    if (!from || !FAULTS.includes(code)) throw error;
    const restarts = code === "lost" && this.#restarts++ < MOST_RESTARTS;
    if (!restarts) this.#givenUp.add(from);
    const to = restarts ? from : !this.#options.backend && FALLBACKS.find((each) => !this.#givenUp.has(each));
    if (!to) throw error;
    this.#options.onFallback?.({ from, to, code, reason });
    return to;
  }
}

/** Node's `fetch` does not read files. */
async function fetchFile(url: string, init?: RequestInit): Promise<Response> {
  const fs = url.startsWith("file:") && (globalThis as InNode).process?.getBuiltinModule("fs/promises");
  return fs ? new Response(await fs.readFile(new URL(url))) : fetch(url, init);
}

type InNode = {
  process?: { getBuiltinModule(name: string): { readFile(url: URL): Promise<Uint8Array<ArrayBuffer>> } };
};
