// Getting a GPU, and telling a real one from a software renderer. `load` needs this before it has chosen a backend.
import { messageOf, TensorlapError } from "./errors.js";

export const SOFTWARE = /swiftshader|llvmpipe|lavapipe|softpipe|software|basic render/i;

type Described = { isFallbackAdapter?: boolean } & Partial<GPUAdapterInfo>;

const INFO = new WeakMap<GPUDevice, Described | undefined>();

/** The one that TF.js asks for too. Throws the reason if there is none. */
export async function requestAdapter(): Promise<GPUAdapter> {
  const refuse = (reason: string): never => {
    throw new TensorlapError("unavailable", reason);
  };
  if (!isSecureContext) refuse("WebGPU needs HTTPS or localhost");
  if (!navigator.gpu) refuse("This browser has no WebGPU, or has it turned off");
  const ask = (): Promise<GPUAdapter | null> => navigator.gpu.requestAdapter({ powerPreference: "high-performance" });
  // On a real GPU, a Chromium that has just started answers the first request with null.
  return (await ask()) ?? (await ask()) ?? refuse("This browser has WebGPU, but offers no adapter for this GPU");
}

/** With the largest buffers that the adapter allows. */
export async function requestDevice(): Promise<GPUDevice> {
  const adapter = await requestAdapter();
  const { maxBufferSize, maxStorageBufferBindingSize } = adapter.limits;
  const device = await adapter
    .requestDevice({
      requiredLimits: { maxBufferSize, maxStorageBufferBindingSize },
      requiredFeatures: (["timestamp-query", "subgroups"] as GPUFeatureName[]).filter((name) =>
        adapter.features.has(name),
      ),
    })
    .catch((error) => {
      throw new TensorlapError("unavailable", `The GPU gave no device: ${messageOf(error)}`);
    });
  INFO.set(device, (adapter as { info?: Described }).info);
  return device;
}

export const infoOf = (device: GPUDevice): Described | undefined =>
  INFO.get(device) ?? (device as { adapterInfo?: Described }).adapterInfo;

export function isSoftware(device: GPUDevice): boolean {
  const info = infoOf(device);
  return Boolean(info?.isFallbackAdapter) || SOFTWARE.test(`${info?.architecture} ${info?.description}`);
}
