// The script of a model's worker. It serves the page that started it; client.ts is the other end.
import type { OpeningOptions, Source } from "../opening";
import { type Call, type Facts, type Service, startService } from "../service";
import { buffersIn } from "../snapshot";
import type { Fallback } from "../types";
import { connect } from "./messages";

export interface Opening extends Pick<OpeningOptions, "backend" | "threads"> {
  source: Source;
  /** Whether the app has a `fetch` of its own, which only the page can call. */
  pageFetches: boolean;
  /** The addresses of the worker's parts, by their names. linking.mjs reads them. */
  parts: Record<string, string>;
}

export type PageMethods = {
  onProgress(bytes: number): void;
  onFallback(fallback: Fallback): void;
  fetch(request: { url: string; integrity?: string }): Promise<{ status: number; body: Blob }>;
};

let service: Service;

const methods = {
  async open({ source, backend, threads, pageFetches }: Opening): Promise<Facts> {
    service = await startService(source, {
      backend,
      threads,
      fetch: pageFetches ? fetchInPage : undefined,
      onProgress: (bytes) => void page.ask("onProgress", bytes),
      onFallback: (fallback) => void page.ask("onFallback", fallback),
    });
    return service.facts;
  },
  call: (call: Call) => service.call(call),
  reset: () => service.reset(),
};

export type WorkerMethods = typeof methods;

const page = connect<PageMethods>(globalThis as never, methods, (reply) => [...buffersIn(reply)]);

async function fetchInPage(url: string, init?: RequestInit): Promise<Response> {
  const { status, body } = await page.ask("fetch", { url, integrity: init?.integrity });
  return new Response(body, { status });
}
