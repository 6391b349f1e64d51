import type { Tensor } from "@tensorflow/tfjs-core";
import type { Tf } from "../../../loader/tfjs/library";
import { fastestVariant } from "../conclusions";
import type { Experiment, Values, Variant } from "../experiment";
import { at, noise } from "../plain";

const [LENGTH, WINDOW] = [65_536, 32];
const [SERIES, WEIGHTS] = [noise(LENGTH, 101), noise(WINDOW, 102)];
const atSize = (size: number): string => `for ${size} windows`;

/** Each batch goes through one small layer, so that it is really used and little is read back. */
function picking(title: string, pick: (tf: Tf, resident: Tensor, starts: Values) => Tensor): Variant {
  return {
    title,
    prepare(tf) {
      const resident = tf.tidy(() => tf.add(tf.tensor1d(SERIES), 0)); // an op's result is on the GPU
      const weights = tf.tensor2d(WEIGHTS, [WINDOW, 1]);
      return (starts) => tf.matMul(tf.reshape(pick(tf, resident, starts), [-1, WINDOW]), weights);
    },
    expected: (starts) =>
      Array.from(starts, (start) => WEIGHTS.reduce((sum, weight, k) => sum + weight * at(SERIES, start + k), 0)),
  };
}

export const minibatches: Experiment = {
  name: "minibatches",
  question: "How should minibatches be picked?",
  about: `Windows of ${WINDOW} values, from random places in a long series that is already on the backend.`,
  sizes: [32, 256, 2048],
  sizeTitle: "Windows in a batch",
  atSize,
  input: (size, seed) => Int32Array.from(noise(size, seed), (share) => Math.abs(share) * (LENGTH - WINDOW)),
  variants: [
    picking("a list of slices", (tf, resident, starts) =>
      tf.concat(Array.from(starts, (start) => tf.slice(resident, start, WINDOW))),
    ),
    picking("one gather", (tf, resident, starts) => {
      const places = tf.add(tf.tensor2d(starts, [starts.length, 1], "int32"), tf.range(0, WINDOW, 1, "int32"));
      return tf.gather(resident, tf.reshape(places, [-1]));
    }),
    picking("built on the CPU", (tf, _, starts) => {
      const batch = new Float32Array(starts.length * WINDOW);
      for (const [row, start] of starts.entries()) batch.set(SERIES.subarray(start, start + WINDOW), row * WINDOW);
      return tf.tensor1d(batch);
    }),
  ],
  conclude: (points) => fastestVariant(points, atSize),
};
