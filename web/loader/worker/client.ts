// A model in a worker, as its page sees it.
import { messageOf, TensorlapError } from "../../runtime/errors";
import type { OpeningOptions, Source } from "../opening";
import { unlessAborted } from "../queue";
import type { Service } from "../service";
import { buffersIn } from "../snapshot";
import type { PageMethods, WorkerMethods } from "./index";
import { connect } from "./messages";

/** The worker's own fault, and not the model's. */
export class NoWorker extends Error {}

/** `parts` has the addresses of the worker's files by their names, and its script is the first. */
export async function startInWorker(
  source: Source,
  parts: Record<string, string>,
  { backend, threads, fetch, signal, onProgress, onFallback }: OpeningOptions,
): Promise<Service> {
  const worker = newWorker(Object.values(parts)[0] as string);
  const downloads = new AbortController();
  const own: PageMethods = {
    onProgress: (bytes) => onProgress?.(bytes),
    onFallback: (fallback) => onFallback?.(fallback),
    async fetch({ url, integrity }) {
      const response = (await fetch?.(url, { integrity, signal: downloads.signal })) as Response;
      return { status: response.status, body: await response.blob() };
    },
  };
  const peer = connect<WorkerMethods>(worker, own);
  const dispose = (): void => {
    worker.terminate();
    downloads.abort();
    peer.fail(new TensorlapError("disposed", "The worker has ended."));
  };
  worker.onerror = (event) => {
    event.preventDefault();
    peer.fail(new NoWorker(event.message ?? "Its script could not be fetched, or the page's policy forbids it"));
  };
  try {
    // The worker has no TF.js, so it declines a model that needs that.
    const ours = { ...source, description: { ...source.description, tfjs: [] } };
    const opening = { source: ours, parts, backend, threads, pageFetches: Boolean(fetch) };
    const facts = await unlessAborted(peer.ask("open", opening), signal);
    worker.onerror = null;
    return {
      facts,
      call: (call) =>
        peer.ask("call", call, [...call.pictures, ...buffersIn(call.input)]).catch((error) => {
          if (!(error instanceof DOMException)) throw error;
          const problem = call.pictures.length
            ? "is from another site. Give its element the attribute crossorigin"
            : `is not plain data: ${messageOf(error)}`;
          throw new TensorlapError("input", `The input ${problem}.`);
        }),
      reset: () => void peer.ask("reset", undefined).catch(() => {}),
      dispose,
    };
  } catch (error) {
    dispose();
    throw error;
  }
}

function newWorker(script: string): Worker {
  // A worker's own script must come from the page's origin, but it may import one from anywhere.
  const isForeign = new URL(script).origin !== location.origin;
  const stub = new Blob([`import ${JSON.stringify(script)};`], { type: "text/javascript" });
  try {
    return new Worker(isForeign ? URL.createObjectURL(stub) : script, { type: "module" });
  } catch (error) {
    throw new NoWorker(messageOf(error));
  }
}
