import type { KernelStep, Profile, Transfer } from "../api/types";
import { median } from "../times";

const MAX_STEPS = 5000;
// With its trials, a run must fit in the 4 MiB that the server takes.
const [STEPS_BYTES, TRANSFERS_BYTES] = [2 ** 21, 2 ** 19];

/** Leaves out the quickest steps, if there are too many. */
export function storableProfile(timer: Profile["timer"], steps: KernelStep[], transfers: Transfer[]): Profile {
  const time = (step: KernelStep): number => median(step.cpu_ms) + median(step.gpu_ms);
  const slowestFirst = [...steps].sort((a, b) => time(b) - time(a));
  const kept = new Set(firstThatFit(slowestFirst, STEPS_BYTES));
  return {
    timer,
    steps: steps.filter((step) => kept.has(step)),
    omitted: steps.length - kept.size,
    transfers: firstThatFit(transfers, TRANSFERS_BYTES),
  };
}

function firstThatFit<Item>(items: readonly Item[], bytes: number): Item[] {
  const encoder = new TextEncoder();
  let room = bytes;
  return items.slice(0, MAX_STEPS).filter((item) => {
    room -= encoder.encode(JSON.stringify(item)).length + 1;
    return room >= 0;
  });
}
