// Chooses a backend, fetches its code and starts it.
import { notFetched } from "./errors.js";
import { byCopying, type Exchange } from "./exchange.js";
import { isSoftware, requestDevice } from "./gpu.js";
import type { LoadOptions } from "./options.js";
import type { Backend, BackendName } from "./run/backend.js";

/** What is learnt of the model while its backend starts. */
export interface Needs {
  ops: Promise<ReadonlySet<string>>;
  /** Gives a way to ask whether it has enough work for a GPU. */
  forecast: Promise<() => boolean>;
}

export interface Started {
  backend: Backend;
  /** If the browser has WebGPU, and no other backend was asked for. */
  exchange?: Exchange;
}

/** `device` is there if one has been given or found already. */
const BACKENDS: Record<BackendName, (options: LoadOptions, needs: Needs, device?: GPUDevice) => Promise<Started>> = {
  async wasm({ threads }, needs, device) {
    const { WasmBackend, fetchKernels } = await import("./wasm/backend.js").catch(notFetched);
    await fetchKernels(await needs.ops).catch(notFetched);
    const backend = new WasmBackend(threads);
    return { backend, exchange: device && byCopying(device, backend) };
  },
  async webgpu({ tiling }, needs, found) {
    const fetching = import("./webgpu/backend.js").then(async ({ WebGpuBackend, fetchKernels }) => {
      await fetchKernels(await needs.ops).catch(notFetched);
      return WebGpuBackend;
    }, notFetched);
    const [device, WebGpuBackend] = await Promise.all([found ?? requestDevice(), fetching]);
    const backend = new WebGpuBackend(device, tiling);
    return { backend, exchange: backend };
  },
};

export async function start(options: LoadOptions, needs: Needs): Promise<Started> {
  const on = (name: BackendName, device?: GPUDevice): Promise<Started> => BACKENDS[name](options, needs, device);
  const asked = options.backend ?? ((options.device || options.tiling) && "webgpu");
  if (asked) return on(asked, options.device);
  const found = await requestDevice().catch(() => undefined);
  if (found && !isSoftware(found) && (await needs.forecast)()) return on("webgpu", found);
  return on("wasm", found).catch((error) => (found ? on("webgpu", found) : Promise.reject(error)));
}
