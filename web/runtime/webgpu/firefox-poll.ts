// Firefox looks for finished GPU work on a timer of 100 ms, and whenever something is submitted (its bug 1870699).
// Delete this once the releases in use no longer do.

const IS_FIREFOX = /Firefox\//.test(globalThis.navigator?.userAgent);

/** Waits for the device, and in Firefox keeps making it look. */
export function polled<Result>(device: GPUDevice, work: Promise<Result>): Promise<Result> {
  if (!IS_FIREFOX) return work;
  const timer = setInterval(() => device.queue.submit([]), 1);
  return work.finally(() => clearInterval(timer));
}
