// Chooses a backend, fetches its code and starts it.
import { notFetched } from "./errors.js";
import { isSoftware, requestDevice } from "./gpu.js";
import type { Workload } from "./measuring/work.js";
import type { Definition } from "./model/graph.js";
import type { LoadOptions } from "./options.js";
import type { BackendName } from "./run/backend.js";
import type { Started } from "./started.js";

type Starter = (model: Promise<Definition>, options: LoadOptions, device?: GPUDevice) => Promise<Started>;

/** `device` is there if one has been given or found already. */
const BACKENDS: Record<BackendName, Starter> = {
  async wasm(model, { threads }, device) {
    const { startWasm } = await import("./wasm/backend.js").catch(notFetched);
    return { backend: await startWasm(model, threads), device };
  },
  async webgl(model, options) {
    const { startWebgl } = await import("./webgl/backend.js").catch(notFetched);
    return { backend: await startWebgl(model, options) };
  },
  async webgpu(model, options, found) {
    const fetching = import("./webgpu/backend.js").catch(notFetched);
    const [device, { startWebgpu }] = await Promise.all([found ?? requestDevice(), fetching]);
    return startWebgpu(model, options, device);
  },
};

/** The `model` and its `workload` are learnt while the backend starts. The second is null if the load has failed. */
export async function start(
  options: LoadOptions,
  model: Promise<Definition>,
  workload: Promise<Workload | null>,
): Promise<Started> {
  const asked = options.backend ?? ((options.device || options.tiling || options.half) && "webgpu");
  if (asked) return BACKENDS[asked](model, options, options.device);
  const device = await requestDevice().catch(() => undefined);
  const on = (name: BackendName, needs = model): Promise<Started> => BACKENDS[name](needs, options, device);
  const onWasm = (): Promise<Started> =>
    on("wasm").catch((error) => on(device ? "webgpu" : "webgl").catch(() => Promise.reject(error)));
  if (device && isSoftware(device)) return onWasm();
  const { startFaster } = await import("./measuring/index.js").catch(notFetched);
  return startFaster({ device, threads: options.threads, on, onWasm }, workload);
}
