// The caller's own GPU buffers, as a model's inputs and outputs.
import { sizeOf } from "./arrays.js";
import { messageOf, TensorlapError } from "./errors.js";
import type { Buffer } from "./plan/tensor.js";
import type { Backend, Value } from "./run/backend.js";
import { fromWords, toWords } from "./run/words.js";

export interface Exchange {
  readonly device: GPUDevice;
  /** What the buffer holds, for the backend to read. The buffer stays the caller's. */
  borrow(buffer: GPUBuffer, like: Value): Promise<Value>;
  /** The value's buffer becomes the caller's. */
  handOver(value: Value): Promise<GPUBuffer>;
}

/** For a backend that is not on that device, so that a caller who lets `load` choose can use buffers on any. */
export const byCopying = (device: GPUDevice, backend: Backend): Exchange => ({
  device,

  async borrow(buffer, { dtype, shape }) {
    const size = 4 * sizeOf(shape);
    const encoder = device.createCommandEncoder();
    const staging = device.createBuffer({ size, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST });
    device.pushErrorScope("validation");
    encoder.copyBufferToBuffer(buffer, 0, staging, 0, size);
    device.queue.submit([encoder.finish()]);
    try {
      const [refusal] = await Promise.all([device.popErrorScope(), staging.mapAsync(GPUMapMode.READ)]);
      if (refusal) throw Error(refusal.message);
      return { dtype, shape, values: fromWords(dtype, staging.getMappedRange(), 0, size / 4) };
    } catch (error) {
      throw new TensorlapError("device", `An input's buffer could not be read: ${messageOf(error).split("\n", 1)[0]}`);
    } finally {
      staging.destroy();
    }
  },

  async handOver(value) {
    const values = await backend.read(value);
    backend.free(value.buffer as Buffer);
    const { STORAGE, COPY_SRC, COPY_DST } = GPUBufferUsage;
    const buffer = device.createBuffer({ size: Math.max(4 * values.length, 16), usage: STORAGE | COPY_SRC | COPY_DST });
    device.queue.writeBuffer(buffer, 0, toWords(values));
    return buffer;
  },
});
