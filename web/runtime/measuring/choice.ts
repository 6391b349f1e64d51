// Chooses between WASM and the GPU, by the model's work and the speed that each was measured to have on this device.
//
// Measuring would hold up the first result. So a first visit goes by typical speeds, and measures in a lull.

import { hasRealWebgl } from "../contexts.js";
import type { Definition } from "../model/graph.js";
import type { Backend, BackendName } from "../run/backend.js";
import type { Started } from "../started.js";
import { lull, noteCall, timeInTurn } from "./lull.js";
import { recall, remember } from "./records.js";
import { type Speed, speedOf, timeFor } from "./speed.js";
import { type Workload, workOf } from "./work.js";

interface Speeds {
  wasm: Speed;
  gpu: Speed;
}

const TYPICAL: Speeds = {
  wasm: { perRun: 0, perKernel: 0, perMultiplyAdd: 6e-8 },
  gpu: { perRun: 3, perKernel: 0.015, perMultiplyAdd: 0 },
};

interface Starters {
  /** Without one, the GPU is reached through WebGL. */
  device: GPUDevice | undefined;
  threads: number | undefined;
  /** By default, for the model that is being loaded. */
  on(name: BackendName, model?: Promise<Definition>): Promise<Started>;
  onWasm(): Promise<Started>;
}

export async function startFaster(starters: Starters, workload: Promise<Workload | null>): Promise<Started> {
  const { device, on, onWasm } = starters;
  if (!device && typeof WebGL2RenderingContext === "undefined") return onWasm();
  const [measured, load] = await Promise.all([recall<Speeds>(topicOf(starters), device), workload]);
  const { wasm, gpu } = measured ?? TYPICAL;
  const work = load && workOf(load);
  const isGpuFaster = work && timeFor(work, gpu) < timeFor(work, wasm) && (device || hasRealWebgl());
  const started = await (isGpuFaster ? (device ? on("webgpu") : on("webgl").catch(onWasm)) : onWasm());
  let isDue = !measured;
  return {
    ...started,
    onCall(call) {
      noteCall(call);
      if (isDue) timeInTurn(() => measure(starters, started.backend));
      isDue = false;
    },
  };
}

/** WASM's speed depends on its threads, which only an isolated page has. */
const topicOf = ({ threads }: Starters): string => `speeds/${globalThis.crossOriginIsolated ? (threads ?? "all") : 1}`;

async function measure(starters: Starters, inUse: Backend): Promise<void> {
  const { device, on } = starters;
  async function speedOn(name: BackendName): Promise<Speed> {
    await lull();
    inUse.check();
    const { backend } = await on(name, Promise.resolve({ entries: new Map(), constants: new Map() }));
    return speedOf(backend).finally(() => backend.dispose());
  }

  const isKnown = await recall(topicOf(starters), device); // another model's turn may have come first
  if (isKnown || !(device || hasRealWebgl())) return;
  const speeds: Speeds = { gpu: await speedOn(device ? "webgpu" : "webgl"), wasm: await speedOn("wasm") };
  await remember(topicOf(starters), device, speeds);
}
