import { expect, test } from "vitest";
import { timeOneRun } from "../../../web/runtime/run/coarse-timer";

const STEP_MS = 0.065536;
const stamp = (ms: number) => Math.floor(ms / STEP_MS) * STEP_MS;

test.each([0.005, 0.02, 0.05, 0.3, 1, 40])(
  "a kernel of %f ms is timed well wherever it falls on the clock",
  async (ms) => {
    for (let start = 0; start < STEP_MS; start += STEP_MS / 7) {
      const found = await timeOneRun(async (count) => stamp(start + count * ms) - stamp(start));
      expect(Math.abs(found - ms)).toBeLessThan(Math.max(0.0011, 0.05 * ms));
    }
  },
);
