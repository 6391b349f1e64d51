// Sentences that several experiments share. The times and their intervals are the server's.
import { formatMs, formatTimes } from "../format";
import type { Point } from "./experiment";

/** Stands in for an interval where there is one trial. */
const CLEAR_LEAD = 1.25;

export function isClearlyFaster({ time: fast }: Point, { time: slow }: Point): boolean {
  return fast.high && slow.low ? fast.high < slow.low : slow.value > CLEAR_LEAD * fast.value;
}

export function grouped<Key>(points: readonly Point[], keyOf: (point: Point) => Key): [Key, Point[]][] {
  return [...new Set(points.map(keyOf))].map((key) => [key, points.filter((point) => keyOf(point) === key)]);
}

/** For each backend, which variant won at the largest size that they all reached. Plain JavaScript joins every race. */
export function fastestVariant(points: readonly Point[], atSize: (size: number) => string): string[] {
  const plain = points.filter(({ run }) => run.recipe.backend === "cpu");
  const others = points.filter((point) => !plain.includes(point));
  return grouped(others, ({ series }) => series).flatMap(([series, own]) => {
    const bySize = grouped([...own, ...plain], ({ size }) => size);
    const [size, rivals] = bySize.sort((a, b) => b[1].length - a[1].length || b[0] - a[0])[0] ?? [0, []];
    const [best, ...rest] = rivals.sort((a, b) => a.time.value - b.time.value);
    if (!best || !rest.length) return [];
    const margins = rest.map((other) =>
      isClearlyFaster(best, other)
        ? `${formatTimes(other.time.value / best.time.value)} as fast as “${other.variant}”`
        : `not clearly ahead of “${other.variant}”`,
    );
    return `On ${series}, ${atSize(size)}, “${best.variant}” takes ${formatMs(best.time.value)}: ${margins.join(", and ")}.`;
  });
}
