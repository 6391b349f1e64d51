// The presets. docs/internals/method.md states them, and a test holds the two together.
import type { Run } from "../api/types";

export interface Method {
  readonly trials: number;
  /** Warm-up is judged in windows of at least so many inferences and milliseconds. */
  readonly windowCount: number;
  readonly windowMs: number;
  readonly warmupCapMs: number;
  readonly minSamples: number;
  readonly minSamplingMs: number;
  readonly samplingBudgetMs: number;
  /** For warm-up and for sampling, each. */
  readonly maxSamples: number;
}

export const METHODS: Record<Run["preset"], Method> = {
  quick: {
    trials: 5,
    windowCount: 5,
    windowMs: 40,
    warmupCapMs: 1500,
    minSamples: 15,
    minSamplingMs: 150,
    samplingBudgetMs: 2000,
    maxSamples: 1000,
  },
  thorough: {
    trials: 10,
    windowCount: 10,
    windowMs: 250,
    warmupCapMs: 15_000,
    minSamples: 70,
    minSamplingMs: 1000,
    samplingBudgetMs: 20_000,
    maxSamples: 5000,
  },
};
