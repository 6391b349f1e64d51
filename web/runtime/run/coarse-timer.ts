// Chrome rounds a GPU's timestamps to 65.5 µs, and most pages' clock to 100 µs, which is longer than many kernels take.

const ENOUGH_MS = 4;
const MOST_RUNS = 64;

/** One run's time, from as many runs as it takes for the rounding not to matter. `timeRuns` gives their total. */
export async function timeOneRun(timeRuns: (count: number) => Promise<number>): Promise<number> {
  const once = await timeRuns(1);
  const count = Math.min(Math.round(ENOUGH_MS / once), MOST_RUNS);
  return count > 1 ? (await timeRuns(count)) / count : once;
}
