// A model's GPU buffers.
import type { Values } from "../arrays.js";
import { TensorlapError } from "../errors.js";
import { toWords } from "../run/words.js";
import { Pool } from "../shaders/pool.js";

/** Kernels read whole vectors of four. */
export const bytesFor = (size: number): number => 16 * Math.max(Math.ceil(size / 4), 1);

export class Buffers extends Pool<GPUBuffer> {
  readonly #device: GPUDevice;

  constructor(device: GPUDevice) {
    super(bytesFor);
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
    return this.hold(this.#device.createBuffer({ size: bytesFor(size), usage: usage | GPUBufferUsage.COPY_DST }));
  }

  filled(values: Values, usage?: number): GPUBuffer {
    const buffer = this.create(values.length, usage);
    this.#device.queue.writeBuffer(buffer, 0, toWords(values));
    return buffer;
  }
}
