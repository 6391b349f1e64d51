// Chooses a backend, fetches its code and starts it.
import { at, sizeOf } from "./arrays.js";
import { messageOf, TensorlapError } from "./errors.js";
import { isSoftware, requestDevice } from "./gpu.js";
import type { Graph } from "./model/graph.js";
import type { LoadOptions } from "./options.js";
import type { Kernel } from "./plan/fusion.js";
import { planStage } from "./plan/stage.js";
import type { Scope } from "./plan/trace.js";
import type { Backend, Value } from "./run/backend.js";
import { asTensor } from "./run/stage-cache.js";

/** What a GPU costs before it does anything, as the multiply-adds that one core does meanwhile: 3 ms, and 15 µs. */
const READBACK_WORK = 50e6;
const DISPATCH_WORK = 250e3;
const STEP_WORK = 3;

/** Whether the model has enough work for a GPU. */
export type Forecast = () => boolean;

export interface Started {
  backend: Backend<GPUBuffer>;
  device?: GPUDevice;
}

export async function start(options: LoadOptions, forecast: Promise<Forecast>): Promise<Started> {
  const { backend, device, tiling, threads } = options;
  if (backend === "wasm") return onWasm(threads);
  if (backend || device || tiling) return onWebGpu(device ?? requestDevice(), tiling);
  const found = await requestDevice().catch(() => undefined);
  if (found && !isSoftware(found) && (await forecast)()) return onWebGpu(found);
  return onWasm(threads, found).catch((error) => (found ? onWebGpu(found) : Promise.reject(error)));
}

async function onWasm(threads?: number, device?: GPUDevice): Promise<Started> {
  const { WasmBackend } = await import("./wasm/backend.js").catch(notFetched);
  return { backend: new WasmBackend(threads), device };
}

async function onWebGpu(asked: GPUDevice | Promise<GPUDevice>, tiling?: LoadOptions["tiling"]): Promise<Started> {
  const [device, { WebGpuBackend }] = await Promise.all([asked, import("./webgpu/backend.js").catch(notFetched)]);
  return { backend: new WebGpuBackend(device, tiling), device };
}

function notFetched(error: unknown): never {
  const advice = "Serve all of the runtime's files together";
  throw new TensorlapError("download", `A backend's code could not be fetched: ${messageOf(error)}. ${advice}.`);
}

/** By the model's first stage. One that cannot be planned for these shapes is given the GPU. */
export function suitsGpu(graph: Graph, weights: Scope, inputs: readonly Value<never>[]): boolean {
  const given = new Map(graph.parameters.map((name, index) => [name, asTensor(at(inputs, index))]));
  try {
    const { plan, pending } = planStage(graph, graph.nodes, given, { weights, mostBuffers: 8 });
    const gain = plan.kernels.reduce((sum, kernel) => sum + workOf(kernel) - DISPATCH_WORK, 0);
    // Later stages are unknown, but take a multiply-add or more for each weight.
    const later = pending.length ? [...weights.values()].reduce((sum, x) => sum + x.storage.size, 0) : 0;
    return gain + later > READBACK_WORK;
  } catch {
    return true;
  }
}

function workOf({ head, steps, size }: Kernel): number {
  const summed = { matmul: -2, convolve: 0, depthwise: 0 }[head?.kind as string];
  const depth = head && summed !== undefined ? sizeOf(at(head.inputs, 1).shape.slice(summed, -1)) : 0;
  return size * (depth + STEP_WORK * (1 + steps.length));
}
