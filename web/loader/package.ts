// The entry of a shipped package. Its index.js calls this with the model's description and files.
import { TensorlapError } from "../runtime/errors";
import { checkOptions, checkThreads } from "../runtime/options";
import type { Description, Files, Shipment } from "./description";
import { loadShipped, type Model } from "./index";
import type { LoadOptions } from "./types";

const OPTIONS = {
  backend: ["webgpu", "webgl", "wasm"],
  threads: "Number",
  worker: "Boolean",
  baseUrl: "String",
  fetch: "Function",
  cache: "Boolean",
  signal: "AbortSignal",
  onProgress: "Function",
  onFallback: "Function",
  report: "Number",
};

/** Gives the addresses of a shipment's `paths` and then its `worker`, as a bundler has rewritten them. */
type Locate = () => URL[];

export async function loadPackage(
  description: Description,
  shipment: Shipment,
  locate: Locate,
  options: LoadOptions = {},
): Promise<Model> {
  const startedAt = performance.now();
  const { baseUrl, report = 1 } = options;
  const share = typeof report === "boolean" ? Number(report) : report;
  checkOptions({ ...options, baseUrl: baseUrl instanceof URL ? baseUrl.href : baseUrl, report: share }, OPTIONS);
  if (!(share >= 0 && share <= 1)) {
    throw new TensorlapError("input", `The option report is ${share}. Give a share from 0 to 1, or false.`);
  }
  checkThreads(options.threads);
  const { name, paths, bytes, worker, reporting } = shipment;
  const addressOf = addressesIn(shipment, locate);
  const files: Files = {};
  for (const [file, path] of Object.entries(paths)) {
    files[file] = baseUrl && file in bytes ? inFolder(baseUrl, path) : addressOf(path);
  }
  const isPage = typeof document !== "undefined" && typeof Worker !== "undefined";
  const parts = worker.map((path) => [nameOf(path).replace(/-.{8}\.js$/, ""), addressOf(path)]);
  const reporter = reporting && Math.random() < share && (await import("./visit").catch(() => null));
  const extras = {
    workerParts: isPage && options.worker !== false ? Object.fromEntries(parts) : undefined,
    totalBytes: Object.values(bytes).reduce((sum, size) => sum + size),
    visit: reporter ? new reporter.Visit(reporting, startedAt) : undefined,
  };
  const source = { description, files, shipment: options.cache === false ? undefined : shipment };
  return loadShipped(source, options, extras).catch((error) => {
    // A server may answer with its own page where it has no file.
    const isMissing = error?.message?.startsWith?.(files["model.json"]) && /404|not a TF|ENOENT/.test(error.message);
    if (isMissing && !baseUrl) {
      const folders = ["model", "worker"].map((folder) => `node_modules/${name}/${folder}`).join(" ");
      const line = `cp -RL ${folders} dist/`;
      error.message = `${files["model.json"]} is missing. If your bundler does not copy a package's files, copy them to the folder of your bundle, here dist: ${line}`;
    }
    throw error;
  });
}

const nameOf = (path: string): string => path.slice(path.lastIndexOf("/") + 1);

const here = (): string | undefined => globalThis.document?.baseURI ?? globalThis.location?.href;

function inFolder(folder: string | URL, path: string): string {
  const url = new URL(folder, here());
  url.pathname = url.pathname.replace(/\/?$/, `/${nameOf(path)}`);
  return url.href;
}

/** A plain script has no `import.meta`, and knows its own address only while it first runs. */
const SCRIPT = (globalThis.document?.currentScript as HTMLScriptElement | null)?.src;

function addressesIn({ name, paths, worker }: Shipment, locate: Locate): (path: string) => string {
  try {
    const located = locate();
    const all = [...Object.values(paths), ...worker];
    // Before version 8, Vite's dev server moves a package's code to a folder of its own, and leaves its files behind.
    return (path) =>
      String(located[all.indexOf(path)]).replace(/\/node_modules\/\.vite\/deps\//, `/node_modules/${name}/`);
  } catch {
    return (path) => new URL(path, SCRIPT || here()).href;
  }
}
