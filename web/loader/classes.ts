// Names an output's classes.
import type { Output as RawOutput } from "../runtime/index";
import type { LabelledOutput, Output } from "./types";

function probabilities(scores: number[], areLogits: boolean): number[] {
  const areShares = !areLogits && scores.every((score) => score >= 0 && score <= 1);
  // A lone score is the second class's.
  const both = scores.length === 1 ? [areShares ? 1 - (scores[0] as number) : 0, ...scores] : scores;
  if (areShares) return both;
  const highest = both.reduce((most, score) => Math.max(most, score));
  const powers = both.map((score) => Math.exp(score - highest));
  const total = powers.reduce((sum, power) => sum + power);
  return powers.map((power) => power / total);
}

/** With its classes, if the labels fit it. */
export function labelled(
  { data, shape, dtype }: RawOutput,
  labels: readonly string[] | null,
  areLogits: boolean,
): Output | LabelledOutput {
  const width = shape.length > 1 ? shape.at(-1) : 1;
  const fits = width === labels?.length || (width === 1 && labels?.length === 2);
  if (!labels || !width || !fits || dtype !== "float32" || !data.length) return { data, shape };
  const rowOf = (row: number): number[] =>
    probabilities([...(data as Float32Array).subarray(row * width, (row + 1) * width)], areLogits);
  const bestOf = (row: number[]): string => labels[row.indexOf(row.reduce((most, each) => Math.max(most, each)))] ?? "";
  const classes = rowOf(0).map((probability, index) => ({ label: labels[index] as string, probability }));
  const best = Array.from({ length: data.length / width }, (_, row) => bestOf(rowOf(row)));
  return {
    data,
    shape,
    label: best[0],
    classes: classes.sort((a, b) => b.probability - a.probability),
    labels: best,
  } as LabelledOutput;
}
