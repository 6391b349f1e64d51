// Times dispatches one by one, in their order.

import { isSoftware } from "../gpu.js";
import { timeOneRun } from "../run/coarse-timer.js";
import type { Dispatch } from "./binding.js";
import { polled } from "./firefox-poll.js";

/** A software renderer's timer can stop before its threads have done the work. */
export const hasTimer = (device: GPUDevice): boolean => device.features.has("timestamp-query") && !isSoftware(device);

export const timeEach = (device: GPUDevice, dispatches: readonly Dispatch[]): Promise<number[]> =>
  (hasTimer(device) ? byTimer : byWaiting)(device, dispatches);

async function byTimer(device: GPUDevice, dispatches: readonly Dispatch[]): Promise<number[]> {
  const querySet = device.createQuerySet({ type: "timestamp", count: 2 });
  const { QUERY_RESOLVE, COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
  const resolved = device.createBuffer({ size: 16, usage: QUERY_RESOLVE | COPY_SRC });
  const staging = device.createBuffer({ size: 16, usage: MAP_READ | COPY_DST });
  const timeRuns = async (dispatch: Dispatch, count: number): Promise<number> => {
    const encoder = device.createCommandEncoder();
    const timestampWrites = { querySet, beginningOfPassWriteIndex: 0, endOfPassWriteIndex: 1 };
    const pass = encoder.beginComputePass({ timestampWrites });
    for (let run = 0; run < count; run++) dispatch(pass);
    pass.end();
    encoder.resolveQuerySet(querySet, 0, 2, resolved, 0);
    encoder.copyBufferToBuffer(resolved, 0, staging, 0, 16);
    device.queue.submit([encoder.finish()]);
    await polled(device, staging.mapAsync(GPUMapMode.READ));
    const [start = 0n, end = 0n] = new BigInt64Array(staging.getMappedRange());
    staging.unmap();
    return Math.max(Number(end - start), 0) / 1e6;
  };
  try {
    const times: number[] = [];
    for (const dispatch of dispatches) times.push(await timeOneRun((count) => timeRuns(dispatch, count)));
    return times;
  } finally {
    for (const each of [querySet, resolved, staging]) each.destroy();
  }
}

async function byWaiting(device: GPUDevice, dispatches: readonly Dispatch[]): Promise<number[]> {
  const wait = async (dispatch?: Dispatch, count = 0): Promise<number> => {
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    for (let run = 0; run < count; run++) dispatch?.(pass);
    pass.end();
    const start = performance.now();
    device.queue.submit([encoder.finish()]);
    await polled(device, device.queue.onSubmittedWorkDone());
    return performance.now() - start;
  };
  // Asking the GPU takes time even when it has nothing to do.
  const idle = Math.min(await wait(), await wait(), await wait());
  const waits: number[] = [];
  for (const dispatch of dispatches) {
    waits.push(await timeOneRun(async (count) => Math.max((await wait(dispatch, count)) - idle, 0)));
  }
  return waits;
}
