// Times each kernel. tf.profile knows no nodes, and with no GPU timer it reports zeros or downloads every tensor.
//
// Real inferences give each kernel's place, transfers and time in JavaScript. Its time on the GPU comes from running
// it again alone, on the inputs that it had, because an inference cannot wait for the GPU halfway.
import type { NamedAttrMap, NamedTensorMap, Tensor } from "@tensorflow/tfjs-core";
import type { Tf } from "../../../loader/tfjs/library";
import type { Loaded } from "../../../loader/tfjs/models";
import { timeOneRun } from "../../../runtime/run/coarse-timer";
import type { KernelStep, Manifest, Profile, Transfer } from "../../api/types";
import { inRounds, rounded } from "../../times";
import type { Pause } from "../runtime";
import { storableProfile } from "../storable-profile";
import { type GpuAccess, gpuAccess, intercept } from "./gpu-access";
import { followNodes, type Origin, shapesOf } from "./nodes";

const [QUICK_MS, EXTRA_RUNS] = [20, 3];
const OUTSIDE: Origin = { node: "(model)", layer: "(model)", op: "", isDynamic: false };

interface Call {
  inputs: NamedTensorMap;
  attrs: NamedAttrMap;
}

/** One inference's steps, each with its one time. */
interface Pass {
  steps: Map<string, { step: KernelStep; ms: number; call?: Call }>;
  transfers: Map<string, Transfer>;
}

export interface Profiled {
  loaded: Loaded;
  manifest: Manifest;
  isSoftware: boolean;
  /** One inference, which calls back before it reads its outputs. */
  infer(onExecuted: () => void): Promise<unknown>;
}

export async function profile(tf: Tf, subject: Profiled, pause: Pause): Promise<Profile> {
  const gpu = gpuAccess(tf);
  const record = recorder(tf, gpu, subject);
  const timings: Pass[] = [];
  await inRounds(async () => {
    await pause();
    timings.push(await record(false));
  });
  const { steps, transfers } = timings[0] as Pass;
  for (const [key, { step }] of steps) step.cpu_ms = timings.map((pass) => rounded(pass.steps.get(key)?.ms ?? 0));

  // A software renderer's timer can stop before its threads have drawn anything.
  const timer = !gpu ? "cpu" : gpu.hasTimer && !subject.isSoftware ? "gpu" : "wait";
  if (gpu) {
    const calls = [...(await record(true)).steps].flatMap(([key, { call }]) => {
      const step = steps.get(key)?.step;
      return call && step ? { step, call } : [];
    });
    await inRounds(async () => {
      for (const { step, call } of calls) {
        await pause();
        step.gpu_ms.push(rounded(step.calls * (await replay(tf, gpu, timer === "gpu", step.kernel, call))));
      }
    });
  }

  return storableProfile(
    timer,
    [...steps.values()].map(({ step }) => step),
    [...transfers.values()],
  );
}

async function replay(tf: Tf, gpu: GpuAccess, byTimer: boolean, kernel: string, call: Call): Promise<number> {
  const outputs: (Tensor | Tensor[])[] = [];
  const run = (times: number): void => {
    for (let count = 0; count < times; count++) outputs.push(tf.engine().runKernel(kernel, call.inputs, call.attrs));
  };
  const timerAfter = async (runs: number): Promise<number> =>
    Number((await tf.backend().time(() => run(runs))).kernelMs) || 0;
  const waitAfter = async (runs: number): Promise<number> => {
    run(runs);
    const start = performance.now();
    await gpu.idle();
    return performance.now() - start;
  };
  await gpu.idle();
  let ms = byTimer ? await timeOneRun(timerAfter) : await waitAfter(1);
  // Asking the GPU takes longer than a quick kernel does. The difference between two waits is free of that.
  if (!byTimer && ms < QUICK_MS) ms = ((await waitAfter(1 + EXTRA_RUNS)) - ms) / EXTRA_RUNS;
  tf.dispose(outputs);
  return Math.max(ms, 0);
}

/** Returns how to record one inference, and whether to keep each GPU kernel's inputs while doing so. */
function recorder(tf: Tf, gpu: GpuAccess | null, subject: Profiled): (keepsCalls: boolean) => Promise<Pass> {
  let pass: (Pass & { keepsCalls: boolean; idleBytes: number }) | null = null;
  let origin: Origin | null = OUTSIDE;
  let kernel: { shaders: number; stalledMs: number } | null = null;
  let dynamic: { origin: Origin; since: number } | null = null;

  function add(
    from: Origin,
    facts: Omit<KernelStep, "node" | "layer" | "calls" | "live_bytes" | "cpu_ms" | "gpu_ms">,
    ms: number,
  ) {
    if (!pass) return null;
    const key = JSON.stringify([from.node, facts]);
    const { node, layer } = from;
    const entry = pass.steps.get(key) ?? {
      step: { node, layer, ...facts, calls: 0, live_bytes: 0, cpu_ms: [], gpu_ms: [] },
      ms: 0,
    };
    pass.steps.set(key, entry);
    entry.step.calls++;
    entry.step.live_bytes = Math.max(entry.step.live_bytes, tf.engine().state.numBytes - pass.idleBytes);
    entry.ms += Math.max(ms, 0);
    return entry;
  }

  function endDynamic(): void {
    if (!dynamic) return;
    const facts = { kernel: dynamic.origin.op, place: "cpu" as const, inputs: [], outputs: [], output_bytes: 0 };
    add(dynamic.origin, facts, performance.now() - dynamic.since);
    dynamic = null;
  }

  followNodes(subject.loaded, subject.manifest, (next) => {
    endDynamic();
    origin = next;
  });
  gpu?.listen({
    onShader: () => kernel && kernel.shaders++,
    onStall(ms) {
      if (kernel) kernel.stalledMs += ms;
    },
    onTransfer(kind, bytes) {
      const node = origin?.node ?? null;
      const { count = 0, bytes: earlier = 0 } = pass?.transfers.get(`${kind} ${node}`) ?? {};
      pass?.transfers.set(`${kind} ${node}`, { kind, node, count: count + 1, bytes: earlier + bytes });
    },
  });
  intercept(tf.backend(), "read", async (call) => {
    const reader = origin;
    const values = await call();
    if (reader?.isDynamic) dynamic = { origin: reader, since: performance.now() };
    return values;
  });
  intercept(tf.engine(), "runKernel", (call, name, given, attrs) => {
    if (kernel || !pass) return call();
    const inputs = Object.values(given as NamedTensorMap).filter(Boolean);
    kernel = { shaders: 0, stalledMs: 0 };
    try {
      const start = performance.now();
      const result = call();
      const ms = performance.now() - start - kernel.stalledMs;
      const outputs = [result as Tensor | Tensor[]].flat();
      const fresh = outputs.filter((output) => !inputs.some(({ dataId }) => dataId === output.dataId));
      const place = kernel.shaders ? "gpu" : fresh.some((output) => gpu?.isOnCpu(output) ?? true) ? "cpu" : "none";
      const output_bytes = outputs.reduce((sum, { size }) => sum + 4 * size, 0);
      const facts = {
        kernel: String(name),
        place,
        inputs: shapesOf(inputs),
        outputs: shapesOf(outputs),
        output_bytes,
      } as const;
      const entry = add(origin ?? OUTSIDE, facts, ms);
      if (entry && pass.keepsCalls && place === "gpu")
        entry.call ??= { inputs: kept(tf, given), attrs: attrs as NamedAttrMap };
      return result;
    } finally {
      kernel = null;
    }
  });

  return async (keepsCalls) => {
    const recorded = { steps: new Map(), transfers: new Map(), keepsCalls, idleBytes: tf.engine().state.numBytes };
    [pass, origin] = [recorded, OUTSIDE];
    await subject.infer(() => {
      endDynamic();
      origin = null;
    });
    pass = null;
    return recorded;
  };
}

/** Some kernels take their inputs in a list, and the others by name. */
function kept(tf: Tf, inputs: unknown): NamedTensorMap {
  const copies = Object.entries(inputs as NamedTensorMap).map(([name, x]) => [name, x && tf.keep(x.clone())]);
  return Object.assign(Array.isArray(inputs) ? [] : {}, Object.fromEntries(copies));
}
