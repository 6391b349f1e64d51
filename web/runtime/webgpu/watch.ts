// Hearing of a device's failures.
import { TensorlapError } from "../errors.js";

const SCOPES: GPUErrorFilter[] = ["validation", "internal", "out-of-memory"];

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
