// A model's GPU buffers.
import type { Values } from "../arrays.js";
import { TensorlapError } from "../errors.js";
import { toWords } from "../run/words.js";

/** Kernels read whole vectors of four. */
export const bytesFor = (size: number): number => 16 * Math.max(Math.ceil(size / 4), 1);

export class Buffers {
  bytes = 0;
  peakBytes = 0;
  readonly #device: GPUDevice;
  /** With how many users each has. */
  readonly #held = new Map<GPUBuffer, number>();
  readonly #scratch = new Set<GPUBuffer>();
  readonly #constants = new WeakMap<Values, GPUBuffer>();

  constructor(device: GPUDevice) {
    this.#device = device;
  }

  /** Of one buffer that the device can bind. */
  get mostElements(): number {
    const { maxBufferSize, maxStorageBufferBindingSize } = this.#device.limits;
    return 4 * Math.floor(Math.min(maxBufferSize, maxStorageBufferBindingSize) / 16);
  }

  requireRoom(size: number, what: string): void {
    if (size <= this.mostElements) return;
    const limit = `this device allows ${4 * this.mostElements} in one buffer`;
    throw new TensorlapError("memory", `${what} takes ${bytesFor(size)} bytes, and ${limit}. Run the model on WASM.`);
  }

  create(size: number, usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC): GPUBuffer {
    const buffer = this.#device.createBuffer({ size: bytesFor(size), usage: usage | GPUBufferUsage.COPY_DST });
    this.#held.set(buffer, 1);
    this.bytes += buffer.size;
    this.peakBytes = Math.max(this.peakBytes, this.bytes);
    return buffer;
  }

  filled(values: Values, usage?: number): GPUBuffer {
    const buffer = this.create(values.length, usage);
    this.#device.queue.writeBuffer(buffer, 0, toWords(values));
    return buffer;
  }

  /** Shared by all plans that read these values. */
  constant(values: Values): GPUBuffer {
    const buffer = this.#share(this.#constants.get(values)) ?? this.filled(values);
    this.#constants.set(values, buffer);
    return buffer;
  }

  /** One for each size. Plans run one after another and keep nothing between runs, so they share these too. */
  scratch(sizes: readonly number[]): GPUBuffer[] {
    const spare = [...this.#scratch].sort((a, b) => a.size - b.size);
    return sizes.map((size) => {
      // One that is far too large would outlive the plan that needed it.
      const index = spare.findIndex((buffer) => buffer.size >= bytesFor(size) && buffer.size <= 2 * bytesFor(size));
      const buffer = this.#share(index < 0 ? undefined : spare.splice(index, 1)[0]) ?? this.create(size);
      this.#scratch.add(buffer);
      return buffer;
    });
  }

  /** Work that has been submitted still finishes. */
  release(buffer: GPUBuffer): void {
    const users = this.#held.get(buffer) ?? 0;
    if (users > 1) this.#held.set(buffer, users - 1);
    else if (users) {
      this.forget(buffer);
      buffer.destroy();
    }
  }

  forget(buffer: GPUBuffer): void {
    this.#scratch.delete(buffer);
    if (this.#held.delete(buffer)) this.bytes -= buffer.size;
  }

  dispose(): void {
    for (const buffer of this.#held.keys()) {
      this.forget(buffer);
      buffer.destroy();
    }
  }

  #share(buffer: GPUBuffer | undefined): GPUBuffer | undefined {
    const users = buffer && this.#held.get(buffer);
    if (!users) return undefined;
    this.#held.set(buffer, users + 1);
    return buffer;
  }
}
