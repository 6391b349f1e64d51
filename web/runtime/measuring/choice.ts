// Chooses between WASM and the GPU, by the model's work and the speed that each was measured to have on this device.
//
// Measuring would hold up the first result. So a first visit goes by typical speeds, and measures in a lull.

import { hasRealWebgl } from "../contexts.js";
import type { Definition } from "../model/graph.js";
import type { Backend, BackendName } from "../run/backend.js";
import type { Started } from "../started.js";
import { Lull } from "./lull.js";
import { recall, remember } from "./records.js";
import { type Speed, speedOf, timeFor } from "./speed.js";
import { type Workload, workOf } from "./work.js";

interface Speeds {
  wasm: Speed;
  /** Null if it has none that works. */
  gpu: Speed | null;
}

const TYPICAL: Speeds = {
  wasm: { perRun: 0, perKernel: 0, perMultiplyAdd: 6e-8 },
  gpu: { perRun: 3, perKernel: 0.015, perMultiplyAdd: 0 },
};

interface Starters {
  /** Without one, the GPU is reached through WebGL. */
  device: GPUDevice | undefined;
  /** By default, for the model that is being loaded. */
  on(name: BackendName, model?: Promise<Definition>): Promise<Started>;
  onWasm(): Promise<Started>;
}

export async function startFaster(starters: Starters, workload: Promise<Workload | null>): Promise<Started> {
  const { device, on, onWasm } = starters;
  if (!device && typeof WebGL2RenderingContext === "undefined") return onWasm();
  const [measured, load] = await Promise.all([recall<Speeds>("speeds", device), workload]);
  const { wasm, gpu } = measured ?? TYPICAL;
  const work = load && workOf(load);
  const isGpuFaster = work && gpu && timeFor(work, gpu) < timeFor(work, wasm) && (device || hasRealWebgl());
  const started = await (isGpuFaster ? (device ? on("webgpu") : on("webgl").catch(onWasm)) : onWasm());
  if (measured) return started;
  const lull = new Lull();
  // If the model is disposed of first, or the device fails, the next visit tries again.
  measure(starters, started.backend, lull).catch(() => {});
  return {
    ...started,
    onCall() {
      started.onCall?.();
      lull.interrupt();
    },
  };
}

async function measure({ device, on }: Starters, inUse: Backend, lull: Lull): Promise<void> {
  async function speedOn(name: BackendName): Promise<Speed> {
    await lull.wait();
    inUse.check();
    const { backend } = await on(name, Promise.resolve({ entries: new Map(), constants: new Map() }));
    return speedOf(backend, lull).finally(() => backend.dispose());
  }

  await lull.wait();
  const gpu = device || hasRealWebgl() ? await speedOn(device ? "webgpu" : "webgl") : null;
  await remember("speeds", device, { gpu, wasm: gpu ? await speedOn("wasm") : TYPICAL.wasm } satisfies Speeds);
}
