// A shipped model on TF.js, whose published scripts are files of the package. They set the global `tf`.
import { TensorlapError } from "../../runtime/errors";
import { checkGuards } from "../../runtime/guards";
import type { Output } from "../../runtime/index";
import { Downloader } from "../../runtime/model/download";
import { checkHash, checkingAsItFetches } from "../../runtime/model/hashes";
import type { GroupJson } from "../../runtime/model/tfjs-format";
import type { Backend } from "../description";
import { probeWebgl, probeWebgpu } from "../renderers";
import type { RunningModel, Start } from "../running";
import { addChainedOps } from "./chained-ops";
import type { Tf } from "./library";
import { asTensors, type HostTensor, loadModel } from "./models";
import { precompile } from "./precompile";

const SCRIPTS = new Map<string, Promise<unknown>>();

function runScript(url: string): Promise<unknown> {
  const run = async (): Promise<unknown> => {
    if (typeof document === "undefined") return importScripts(url);
    return new Promise((onload, onerror) => {
      document.head.append(Object.assign(document.createElement("script"), { src: url, onload, onerror }));
    });
  };
  const failed = (): never => {
    SCRIPTS.delete(url);
    throw new TensorlapError(
      "download",
      `TF.js could not be fetched from ${url}. It needs a page, or a classic worker.`,
    );
  };
  SCRIPTS.set(url, SCRIPTS.get(url) ?? run().catch(failed));
  return SCRIPTS.get(url) as Promise<unknown>;
}

/** A software renderer is many times slower than WASM. */
async function isWorthTrying(backend: Backend): Promise<boolean> {
  try {
    return !(backend === "webgpu" ? await probeWebgpu() : backend === "webgl" ? probeWebgl() : null)?.software;
  } catch {
    return false;
  }
}

async function startBackend({ description, files, ...options }: Start): Promise<[Tf, Backend]> {
  const { tfjs, recipe } = description;
  await runScript(files["tf-core"] as string);
  const { tf } = globalThis as unknown as { tf: Tf };
  const tuned = recipe?.runtime === "tfjs" ? recipe : null;
  const asked = options.backend ?? tuned?.backend;
  for (const backend of new Set([...(asked ? [asked] : []), ...(options.backend ? [] : tfjs)])) {
    if (backend !== asked && !(await isWorthTrying(backend))) continue;
    await runScript(String(files[`tf-backend-${backend}`]));
    if (backend === "webgl") tf.env().set("SOFTWARE_WEBGL_ENABLED", true);
    if (backend === "wasm" && !tf.engine().registry.wasm) {
      const binaries = Object.entries(files).filter(([name]) => name.endsWith(".wasm"));
      tf.wasm.setWasmPaths(Object.fromEntries(binaries.map(([name, url]) => [name, String(url)])));
      const threads = options.threads ?? tuned?.threads;
      if (threads) tf.wasm.setThreadsCount(threads);
    }
    for (const [name, value] of Object.entries(backend === tuned?.backend ? tuned.flags : {}))
      tf.env().set(name, value);
    if (await tf.setBackend(backend).catch(() => false)) return [tf, backend];
  }
  throw new TensorlapError(
    "unavailable",
    `This browser cannot start ${options.backend ?? tfjs.join(" or ")} for TF.js.`,
  );
}

// biome-ignore lint/suspicious/noExplicitAny: TF.js reads the rest of it.
function parsed(bytes: Uint8Array, base: string): any {
  try {
    return JSON.parse(new TextDecoder().decode(bytes));
  } catch {
    throw new TensorlapError("model", `${base}model.json is not a TF.js model.`);
  }
}

export async function startTfjs(start: Start, base: string): Promise<RunningModel> {
  const { description, files, fetch, signal = new AbortController().signal, onProgress = () => {} } = start;
  const downloader = new Downloader(fetch, signal, onProgress);
  const [[tf, backend], json] = await Promise.all([
    startBackend(start),
    downloader.get(new URL("model.json", base)).then((bytes) => parsed(bytes, base)),
  ]);
  const shard = async (name: string, hash?: string): Promise<ArrayBuffer> => {
    const bytes = await downloader.get(new URL(name, base), checkingAsItFetches(hash));
    await checkHash(base + name, bytes, hash);
    return bytes.slice().buffer;
  };
  const groups: GroupJson[] = json.weightsManifest;
  const metadata = json.userDefinedMetadata ?? {};
  const [shards] = await Promise.all([
    Promise.all(groups.flatMap(({ paths, sha256 }) => paths.map((name, index) => shard(name, sha256?.[index])))),
    runScript(String(files[description.layout === "layers" ? "tf-layers" : "tf-converter"])),
  ]);
  if (description.layout === "layers") addChainedOps(tf);
  const { model, execute } = await loadModel(tf, { description: json, shards }, description);
  const recipe = description.recipe?.backend === backend ? description.recipe : null;
  let mustCompile = recipe?.precompile;

  return {
    runtime: "tfjs",
    backend,
    metadata,
    dispose: () => void model.dispose(),
    async run(given) {
      checkGuards(metadata, (name) => given[name]?.shape ?? []);
      const inputs = description.inputs.map(
        ({ name, dtype }) => ({ name, dtype, shape: given[name]?.shape, values: given[name]?.data }) as HostTensor,
      );
      if (mustCompile) await precompile(tf, backend, execute, inputs);
      mustCompile = false;
      const tensors = asTensors(tf, inputs);
      try {
        const results = await execute(tensors);
        tensors.push(...results);
        const outputs = results.map(async (result, index) => {
          const data = recipe?.readback === "sync" ? result.dataSync() : await result.data();
          return [description.outputs[index]?.name, { data, shape: result.shape, dtype: result.dtype } as Output];
        });
        return Object.fromEntries(await Promise.all(outputs));
      } finally {
        tf.dispose(tensors);
      }
    },
  };
}
