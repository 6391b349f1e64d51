// Getting a device, and hearing of its failures.
import { messageOf, TensorlapError } from "../errors.js";

const SOFTWARE = /swiftshader|llvmpipe|lavapipe|software|basic render/i;
const SCOPES: GPUErrorFilter[] = ["validation", "internal", "out-of-memory"];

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
      requiredFeatures: adapter.features.has("timestamp-query") ? ["timestamp-query"] : [],
    })
    .catch((error) => {
      throw new TensorlapError("unavailable", `The GPU gave no device: ${messageOf(error)}`);
    });
  INFO.set(device, (adapter as { info?: Described }).info);
  return device;
}

export function isSoftware(device: GPUDevice): boolean {
  const info = INFO.get(device) ?? (device as { adapterInfo?: Described }).adapterInfo;
  return Boolean(info?.isFallbackAdapter) || SOFTWARE.test(`${info?.architecture} ${info?.description}`);
}

/** WebGPU reports its errors late and quietly, and goes on to give zeros. This turns them into rejections. */
export class Watch {
  readonly #device: GPUDevice;
  #failure: TensorlapError | undefined;

  constructor(device: GPUDevice) {
    this.#device = device;
    device.lost.then(({ message }) => {
      const cause = message ? `: ${message.replace(/\.$/, "")}` : "";
      this.fail(new TensorlapError("lost", `The WebGPU device was lost${cause}. Load the model again.`));
    });
  }

  /** From now on, all work rejects with this. */
  fail(failure: TensorlapError): void {
    this.#failure ??= failure;
  }

  check(): void {
    if (this.#failure) throw this.#failure;
  }

  /** Only the calls that `work` makes before it first waits are watched, so that other users of the device are not. */
  async during<Result>(work: () => Result | Promise<Result>): Promise<Result> {
    this.check();
    for (const scope of SCOPES) this.#device.pushErrorScope(scope);
    const done = (async () => work())();
    const reported = Promise.all(SCOPES.map(() => this.#device.popErrorScope().catch(() => null)));
    const [outcome] = await Promise.allSettled([done]);
    const error = (await reported).find(Boolean);
    // A readback can fail a moment before the loss is announced.
    if (outcome.status === "rejected" && outcome.reason instanceof DOMException) {
      await Promise.race([this.#device.lost, new Promise((resolve) => setTimeout(resolve, 100))]);
    }
    this.check();
    if (error) throw refusal(error);
    if (outcome.status === "fulfilled") return outcome.value;
    throw outcome.reason instanceof TensorlapError ? outcome.reason : refusal(outcome.reason);
  }
}

function refusal(error: { message: string }): TensorlapError {
  const [firstLine] = error.message.split("\n");
  return error instanceof GPUOutOfMemoryError || error instanceof RangeError
    ? new TensorlapError("memory", `Memory ran out: ${firstLine} Try a smaller input.`)
    : new TensorlapError("device", `WebGPU refused the work: ${firstLine}`);
}
