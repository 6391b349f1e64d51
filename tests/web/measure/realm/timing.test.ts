import { expect, test } from "vitest";
import { METHODS } from "../../../../web/src/measure/method";
import { clockStep, sample, sustain, warmUp } from "../../../../web/src/measure/realm/timing";

const { quick } = METHODS;
const sum = (times) => times.reduce((a, b) => a + b, 0);
function taking(timeOf) {
  let count = 0;
  return async () => timeOf(count++);
}

test("warm-up ends after two windows when the times are flat", async () => {
  expect(
    await warmUp(
      taking(() => 10),
      quick,
      0.005,
    ),
  ).toEqual({ times: Array(10).fill(10), settled: true });
});

test("warm-up goes on for as long as the times fall", async () => {
  const { times, settled } = await warmUp(
    taking((n) => Math.max(10, 80 * 0.9 ** n)),
    quick,
    0.005,
  );
  expect([settled, times.length, times.at(-1)]).toEqual([true, 30, 10]);
});

test("warm-up stops at its cap, and says that it had not settled", async () => {
  const { times, settled } = await warmUp(
    taking((n) => 10 * 1.1 ** n),
    quick,
    0.005,
  );
  expect(settled).toBe(false);
  expect(sum(times.slice(0, -1))).toBeLessThan(quick.warmupCapMs);
  expect(sum(times)).toBeGreaterThanOrEqual(quick.warmupCapMs);
});

test("a model too fast for the clock still settles", async () => {
  expect(
    (
      await warmUp(
        taking((n) => (n % 7 ? 0 : 0.1)),
        quick,
        0.1,
      )
    ).settled,
  ).toBe(true);
});

test.each([
  [20, 15, "the minimum count"],
  [1, 150, "the minimum duration"],
  [400, 5, "the time budget"],
  [9000, 3, "three samples, whatever the budget"],
  [0, 1000, "the most samples"],
])("sampling at %d ms takes %d samples: %s", async (ms, count) => {
  expect(
    await sample(
      taking(() => ms),
      quick,
    ),
  ).toHaveLength(count);
});

test("a sustained run keeps a median for each stretch", async () => {
  let time = 0;
  const once = async () => {
    const ms = time < 30_000 ? 10 : 25;
    time += ms;
    return ms;
  };
  const stretches = await sustain(once, () => time, 60_000);
  expect(stretches).toHaveLength(120);
  expect([stretches[0], stretches.at(-1)]).toEqual([
    { at_ms: 500, median_ms: 10 },
    { at_ms: 60_000, median_ms: 25 },
  ]);
});

test("the clock's step is its smallest tick", () => {
  let calls = 0;
  expect(clockStep(() => Math.floor(calls++ / 7) * 0.1)).toBe(0.1);
});
