// A plan on WebGPU. Its buffers and bind groups are made once, and each run is then one submission.
import { at, sizeOf } from "../arrays.js";
import type { TensorlapError } from "../errors.js";
import type { Variants } from "../measuring/variants.js";
import type { Tiling } from "../options.js";
import type { Kernel } from "../plan/fusion.js";
import { innermost } from "../plan/loops.js";
import type { Plan } from "../plan/plan.js";
import type { Buffer } from "../plan/tensor.js";
import { IndexChecks, type Program, type Value } from "../run/backend.js";
import { fromWords } from "../run/words.js";
import { firstNode, largestOf } from "../shaders/kernels.js";
import { indented } from "../shaders/writer.js";
import { type Bound, bind, type Compiled, type Holdings } from "./binding.js";
import { polled } from "./firefox-poll.js";
import { Halves } from "./halves.js";
import { shaderFor } from "./kernels/index.js";
import type { Context, Source } from "./shader.js";
import { timeEach } from "./timing.js";
import type { Watch } from "./watch.js";

/** What the programs of one model share. */
export interface Shared extends Holdings {
  readonly tiling: Tiling;
  readonly isHalf: boolean;
  readonly watch: Watch;
  /** Set if variants of the heavy kernels are timed on this device. */
  readonly variants?: Variants;
  /** Kernels whose text is the same share one. */
  pipeline(code: string, node: string): Promise<GPUComputePipeline>;
  /** Values from JavaScript are written at once, and the rest once the encoder is submitted. */
  load(value: Value, target: GPUBuffer, encoder: GPUCommandEncoder): void;
}

export class WebGpuProgram implements Program {
  compiling: Promise<void> | null;
  readonly #shared: Shared;
  readonly #plan: Plan;
  readonly #context: Context;
  /** With a loop's kernels in place of the loop. */
  readonly #sources = new Map<Kernel, Source>();
  /** Those whose variants are yet to be timed, each with its key. */
  readonly #untimed = new Map<Kernel, string>();
  #compiled = new Map<Kernel, Compiled>();
  #bound: Bound | null = null;

  /** With a `tiling`, it is a trial of that one. */
  constructor(shared: Shared, plan: Plan, tiling?: Tiling) {
    this.#shared = shared;
    this.#plan = plan;
    for (const kernel of new Set([...plan.kernels, ...plan.kernels.flatMap(innermost)])) {
      shared.buffers.requireRoom(largestOf(kernel), `A tensor of the node ${firstNode(kernel)}`);
    }
    this.#context = {
      tiling: tiling ?? shared.tiling,
      hasSubgroups: shared.device.features.has("subgroups"),
      checks: new IndexChecks(),
      halves: new Halves(shared.isHalf ? plan : undefined),
    };
    for (const kernel of plan.kernels.flatMap(innermost)) {
      const source = shaderFor(kernel, this.#context);
      const key = tiling ? undefined : shared.variants?.keyOf(kernel, source);
      const winner = key && shared.variants?.winnerFor(key);
      if (key && !winner) this.#untimed.set(kernel, key);
      this.#sources.set(kernel, winner ? shaderFor(kernel, { ...this.#context, tiling: winner }) : source);
    }
    this.compiling = this.#compile().then(() => {
      this.compiling = null;
    });
    this.compiling.catch(() => {}); // whoever runs it hears of that
  }

  run(feeds: Value[], toHost: boolean[]): Promise<Value[]> {
    const { device, buffers, held } = this.#shared;
    const made: GPUBuffer[] = [];
    this.#askForTimings();
    const work = async (): Promise<Value[]> => {
      const { bound, encoder } = this.#start(feeds);
      const pass = encoder.beginComputePass();
      for (const dispatch of bound.dispatches) dispatch(pass);
      pass.end();

      const { results } = this.#plan;
      const copies: [source: GPUBuffer, size: number][] = [];
      const values = results.map(({ storage, shape }, index): Value => {
        const source = bound.bufferOf(storage);
        const { dtype, size } = storage;
        if (toHost[index]) {
          copies.push([source, size]);
          return { dtype, shape };
        }
        const buffer: Buffer = { size };
        const target = buffers.create(size);
        held.set(buffer, target);
        made.push(target);
        encoder.copyBufferToBuffer(source, 0, target, 0, 4 * size);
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
        if (kernelNumber) throw this.#context.checks.failureOf(kernelNumber);
        return values;
      });
    };
    return this.#watched(work).catch((error) => {
      for (const buffer of made) buffers.release(buffer);
      throw error;
    });
  }

  time(feeds: Value[]): Promise<number[]> {
    return this.#watched(() => {
      const { bound, encoder } = this.#start(feeds);
      this.#shared.device.queue.submit([encoder.finish()]);
      return timeEach(this.#shared.device, bound.dispatches);
    });
  }

  async sourceOf(kernel: Kernel): Promise<string> {
    return indented(this.#sources.get(kernel)?.code ?? "");
  }

  release(): void {
    const { buffers = [], staging } = this.#bound ?? {};
    for (const buffer of staging ? [...buffers, staging] : buffers) this.#shared.buffers.release(buffer);
    this.#bound = null;
  }

  async #compile(): Promise<void> {
    const compiling = [...this.#sources].map(async ([kernel, source]): Promise<[Kernel, Compiled]> => {
      const pipeline = await this.#shared.pipeline(source.code, firstNode(kernel));
      return [kernel, { ...source, pipeline }];
    });
    this.#compiled = new Map(await Promise.all(compiling));
  }

  /** Each winner takes its kernel's place between two runs. */
  #askForTimings(): void {
    for (const [kernel, key] of this.#untimed) {
      this.#shared.variants?.time(kernel, key, async (tiling) => {
        this.#sources.set(kernel, shaderFor(kernel, { ...this.#context, tiling }));
        await this.#compile();
        this.release();
      });
    }
    this.#untimed.clear();
  }

  /** After a failure its buffers may be invalid, so it starts afresh. */
  #watched<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.#shared.watch.during(work).catch((error: TensorlapError) => {
      if (error.code !== "input") this.release();
      throw error;
    });
  }

  #start(feeds: Value[]): { bound: Bound; encoder: GPUCommandEncoder } {
    this.#bound ??= bind(this.#plan, this.#compiled, this.#shared, this.#context.halves);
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
}
