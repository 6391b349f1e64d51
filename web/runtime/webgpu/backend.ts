import { sizeOf, type Values } from "../arrays.js";
import { disposal, messageOf, notFetched, TensorlapError } from "../errors.js";
import type { Exchange } from "../exchange.js";
import { isSoftware } from "../gpu.js";
import type { Variants } from "../measuring/variants.js";
import type { Definition } from "../model/graph.js";
import type { LoadOptions, Tiling } from "../options.js";
import type { Plan } from "../plan/plan.js";
import { BASELINE, type Target } from "../plan/target.js";
import type { Buffer, Primitive } from "../plan/tensor.js";
import type { Backend, Program, Usage, Value } from "../run/backend.js";
import { fromWords, toWords } from "../run/words.js";
import type { Started } from "../started.js";
import { Buffers } from "./buffers.js";
import { polled } from "./firefox-poll.js";
import { fetchKernels } from "./kernels/index.js";
import type { Part } from "./large-tables.js";
import { splitLongSum } from "./long-sums.js";
import { type Shared, WebGpuProgram } from "./program.js";
import { hasTimer } from "./timing.js";
import { Watch } from "./watch.js";

export async function startWebgpu(
  model: Promise<Definition>,
  options: LoadOptions,
  device: GPUDevice,
): Promise<Started> {
  const { tiling = isSoftware(device) ? "software" : "hardware", half = false } = options;
  const backend = new WebGpuBackend(device, tiling, half);
  // The trials make up their inputs, in float32.
  const fetching = tiling === "hardware" && !half ? import("../measuring/index.js").catch(notFetched) : undefined;
  const [measuring] = await Promise.all([fetching, model.then((each) => fetchKernels(each).catch(notFetched))]);
  backend.variants = await measuring?.Variants.open(backend);
  return { backend, exchange: backend, onCall: measuring?.noteCall };
}

class WebGpuBackend implements Backend, Exchange, Shared {
  readonly name = "webgpu";
  readonly timer: "gpu" | "wait";
  readonly device: GPUDevice;
  readonly tiling: Tiling;
  readonly isHalf: boolean;
  variants?: Variants;
  readonly target: Target;
  readonly buffers: Buffers;
  readonly watch: Watch;
  readonly held = new WeakMap<Buffer, GPUBuffer>();
  /** The weights that are too large for one buffer. */
  readonly #split = new Map<Buffer | undefined, { parts: Part[]; lower(primitive: Primitive): Primitive | null }>();
  readonly #pipelines = new Map<string, Promise<GPUComputePipeline>>();

  constructor(device: GPUDevice, tiling: Tiling, isHalf: boolean) {
    this.device = device;
    this.tiling = tiling;
    this.isHalf = isHalf;
    this.timer = hasTimer(device) ? "gpu" : "wait";
    const { maxStorageBuffersPerShaderStage, minStorageBufferOffsetAlignment } = device.limits;
    this.target = {
      ...BASELINE,
      mostBuffers: maxStorageBuffersPerShaderStage,
      rowAlignment: minStorageBufferOffsetAlignment / 4,
      lower: (primitive) => this.#lower(primitive),
    };
    this.buffers = new Buffers(device);
    this.watch = new Watch(device);
  }

  get usage(): Usage {
    return { bytes: this.buffers.bytes, peakBytes: this.buffers.peakBytes, shaders: this.#pipelines.size, threads: 1 };
  }

  check(): void {
    this.watch.check();
  }

  async allocate(buffers: readonly Buffer[]): Promise<void> {
    const { mostElements } = this.buffers;
    for (const large of buffers.filter(({ name, size }) => name && size > mostElements)) {
      const { gatherFromParts, partsOf } = await import("./large-tables.js").catch(notFetched);
      const parts = partsOf(large, mostElements);
      this.#split.set(large, { parts, lower: (primitive) => gatherFromParts(primitive, parts) });
    }
    return this.watch.during(() => {
      for (const buffer of buffers) {
        if (!buffer.name) this.buffers.requireRoom(buffer.size, "An output");
        for (const each of this.#split.get(buffer)?.parts ?? [buffer])
          this.held.set(each, this.buffers.create(each.size));
      }
    });
  }

  write(buffer: Buffer, source: Value, offset = 0): void {
    this.watch.check();
    if (!source.values) {
      this.#copy(source, this.held.get(buffer) as GPUBuffer);
      return;
    }
    const words = toWords(source.values);
    for (const part of this.#split.get(buffer)?.parts ?? [buffer]) {
      const { start = 0, size } = part as Partial<Part> & Buffer;
      const first = Math.max(start, offset);
      const count = Math.min(start + size, offset + words.length) - first;
      const target = this.held.get(part) as GPUBuffer;
      if (count > 0) this.device.queue.writeBuffer(target, 4 * (first - start), words, first - offset, count);
    }
  }

  read(value: Value): Promise<Values> {
    return this.watch.during(async () => {
      const staging = this.buffers.create(sizeOf(value.shape), GPUBufferUsage.MAP_READ);
      try {
        this.#copy(value, staging);
        await polled(this.device, staging.mapAsync(GPUMapMode.READ));
        return fromWords(value.dtype, staging.getMappedRange(), 0, sizeOf(value.shape));
      } finally {
        this.buffers.release(staging);
      }
    });
  }

  free(buffer: Buffer): void {
    this.buffers.release(this.held.get(buffer) as GPUBuffer);
  }

  compile(plan: Plan, tiling?: Tiling): Program {
    return new WebGpuProgram(this, plan, tiling);
  }

  dispose(): void {
    this.watch.fail(disposal());
    this.buffers.dispose();
  }

  async borrow(given: GPUBuffer, { dtype, shape }: Value): Promise<Value> {
    const buffer = { size: sizeOf(shape) };
    this.held.set(buffer, given);
    return { dtype, shape, buffer };
  }

  async handOver({ buffer }: Value): Promise<GPUBuffer> {
    this.watch.check();
    const given = this.held.get(buffer as Buffer) as GPUBuffer;
    this.buffers.forget(given);
    return given;
  }

  pipeline(code: string, node: string): Promise<GPUComputePipeline> {
    const pipeline = this.#pipelines.get(code) ?? this.#compile(code, node);
    this.#pipelines.set(code, pipeline);
    return pipeline;
  }

  load({ values, buffer, shape }: Value, target: GPUBuffer, encoder: GPUCommandEncoder): void {
    if (values) this.device.queue.writeBuffer(target, 0, toWords(values));
    else encoder.copyBufferToBuffer(this.held.get(buffer as Buffer) as GPUBuffer, 0, target, 0, 4 * sizeOf(shape));
  }

  #copy(source: Value, target: GPUBuffer): void {
    const encoder = this.device.createCommandEncoder();
    this.load(source, target, encoder);
    this.device.queue.submit([encoder.finish()]);
  }

  #lower(primitive: Primitive): Primitive {
    const large = primitive.inputs.find(({ storage }) => this.#split.has(storage.buffer))?.storage;
    if (!large) return this.tiling === "software" ? primitive : splitLongSum(primitive);
    const lowered = this.#split.get(large.buffer)?.lower(primitive);
    if (!lowered) this.buffers.requireRoom(large.size, `The weight ${large.buffer?.name}`);
    return lowered as Primitive;
  }

  async #compile(code: string, node: string): Promise<GPUComputePipeline> {
    // The error is reported below, and not on the console of the caller's device.
    this.device.pushErrorScope("validation");
    const module = this.device.createShaderModule({ code });
    const parsed = this.device.popErrorScope().catch(() => null);
    try {
      return await this.device.createComputePipelineAsync({ layout: "auto", compute: { module, entryPoint: "main" } });
    } catch (error) {
      this.watch.check();
      const cause = ((await parsed)?.message ?? messageOf(error)).split("\n", 1)[0];
      throw new TensorlapError("shader", `The shader for ${node} did not compile: ${cause}. Run the model on WASM.`);
    }
  }
}
