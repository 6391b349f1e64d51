// Gives a plan its buffers and bind groups. Those are made once, and serve every run.
//
// A loop's kernels get a bind group for each step, in which each window is a stretch of an outer buffer.
import { at, times } from "../arrays.js";
import type { Kernel } from "../plan/fusion.js";
import { allSlots, courseOf, placeAt, type Window } from "../plan/loops.js";
import type { Plan } from "../plan/plan.js";
import type { Buffer, Storage } from "../plan/tensor.js";
import { type Buffers, bytesFor } from "./buffers.js";
import type { Halves } from "./halves.js";
import { type Source, STRAY_INDEX, WORKGROUP_SIZE } from "./shader.js";

export interface Holdings {
  readonly device: GPUDevice;
  readonly buffers: Buffers;
  readonly held: WeakMap<Buffer, GPUBuffer>;
}

export interface Compiled extends Source {
  pipeline: GPUComputePipeline;
}

export type Dispatch = (pass: GPUComputePassEncoder) => void;

export interface Bound {
  /** Those that it must release. */
  buffers: GPUBuffer[];
  bufferOf(storage: Storage): GPUBuffer;
  /** One for each of the plan's kernels. */
  dispatches: Dispatch[];
  /** Holds a number above zero if a kernel met a stray index. */
  stray?: GPUBuffer;
  /** The last readback's buffer, for the next. */
  staging?: GPUBuffer;
}

export function bind(
  plan: Plan,
  compiled: Map<Kernel, Compiled>,
  { device, buffers, held }: Holdings,
  halves: Halves,
): Bound {
  const slotOf = allSlots(plan);
  const bySlot = buffers.scratch(slotOf, (storage) => halves.wordsOf(storage));
  const owned = [...bySlot.values()];
  const own = (buffer: GPUBuffer): GPUBuffer => at(owned, owned.push(buffer) - 1);
  const checks = [...compiled.values()].some(({ bindings }) => bindings.includes(STRAY_INDEX));
  const stray = checks ? own(buffers.create(1)) : undefined;
  const constants = new Map<Storage, GPUBuffer>();

  function bufferOf(storage: Storage): GPUBuffer {
    const { values, buffer } = storage;
    if (storage === STRAY_INDEX) return stray as GPUBuffer;
    if (values && !constants.has(storage)) constants.set(storage, own(buffers.constant(values)));
    const slot = slotOf.get(storage);
    return (slot ? bySlot.get(slot) : (constants.get(storage) ?? held.get(buffer as Buffer))) as GPUBuffer;
  }

  const { words, starts } = packParameters(compiled, device.limits.minUniformBufferOffsetAlignment / 4);
  const uniforms = own(buffers.filled(words, GPUBufferUsage.UNIFORM));

  /** Gives a function of the step, for the windows that the kernel has. */
  function binder(kernel: Kernel, windows: readonly Window[] = []): (step: number) => Dispatch {
    const { pipeline, bindings, parameters, threads } = compiled.get(kernel) as Compiled;
    const layout = pipeline.getBindGroupLayout(0);
    const uniform = { buffer: uniforms, offset: 4 * (starts.get(kernel) as number), size: 4 * parameters.length };
    const workgroups = Math.ceil(threads / WORKGROUP_SIZE);
    const rows = Math.ceil(workgroups / device.limits.maxComputeWorkgroupsPerDimension);
    return (step) => {
      const resources = bindings.map((storage) => {
        const window = windows.find(({ inner }) => inner === storage);
        if (!window) return { buffer: bufferOf(storage) };
        return {
          buffer: bufferOf(placeAt(window, step)),
          offset: 4 * step * window.advance,
          size: bytesFor(storage.size),
        };
      });
      const entries = [uniform, ...resources].map((resource, binding) => ({ binding, resource }));
      const group = device.createBindGroup({ layout, entries });
      return (pass) => {
        pass.setPipeline(pipeline);
        pass.setBindGroup(0, group);
        pass.dispatchWorkgroups(Math.ceil(workgroups / rows), rows);
      };
    };
  }

  const dispatches = plan.kernels.map((kernel): Dispatch => {
    if (kernel.head?.kind !== "loop") return binder(kernel)(0);
    const { count, body, windows } = courseOf(kernel.head);
    const binders = body.kernels.map((inner) => binder(inner, windows));
    const all = times(count, (step) => binders.map((forStep) => forStep(step))).flat();
    return (pass) => {
      for (const dispatch of all) dispatch(pass);
    };
  });
  return { buffers: owned, bufferOf, dispatches, stray };
}

/** Each kernel's parameters are a stretch of one buffer. */
function packParameters(compiled: Map<Kernel, Compiled>, alignment: number) {
  const starts = new Map<Kernel, number>();
  let end = 0;
  for (const [kernel, { parameters }] of compiled) {
    starts.set(kernel, end);
    end += Math.ceil(parameters.length / alignment) * alignment;
  }
  const words = new Int32Array(end);
  for (const [kernel, { parameters }] of compiled) words.set(parameters, starts.get(kernel));
  return { words, starts };
}
