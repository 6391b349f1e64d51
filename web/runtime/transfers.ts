// GPU buffers for a model on WASM, so that a caller who lets `load` choose the backend can use them on either.
import { sizeOf } from "./arrays.js";
import { messageOf, TensorlapError } from "./errors.js";
import type { Value } from "./run/backend.js";
import { fromWords, toWords } from "./run/words.js";

/** With values of its own. */
export async function download(device: GPUDevice, value: Value<GPUBuffer>): Promise<Value<GPUBuffer>> {
  const { dtype, shape, values, buffer } = value;
  if (!buffer) return { dtype, shape, values: values?.slice() };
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
}

export function upload(device: GPUDevice, value: Value<GPUBuffer>): Value<GPUBuffer> {
  const { dtype, shape, values = [] } = value;
  if (dtype === "string") return value;
  const { STORAGE, COPY_SRC, COPY_DST } = GPUBufferUsage;
  const buffer = device.createBuffer({ size: Math.max(4 * values.length, 16), usage: STORAGE | COPY_SRC | COPY_DST });
  device.queue.writeBuffer(buffer, 0, toWords(values));
  return { dtype, shape, buffer };
}
