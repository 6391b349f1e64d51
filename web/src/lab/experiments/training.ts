import type { Scalar } from "@tensorflow/tfjs-core";
import { BACKENDS, measured } from "../../api/types";
import { formatNumber } from "../../format";
import type { Experiment, Values } from "../experiment";
import { at, noise, product } from "../plain";

const [ROWS, FEATURES, HIDDEN, LEARNING_RATE] = [128, 16, 32, 0.1];
const [FIRST, SECOND] = [noise(FEATURES * HIDDEN, 101, 0.3), noise(HIDDEN, 102, 0.3)];
const TEACHER = noise(FEATURES, 103, 0.6);

const targetsOf = (rows: Values): Float32Array => Float32Array.from(product(rows, TEACHER, FEATURES), Math.sin);

const transposed = (matrix: ArrayLike<number>, columns: number): Float64Array =>
  Float64Array.from(matrix, (_, index) => at(matrix, (index % ROWS) * columns + Math.floor(index / ROWS)));

/** The same descent, with its gradients worked out by hand. */
function losses(rows: Values, steps: number): number[] {
  const targets = targetsOf(rows);
  let [first, second] = [Float64Array.from(FIRST), Float64Array.from(SECOND)];
  const descended = (weights: typeof first, gradient: Float64Array): typeof first =>
    weights.map((weight, index) => weight - LEARNING_RATE * at(gradient, index));
  return Array.from({ length: steps }, () => {
    const hidden = product(rows, first, FEATURES).map(Math.tanh);
    const errors = product(hidden, second, HIDDEN).map((guess, row) => guess - at(targets, row));
    const slopes = errors.map((error) => (2 * error) / ROWS);
    const back = product(slopes, second, 1).map((slope, index) => slope * (1 - at(hidden, index) ** 2));
    first = descended(first, product(transposed(rows, FEATURES), back, ROWS));
    second = descended(second, product(slopes, hidden, ROWS));
    return errors.reduce((sum, error) => sum + error * error, 0) / ROWS;
  });
}

export const training: Experiment = {
  name: "training",
  question: "Can I train here?",
  about: `Gradient descent on a network with ${HIDDEN} hidden units, ${ROWS} rows a step, from the same start on every backend.`,
  sizes: [10, 40],
  sizeTitle: "Steps",
  atSize: (steps) => `over ${steps} steps`,
  rate: { unit: "steps/s", workOf: (steps) => steps },
  input: (_, seed) => noise(ROWS * FEATURES, seed),
  variants: [
    {
      title: "gradient descent",
      backends: BACKENDS,
      prepare(tf, steps) {
        const starts = [tf.tensor2d(FIRST, [FEATURES, HIDDEN]), tf.tensor2d(SECOND, [HIDDEN, 1])] as const;
        const [first, second] = [tf.variable(tf.clone(starts[0])), tf.variable(tf.clone(starts[1]))];
        const optimiser = tf.train.sgd(LEARNING_RATE);
        return (rows) => {
          first.assign(starts[0]);
          second.assign(starts[1]);
          const [x, targets] = [tf.tensor(rows, [ROWS, FEATURES]), tf.tensor(targetsOf(rows), [ROWS, 1])];
          const loss = (): Scalar =>
            tf.mean(tf.square(tf.sub(tf.matMul(tf.tanh(tf.matMul(x, first)), second), targets)));
          return tf.stack(Array.from({ length: steps }, () => optimiser.minimize(loss, true) as Scalar));
        };
      },
      expected: losses,
    },
  ],
  exhibit: { kind: "curve", of: (answer) => Array.from(answer) },
  conclude(points) {
    const longest = points.filter((point) => points.findLast(({ series }) => series === point.series) === point);
    return longest
      .sort((a, b) => b.size / b.time.value - a.size / a.time.value)
      .map(({ series, size, time, run }) => {
        const curve = measured(run)?.exhibit ?? [];
        const fall = `from ${formatNumber(curve[0] ?? 0)} to ${formatNumber(curve.at(-1) ?? 0)}`;
        return `${series} takes ${formatNumber((1000 * size) / time.value)} steps a second, and in ${size} steps the loss goes ${fall}.`;
      });
  },
};
