// From a model's outputs to named scores.

import type { Activation } from "../task";
import type { Scored } from "../types";

export function activated(values: ArrayLike<number>, activation: Activation): Float32Array {
  const wide = Float64Array.from(values);
  if (activation === "sigmoid") return Float32Array.from(wide.map((value) => 1 / (1 + Math.exp(-value))));
  if (activation === "none") return Float32Array.from(wide);
  const highest = wide.reduce((most, value) => Math.max(most, value), -Infinity);
  const powers = wide.map((value) => Math.exp(value - highest));
  const total = powers.reduce((sum, power) => sum + power, 0);
  return Float32Array.from(powers.map((power) => power / total));
}

/** A lone score is the second class's, if there are two labels. */
export function classScores(row: Float32Array, activation: Activation, labels: readonly string[] | null): Float32Array {
  const scores = activated(row, activation);
  const [lone = 0] = scores;
  return scores.length === 1 && labels?.length === 2 ? Float32Array.of(1 - lone, lone) : scores;
}

/** Their places. Of equal scores the earlier comes first. */
export const bestFirst = (scores: ArrayLike<number>): number[] =>
  Array.from(scores, (_, place) => place).sort((a, b) => (scores[b] as number) - (scores[a] as number));

/** The first of the highest. */
export function bestOf(scores: ArrayLike<number>): number {
  let best = 0;
  for (let place = 1; place < scores.length; place++) {
    if ((scores[place] as number) > (scores[best] as number)) best = place;
  }
  return best;
}

/** A class with no name is called as transformers calls it. */
export const labelOf = (number: number, labels: readonly string[] | null): string =>
  labels?.[number] ?? `LABEL_${number}`;

export const ranked = (scores: Float32Array, labels: readonly string[] | null, most?: number): Scored[] =>
  bestFirst(scores)
    .slice(0, most)
    .map((number) => ({ label: labelOf(number, labels), score: scores[number] as number }));
