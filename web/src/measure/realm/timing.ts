// The loops of a trial. `once` runs one inference and returns how long it took.
import type { Stretch } from "../../api/types";
import { median, rounded } from "../../times";
import type { Method } from "../method";

export type Clock = () => number;
export type Once = () => Promise<number>;

const SETTLED_WITHIN = 0.1;
const FEWEST_SAMPLES = 3;
const STRETCHES = 120;
const SHORTEST_STRETCH_MS = 250;

/** Ends when a window's median is within 10% of that of the window before, or at the cap. */
export async function warmUp(
  once: Once,
  method: Method,
  clockMs: number,
): Promise<{ times: number[]; settled: boolean }> {
  const times: number[] = [];
  let [spent, windowStart, windowSpent, previous] = [0, 0, 0, Number.NaN];
  while (spent < method.warmupCapMs && times.length < method.maxSamples) {
    const time = await once();
    times.push(time);
    spent += time;
    windowSpent += time;
    const count = times.length - windowStart;
    // A very fast model would use up its samples before it filled a window's time.
    if (count >= method.windowCount && (windowSpent >= method.windowMs || count >= method.maxSamples / 10)) {
      const current = median(times.slice(windowStart));
      if (Math.abs(current - previous) <= Math.max(SETTLED_WITHIN * previous, 1.5 * clockMs)) {
        return { times, settled: true };
      }
      [windowStart, windowSpent, previous] = [times.length, 0, current];
    }
  }
  return { times, settled: false };
}

export async function sample(once: Once, method: Method): Promise<number[]> {
  const times: number[] = [];
  let spent = 0;
  const wantsMore = (): boolean => times.length < method.minSamples || spent < method.minSamplingMs;
  const mayGoOn = (): boolean => spent < method.samplingBudgetMs && times.length < method.maxSamples;
  while (times.length < FEWEST_SAMPLES || (wantsMore() && mayGoOn())) {
    const time = await once();
    times.push(time);
    spent += time;
  }
  return times;
}

/** Minutes of samples are too many to keep, so each stretch keeps its median. */
export async function sustain(once: Once, now: Clock, durationMs: number): Promise<Stretch[]> {
  const stretches: Stretch[] = [];
  const start = now();
  const stretchMs = Math.max(SHORTEST_STRETCH_MS, durationMs / STRETCHES);
  do {
    const from = now();
    const times: number[] = [];
    do times.push(await once());
    while (now() - from < stretchMs);
    stretches.push({ at_ms: rounded(now() - start), median_ms: rounded(median(times)) });
  } while (now() - start < durationMs);
  return stretches;
}

/** The smallest step that the clock is seen to take. */
export function clockStep(now: Clock): number {
  let smallest = Number.POSITIVE_INFINITY;
  for (let ticks = 0, last = now(); ticks < 5; ) {
    const time = now();
    if (time > last) [smallest, last, ticks] = [Math.min(smallest, time - last), time, ticks + 1];
  }
  return Math.max(rounded(smallest), 0.001);
}
