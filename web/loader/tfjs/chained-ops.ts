import type * as core from "@tensorflow/tfjs-core";
import type { Tf } from "./library";

/** The orthogonal initialiser calls these as methods, which only the all-in-one package adds. */
export function addChainedOps(tf: Tf): void {
  const flatten = (x: core.Tensor): core.Tensor => tf.reshape(x, [x.size]);
  const { reshape, sign, stridedSlice, transpose } = tf;
  for (const [name, op] of Object.entries({ flatten, reshape, sign, stridedSlice, transpose })) {
    Reflect.set(tf.Tensor.prototype, name, function (this: core.Tensor, ...rest: unknown[]) {
      return Reflect.apply(op, undefined, [this, ...rest]);
    });
  }
}
