// Sentences that several experiments share. The times and their intervals are the server's.
import { formatMs, formatTimes } from "../format";
import type { Point } from "./experiment";

/** One trial has none, and a second might well name another winner. */
export const haveIntervals = (points: readonly Point[]): boolean => points.every(({ time }) => time.high !== null);

export function isClearlyFaster({ time: fast }: Point, { time: slow }: Point): boolean {
  return fast.high !== null && slow.low !== null && fast.high < slow.low;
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
    const [best, ...rest] = rivals.toSorted((a, b) => a.time.value - b.time.value);
    if (!best || !rest.length) return [];
    if (!haveIntervals(rivals)) {
      const times = rivals.map(({ variant, time }) => `${formatMs(time.value)} for “${variant}”`);
      return `On ${series}, ${atSize(size)}, one trial gave ${times.join(", and ")}.`;
    }
    const margins = rest.map((other) =>
      isClearlyFaster(best, other)
        ? `${formatTimes(other.time.value / best.time.value)} as fast as “${other.variant}”`
        : `not clearly ahead of “${other.variant}”`,
    );
    return `On ${series}, ${atSize(size)}, “${best.variant}” takes ${formatMs(best.time.value)}: ${margins.join(", and ")}.`;
  });
}
