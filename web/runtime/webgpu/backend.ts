import { sizeOf, type Values } from "../arrays.js";
import { messageOf, TensorlapError } from "../errors.js";
import { isSoftware } from "../gpu.js";
import type { Plan, Target } from "../plan/stage.js";
import { type Backend, disposal, type Program, type Usage, type Value } from "../run/backend.js";
import { fromWords, toWords } from "../run/words.js";
import { Buffers } from "./buffers.js";
import { polled } from "./firefox-poll.js";
import { type Shared, WebGpuProgram } from "./program.js";
import type { Tiling } from "./shader.js";
import { hasTimer } from "./timing.js";
import { Watch } from "./watch.js";

export class WebGpuBackend implements Backend<GPUBuffer>, Shared {
  readonly name = "webgpu";
  readonly timer: "gpu" | "wait";
  readonly device: GPUDevice;
  readonly tiling: Tiling;
  readonly target: Target;
  readonly buffers: Buffers;
  readonly watch: Watch;
  readonly weights = new Map<string, GPUBuffer>();
  readonly #pipelines = new Map<string, Promise<GPUComputePipeline>>();

  constructor(device: GPUDevice, tiling: Tiling = isSoftware(device) ? "software" : "hardware") {
    this.device = device;
    this.tiling = tiling;
    this.timer = hasTimer(device) ? "gpu" : "wait";
    this.target = { mostBuffers: device.limits.maxStorageBuffersPerShaderStage };
    this.buffers = new Buffers(device);
    this.watch = new Watch(device);
  }

  get usage(): Usage {
    return { bytes: this.buffers.bytes, peakBytes: this.buffers.peakBytes, shaders: this.#pipelines.size, threads: 1 };
  }

  check(): void {
    this.watch.check();
  }

  reserveWeights(sizes: Map<string, number>): Promise<void> {
    return this.watch.during(() => {
      for (const [name, size] of sizes) {
        this.buffers.requireRoom(size, `The weight ${name}`);
        this.weights.set(name, this.buffers.create(size));
      }
    });
  }

  writeWeight(name: string, values: Values): void {
    this.watch.check();
    this.device.queue.writeBuffer(this.weights.get(name) as GPUBuffer, 0, toWords(values));
  }

  compile(plan: Plan): Program<GPUBuffer> {
    return new WebGpuProgram(this, plan);
  }

  pipeline(code: string, node: string): Promise<GPUComputePipeline> {
    const pipeline = this.#pipelines.get(code) ?? this.#compile(code, node);
    this.#pipelines.set(code, pipeline);
    return pipeline;
  }

  read(value: Value<GPUBuffer>): Promise<Values> {
    return this.watch.during(async () => {
      const staging = this.#copied(value, GPUBufferUsage.MAP_READ);
      try {
        await polled(this.device, staging.mapAsync(GPUMapMode.READ));
        return fromWords(value.dtype, staging.getMappedRange(), 0, sizeOf(value.shape));
      } finally {
        this.free(staging);
      }
    });
  }

  copy(value: Value<GPUBuffer>): GPUBuffer {
    this.watch.check();
    return this.#copied(value);
  }

  load(value: Value<GPUBuffer>, target: GPUBuffer, encoder: GPUCommandEncoder): void {
    const source = value.buffer ?? this.weights.get(value.weight ?? "");
    if (value.values) this.device.queue.writeBuffer(target, 0, toWords(value.values));
    else encoder.copyBufferToBuffer(source as GPUBuffer, 0, target, 0, 4 * sizeOf(value.shape));
  }

  free(buffer: GPUBuffer): void {
    this.buffers.release(buffer);
  }

  handOver(buffer: GPUBuffer): void {
    this.buffers.forget(buffer);
  }

  dispose(): void {
    this.watch.fail(disposal());
    this.buffers.dispose();
  }

  #copied(value: Value<GPUBuffer>, usage?: number): GPUBuffer {
    const target = this.buffers.create(sizeOf(value.shape), usage);
    const encoder = this.device.createCommandEncoder();
    this.load(value, target, encoder);
    this.device.queue.submit([encoder.finish()]);
    return target;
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
      throw new TensorlapError("shader", `The shader for ${node} did not compile: ${cause}. Run the model on TF.js.`);
    }
  }
}
