// Chooses a backend, fetches its code and starts it.
import { messageOf, TensorlapError } from "./errors.js";
import { byCopying, type Exchange } from "./exchange.js";
import { isSoftware, requestDevice } from "./gpu.js";
import type { LoadOptions } from "./options.js";
import type { Backend, BackendName } from "./run/backend.js";

/** Whether the model has enough work for a GPU. */
export type Forecast = () => boolean;

export interface Started {
  backend: Backend;
  /** If the browser has WebGPU, and no other backend was asked for. */
  exchange?: Exchange;
}

/** `device` is there if one has been given or found already. */
const BACKENDS: Record<BackendName, (options: LoadOptions, device?: GPUDevice) => Promise<Started>> = {
  async wasm({ threads }, device) {
    const { WasmBackend } = await import("./wasm/backend.js").catch(notFetched);
    const backend = new WasmBackend(threads);
    return { backend, exchange: device && byCopying(device, backend) };
  },
  async webgpu({ tiling }, found) {
    const fetching = import("./webgpu/backend.js").catch(notFetched);
    const [device, { WebGpuBackend }] = await Promise.all([found ?? requestDevice(), fetching]);
    const backend = new WebGpuBackend(device, tiling);
    return { backend, exchange: backend };
  },
};

export async function start(options: LoadOptions, forecast: Promise<Forecast>): Promise<Started> {
  const asked = options.backend ?? ((options.device || options.tiling) && "webgpu");
  if (asked) return BACKENDS[asked](options, options.device);
  const found = await requestDevice().catch(() => undefined);
  if (found && !isSoftware(found) && (await forecast)()) return BACKENDS.webgpu(options, found);
  return BACKENDS.wasm(options, found).catch((error) =>
    found ? BACKENDS.webgpu(options, found) : Promise.reject(error),
  );
}

function notFetched(error: unknown): never {
  const advice = "Serve all of the runtime's files together";
  throw new TensorlapError("download", `A backend's code could not be fetched: ${messageOf(error)}. ${advice}.`);
}
