// A classifier's outputs as named scores.
import type { HostTensor } from "../../runtimes/runtime";

export const TOP = 5;

/** The first item's score for each class, from the output that the labels fit. Null if none does. */
export function classScores(outputs: readonly HostTensor[], labels: readonly string[] | null): number[] | null {
  const rows = outputs
    .filter(({ dtype, shape }) => dtype === "float32" && shape.slice(1, -1).every((size) => size === 1))
    .map(({ values, shape }) => Array.from<unknown>(values.slice(0, shape.at(-1))) as number[]);
  const fitting = rows.find((row) => (labels ? row.length === labels.length : row.length > 1));
  const lone = labels?.length === 2 ? rows.find((row) => row.length === 1)?.[0] : undefined;
  if (fitting || lone === undefined) return fitting ?? null;
  return lone >= 0 && lone <= 1 ? [1 - lone, lone] : [-lone, lone];
}

export const topClasses = (scores: readonly number[]): number[] =>
  [...scores.keys()].sort((a, b) => (scores[b] ?? 0) - (scores[a] ?? 0)).slice(0, TOP);

export const areShares = (scores: readonly number[]): boolean => scores.every((score) => score >= 0 && score <= 1);
