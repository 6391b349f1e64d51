// A plan on WebGPU. Its buffers and bind groups are made once, and each run is then one submission.
import { at, sizeOf } from "../arrays.js";
import type { TensorlapError } from "../errors.js";
import type { Kernel } from "../plan/fusion.js";
import type { Plan } from "../plan/stage.js";
import type { Storage } from "../plan/tensor.js";
import { type Program, strayIndex, type Value } from "../run/backend.js";
import { fromWords } from "../run/words.js";
import type { Buffers } from "./buffers.js";
import { polled } from "./firefox-poll.js";
import { shaderFor } from "./kernels/index.js";
import { type Source, STRAY_INDEX, type Tiling, WORKGROUP_SIZE } from "./shader.js";
import { timeEach } from "./timing.js";
import type { Watch } from "./watch.js";

/** What the programs of one model share. */
export interface Shared {
  readonly device: GPUDevice;
  readonly tiling: Tiling;
  readonly buffers: Buffers;
  readonly watch: Watch;
  readonly weights: Map<string, GPUBuffer>;
  /** Kernels whose text is the same share one. */
  pipeline(code: string, node: string): Promise<GPUComputePipeline>;
  /** Values from JavaScript are written at once, and the rest once the encoder is submitted. */
  load(value: Value<GPUBuffer>, target: GPUBuffer, encoder: GPUCommandEncoder): void;
}

interface Bound {
  buffers: GPUBuffer[];
  bufferOf(storage: Storage): GPUBuffer;
  dispatches: ((pass: GPUComputePassEncoder) => void)[];
  /** Holds a number above zero if that kernel, counting from 1, met a stray index. */
  stray?: GPUBuffer;
  /** The last readback's buffer, for the next. */
  staging?: GPUBuffer;
}

const firstNode = ({ head, steps }: Kernel): string => (head ?? at(steps, 0)).origin.node;

export class WebGpuProgram implements Program<GPUBuffer> {
  compiling: Promise<void> | null;
  readonly #shared: Shared;
  readonly #plan: Plan;
  readonly #sources: Source[];
  #pipelines: GPUComputePipeline[] = [];
  #bound: Bound | null = null;

  constructor(shared: Shared, plan: Plan) {
    this.#shared = shared;
    this.#plan = plan;
    for (const kernel of plan.kernels) {
      const largest = Math.max(...[...kernel.reads, ...kernel.stores.map((x) => x.storage)].map(({ size }) => size));
      shared.buffers.requireRoom(largest, `A tensor of the node ${firstNode(kernel)}`);
    }
    this.#sources = plan.kernels.map((kernel, index) => shaderFor(kernel, index + 1, shared.tiling));
    const pipelines = this.#sources.map(({ code }, index) => shared.pipeline(code, firstNode(at(plan.kernels, index))));
    this.compiling = Promise.all(pipelines).then((compiled) => {
      this.#pipelines = compiled;
      this.compiling = null;
    });
    this.compiling.catch(() => {}); // whoever runs it hears of that
  }

  run(feeds: Value<GPUBuffer>[], toHost: boolean[]): Promise<Value<GPUBuffer>[]> {
    const { device, buffers } = this.#shared;
    const made: GPUBuffer[] = [];
    const work = async (): Promise<Value<GPUBuffer>[]> => {
      const { bound, encoder } = this.#start(feeds);
      const pass = encoder.beginComputePass();
      for (const dispatch of bound.dispatches) dispatch(pass);
      pass.end();

      const { results } = this.#plan;
      const copies: [source: GPUBuffer, size: number][] = [];
      const values = results.map(({ storage, shape }, index): Value<GPUBuffer> => {
        const source = bound.bufferOf(storage);
        const { dtype, size } = storage;
        if (toHost[index]) {
          copies.push([source, size]);
          return { dtype, shape };
        }
        const buffer = buffers.create(size);
        made.push(buffer);
        encoder.copyBufferToBuffer(source, 0, buffer, 0, 4 * size);
        return { dtype, shape, buffer };
      });
      const { stray } = bound;
      if (stray) copies.push([stray, 1]);
      if (!copies.length) {
        device.queue.submit([encoder.finish()]);
        return values;
      }
      return this.#readBack(bound, encoder, copies, (bytes) => {
        let offset = 0;
        for (const value of values.filter((_, index) => toHost[index])) {
          value.values = fromWords(value.dtype, bytes, offset, sizeOf(value.shape));
          offset += 4 * sizeOf(value.shape);
        }
        const kernelNumber = stray && new Int32Array(bytes, offset, 1)[0];
        if (kernelNumber) throw strayIndex(at(this.#plan.kernels, kernelNumber - 1));
        return values;
      });
    };
    return this.#watched(work).catch((error) => {
      for (const buffer of made) buffers.release(buffer);
      throw error;
    });
  }

  time(feeds: Value<GPUBuffer>[]): Promise<number[]> {
    return this.#watched(() => {
      const { bound, encoder } = this.#start(feeds);
      this.#shared.device.queue.submit([encoder.finish()]);
      return timeEach(this.#shared.device, bound.dispatches);
    });
  }

  release(): void {
    const { buffers = [], staging } = this.#bound ?? {};
    for (const buffer of staging ? [...buffers, staging] : buffers) this.#shared.buffers.release(buffer);
    this.#bound = null;
  }

  /** After a failure its buffers may be invalid, so it starts afresh. */
  #watched<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.#shared.watch.during(work).catch((error: TensorlapError) => {
      if (error.code !== "input") this.release();
      throw error;
    });
  }

  #start(feeds: Value<GPUBuffer>[]): { bound: Bound; encoder: GPUCommandEncoder } {
    this.#bound ??= this.#bind();
    const bound = this.#bound;
    const encoder = this.#shared.device.createCommandEncoder();
    for (const [index, storage] of this.#plan.feeds.entries()) {
      this.#shared.load(at(feeds, index), bound.bufferOf(storage), encoder);
    }
    if (bound.stray) encoder.clearBuffer(bound.stray);
    return { bound, encoder };
  }

  async #readBack<Result>(
    bound: Bound,
    encoder: GPUCommandEncoder,
    copies: [source: GPUBuffer, size: number][],
    read: (bytes: ArrayBuffer) => Result,
  ): Promise<Result> {
    const { device, buffers } = this.#shared;
    const total = copies.reduce((sum, [, size]) => sum + size, 0);
    const spare = bound.staging;
    const staging = spare && spare.size >= 4 * total ? spare : buffers.create(total, GPUBufferUsage.MAP_READ);
    if (staging === spare) bound.staging = undefined;
    let offset = 0;
    for (const [source, size] of copies) {
      encoder.copyBufferToBuffer(source, 0, staging, offset, 4 * size);
      offset += 4 * size;
    }
    device.queue.submit([encoder.finish()]);
    try {
      await polled(device, staging.mapAsync(GPUMapMode.READ));
      return read(staging.getMappedRange());
    } finally {
      staging.unmap();
      if (bound === this.#bound && !bound.staging) bound.staging = staging;
      else buffers.release(staging);
    }
  }

  #bind(): Bound {
    const { device, buffers, weights } = this.#shared;
    const slots = [...new Set(this.#plan.slots.values())].sort((a, b) => b.size - a.size);
    const held = buffers.scratch(slots.map(({ size }) => size));
    const slotBuffers = new Map(slots.map((slot, index) => [slot, at(held, index)]));
    const hold = (buffer: GPUBuffer): GPUBuffer => at(held, held.push(buffer) - 1);
    const checks = this.#sources.some(({ bindings }) => bindings.includes(STRAY_INDEX));
    const stray = checks ? hold(buffers.create(1)) : undefined;
    const bufferOf = (storage: Storage): GPUBuffer => {
      if (storage === STRAY_INDEX) return stray as GPUBuffer;
      if (storage.values) return hold(buffers.constant(storage.values));
      const slot = this.#plan.slots.get(storage);
      return (slot ? slotBuffers.get(slot) : weights.get(storage.weight ?? "")) as GPUBuffer;
    };

    // Each kernel's parameters are a stretch of one buffer.
    const { minUniformBufferOffsetAlignment, maxComputeWorkgroupsPerDimension } = device.limits;
    const alignment = minUniformBufferOffsetAlignment / 4;
    const starts = [0];
    for (const { parameters } of this.#sources) {
      starts.push(at(starts, -1) + Math.ceil(parameters.length / alignment) * alignment);
    }
    const words = new Int32Array(at(starts, -1));
    for (const [index, { parameters }] of this.#sources.entries()) words.set(parameters, starts[index]);
    const uniforms = hold(buffers.filled(words, GPUBufferUsage.UNIFORM));

    const dispatches = this.#sources.map(({ bindings, parameters, threads }, index) => {
      const pipeline = at(this.#pipelines, index);
      const resources = [
        { buffer: uniforms, offset: 4 * at(starts, index), size: 4 * parameters.length },
        ...bindings.map((storage) => ({ buffer: bufferOf(storage) })),
      ];
      const entries = resources.map((resource, binding) => ({ binding, resource }));
      const group = device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });
      const workgroups = Math.ceil(threads / WORKGROUP_SIZE);
      const rows = Math.ceil(workgroups / maxComputeWorkgroupsPerDimension);
      return (pass: GPUComputePassEncoder): void => {
        pass.setPipeline(pipeline);
        pass.setBindGroup(0, group);
        pass.dispatchWorkgroups(Math.ceil(workgroups / rows), rows);
      };
    });
    return { buffers: held, bufferOf, dispatches, stray };
  }
}
