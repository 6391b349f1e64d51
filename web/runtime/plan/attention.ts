// Attention as one primitive, which never stores the whole matrix of scores:
//
//   output = softmax(adjust(queries @ keysᵀ)) @ values
//
// Queries are [..., M, D], keys [..., N, D] and values [..., N, E], with the same leading axes. Adjusting is any line of
// elementwise steps, such as a scale, a bias and a mask. A kernel applies them to each score as it computes that, just as
// it applies its fused steps to its output. The tensors that they read are the primitive's further inputs.
import type { Kernel } from "./fusion.js";
import type { Step } from "./schedule.js";
import type { Tensor } from "./tensor.js";

export interface Scoring {
  /** The adjustments, as a kernel that stores nothing. Its head gives the plain scores, and its last step the adjusted. */
  kernel: Kernel;
  /** If there is one, each weight is multiplied by it after the softmax. It has the scores' shape. */
  gate?: Tensor;
  /** Whether a row whose softmax is NaN, as when all of it is masked, gets weights of zero. */
  zeroesNan: boolean;
  /** Set if the keys and values are caches. Only so many of their rows count, from 1 up. */
  length?: Tensor;
}

/** Its steps are primitives, so primitives.ts cannot name its type. */
export const scoringOf = (step: Step<"attention">): Scoring => step.scoring as Scoring;
