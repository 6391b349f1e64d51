import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { noteCall, timeInTurn } from "../../../web/runtime/measuring/lull.js";

const sleep = (ms: number) => new Promise<void>((resolve) => setTimeout(resolve, ms));

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

test("timings take turns, half a second after the last call has ended, and a failure holds none up", async () => {
  const starts: number[] = [];
  const timing = async () => {
    starts.push(performance.now());
    await sleep(100);
    throw new Error("disposed");
  };
  noteCall(sleep(2300));
  noteCall(Promise.reject(new Error("a bad input")));
  timeInTurn(timing);
  timeInTurn(timing);
  await vi.runAllTimersAsync();
  expect(starts).toEqual([2800, expect.closeTo(2900, -1)]);
});
