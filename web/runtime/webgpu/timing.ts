// Times dispatches one by one, in their order.
import { times } from "../arrays.js";
import { isSoftware } from "./device.js";
import { polled } from "./firefox-poll.js";

type Dispatch = (pass: GPUComputePassEncoder) => void;

const MOST_TIMED_AT_ONCE = 2048; // a query set holds twice as many

/** A software renderer's timer can stop before its threads have done the work. */
export const hasTimer = (device: GPUDevice): boolean => device.features.has("timestamp-query") && !isSoftware(device);

export async function timeEach(device: GPUDevice, dispatches: readonly Dispatch[]): Promise<number[]> {
  if (!hasTimer(device)) return byWaiting(device, dispatches);
  const batches = times(Math.ceil(dispatches.length / MOST_TIMED_AT_ONCE), (index) =>
    byTimer(device, dispatches.slice(index * MOST_TIMED_AT_ONCE, (index + 1) * MOST_TIMED_AT_ONCE)),
  );
  return (await Promise.all(batches)).flat();
}

async function byTimer(device: GPUDevice, dispatches: readonly Dispatch[]): Promise<number[]> {
  const count = 2 * dispatches.length;
  const querySet = device.createQuerySet({ type: "timestamp", count });
  const { QUERY_RESOLVE, COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
  const resolved = device.createBuffer({ size: 8 * count, usage: QUERY_RESOLVE | COPY_SRC });
  const staging = device.createBuffer({ size: 8 * count, usage: MAP_READ | COPY_DST });
  const encoder = device.createCommandEncoder();
  for (const [index, dispatch] of dispatches.entries()) {
    const timestampWrites = { querySet, beginningOfPassWriteIndex: 2 * index, endOfPassWriteIndex: 2 * index + 1 };
    const pass = encoder.beginComputePass({ timestampWrites });
    dispatch(pass);
    pass.end();
  }
  encoder.resolveQuerySet(querySet, 0, count, resolved, 0);
  encoder.copyBufferToBuffer(resolved, 0, staging, 0, 8 * count);
  device.queue.submit([encoder.finish()]);
  try {
    await polled(device, staging.mapAsync(GPUMapMode.READ));
    const stamps = new BigInt64Array(staging.getMappedRange());
    const nanoseconds = (index: number): number => Number((stamps[2 * index + 1] ?? 0n) - (stamps[2 * index] ?? 0n));
    return dispatches.map((_, index) => Math.max(nanoseconds(index), 0) / 1e6);
  } finally {
    for (const each of [querySet, resolved, staging]) each.destroy();
  }
}

async function byWaiting(device: GPUDevice, dispatches: readonly Dispatch[]): Promise<number[]> {
  const wait = async (dispatch?: Dispatch): Promise<number> => {
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    dispatch?.(pass);
    pass.end();
    const start = performance.now();
    device.queue.submit([encoder.finish()]);
    await polled(device, device.queue.onSubmittedWorkDone());
    return performance.now() - start;
  };
  // Asking the GPU takes time even when it has nothing to do.
  const idle = Math.min(await wait(), await wait(), await wait());
  const waits: number[] = [];
  for (const dispatch of dispatches) waits.push(Math.max((await wait(dispatch)) - idle, 0));
  return waits;
}
