// Taking and summing up times, for trials and profiles alike.

const FEWEST_ROUNDS = 3;
const MOST_ROUNDS = 9;
const ROUNDS_BUDGET_MS = 400;

/** Repeats a round of measurements: a few times at least, and more if they are quick. */
export async function inRounds(round: () => Promise<unknown>): Promise<void> {
  const start = performance.now();
  for (let count = 0; count < MOST_ROUNDS; count++) {
    if (count >= FEWEST_ROUNDS && performance.now() - start > ROUNDS_BUDGET_MS) break;
    await round();
  }
}

/** To the microsecond, which is finer than any browser's clock. */
export const rounded = (ms: number): number => Math.round(ms * 1000) / 1000;

export function median(values: readonly number[]): number {
  const sorted = [...values].sort((a, b) => a - b);
  return ((sorted[(sorted.length - 1) >> 1] ?? 0) + (sorted[sorted.length >> 1] ?? 0)) / 2;
}
