// Chooses a backend, fetches its code and starts it.
import { notFetched } from "./errors.js";
import type { Exchange } from "./exchange.js";
import { isSoftware, requestDevice } from "./gpu.js";
import type { Definition } from "./model/graph.js";
import type { LoadOptions } from "./options.js";
import type { Backend, BackendName } from "./run/backend.js";

/** What is learnt of the model while its backend starts. */
export interface Needs {
  model: Promise<Definition>;
  /** Gives a way to ask whether it has enough work for a GPU. */
  forecast: Promise<() => boolean>;
}

export interface Started {
  backend: Backend;
  /** If the backend is on a GPU. */
  exchange?: Exchange;
  /** If it is not, though the browser has WebGPU and no other backend was asked for. */
  device?: GPUDevice;
}

/** `device` is there if one has been given or found already. */
const BACKENDS: Record<BackendName, (options: LoadOptions, needs: Needs, device?: GPUDevice) => Promise<Started>> = {
  async wasm({ threads }, needs, device) {
    const { startWasm } = await import("./wasm/backend.js").catch(notFetched);
    return { backend: await startWasm(needs.model, threads), device };
  },
  async webgpu({ tiling }, needs, found) {
    const fetching = import("./webgpu/backend.js").then(async ({ WebGpuBackend, fetchKernels }) => {
      await fetchKernels(await needs.model).catch(notFetched);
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
