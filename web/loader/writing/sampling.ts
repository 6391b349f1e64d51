// Draws a token as transformers does: by temperature, and then among those that top-k, top-p and min-p leave.
import { refuseNan } from "./decoder";

export interface Sampling {
  temperature: number;
  /** 0 is for all. */
  topK: number;
  topP: number;
  minP: number;
}

/** Gives numbers from 0 up to 1, by SplitMix32. */
export function seeded(seed: number): () => number {
  let state = seed % 2 ** 32;
  return () => {
    state = (state + 0x9e3779b9) | 0;
    const once = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    const twice = Math.imul(once ^ (once >>> 15), 0x735a2d97);
    return ((twice ^ (twice >>> 15)) >>> 0) / 2 ** 32;
  };
}

/** `chance` is from 0 up to 1. It overwrites the scores with their weights, of which the largest is 1. */
export function drawn(scores: Float32Array, { temperature, topK, topP, minP }: Sampling, chance: number): number {
  let peak = -Infinity;
  for (let token = 0; token < scores.length; token++) peak = Math.max(peak, scores[token] as number);
  if (!Number.isFinite(peak)) refuseNan();
  const weights = scores;
  let total = 0;
  for (let token = 0; token < scores.length; token++) {
    weights[token] = Math.exp(((scores[token] as number) - peak) / temperature);
    total += weights[token] as number;
  }
  const least = Math.max(topK || topP < 1 ? leastKept(weights, total, topK, topP) : 0, minP, Number.MIN_VALUE);

  let kept = 0;
  for (let token = 0; token < weights.length; token++)
    if ((weights[token] as number) >= least) kept += weights[token] as number;
  let left = chance * kept;
  let chosen = 0;
  for (let token = 0; token < weights.length && left >= 0; token++) {
    if ((weights[token] as number) < least) continue;
    left -= weights[token] as number;
    chosen = token;
  }
  return chosen;
}

const sumOf = (weights: Float32Array): number => weights.reduce((sum, weight) => sum + weight, 0);

/** The lowest weight that top-k and then top-p keep. */
function leastKept(weights: Float32Array, total: number, topK: number, topP: number): number {
  // Sorting a whole vocabulary would take as long as the model does, so the bar is lowered until enough pass it.
  let likely: Float32Array;
  let bar = 1;
  do {
    bar /= 64;
    likely = above(weights, bar);
  } while (bar && (topK ? likely.length < topK : sumOf(likely) < topP * total));
  const falling = likely
    .sort()
    .reverse()
    .subarray(0, topK || undefined);
  let wanted = topP * (topK ? sumOf(falling) : total);
  for (const weight of falling) {
    wanted -= weight;
    if (wanted <= 0) return weight;
  }
  return falling.at(-1) as number;
}

function above(weights: Float32Array, bar: number): Float32Array {
  const found: number[] = [];
  for (let token = 0; token < weights.length; token++)
    if ((weights[token] as number) > bar) found.push(weights[token] as number);
  return Float32Array.from(found);
}
