import type { Tensor, Tensor4D } from "@tensorflow/tfjs-core";
import type { Tf } from "../../../loader/tfjs/library";
import { fastestVariant } from "../conclusions";
import type { Experiment, Values, Variant } from "../experiment";
import { at, noise, product } from "../plain";

const [SIDE, AREA, UNITS] = [28, 784, 8];
const [RIGHT, DOWN] = [2, 3];
const [COS, SIN, MIDDLE] = [Math.cos(0.3), Math.sin(0.3), (SIDE - 1) / 2];
/** From a pixel of the rotated image to its place in the one before. */
const ROTATION = [COS, -SIN, MIDDLE * (1 - COS + SIN), SIN, COS, MIDDLE * (1 - COS - SIN)] as const;
const WEIGHTS = noise(AREA * UNITS, 101);
const atSize = (count: number): string => `for ${count} images`;

function inJavaScript(tf: Tf, images: Values, count: number): Tensor {
  const [a, b, c, d, e, f] = ROTATION;
  const result = new Float32Array(images.length);
  // With a blank border, so that the rotation needs no test at the edges.
  const wide = 3 * SIDE;
  const shifted = new Float32Array(wide * wide);
  for (let image = 0, to = 0; image < count; image++) {
    for (let y = DOWN; y < SIDE; y++) {
      const from = image * AREA + (y - DOWN) * SIDE;
      shifted.set(images.subarray(from, from + SIDE - RIGHT), (SIDE + y) * wide + SIDE + RIGHT);
    }
    for (let y = 0; y < SIDE; y++) {
      for (let x = 0; x < SIDE; x++) {
        const u = a * x + b * y + c + SIDE;
        const v = d * x + e * y + f + SIDE;
        const corner = (v | 0) * wide + (u | 0);
        const across = u - (u | 0);
        const upper = at(shifted, corner) * (1 - across) + at(shifted, corner + 1) * across;
        const lower = at(shifted, corner + wide) * (1 - across) + at(shifted, corner + wide + 1) * across;
        result[to++] = upper + (lower - upper) * (v - (v | 0));
      }
    }
  }
  return tf.tensor2d(result, [count, AREA]);
}

function asTensorOperations(tf: Tf, images: Values, count: number): Tensor {
  const kept = tf.slice(tf.tensor(images, [count, SIDE, SIDE, 1]), [0, 0, 0, 0], [count, SIDE - DOWN, SIDE - RIGHT, 1]);
  const shifted = tf.pad(kept, [
    [0, 0],
    [DOWN, 0],
    [RIGHT, 0],
    [0, 0],
  ]) as Tensor4D;
  // One row for each image: the GPU kernels do not repeat a single one.
  const rotations = tf.tensor2d(Array.from({ length: count }, () => [...ROTATION, 0, 0]));
  return tf.reshape(tf.image.transform(shifted, rotations, "bilinear"), [count, AREA]);
}

/** Each pixel as a sum over its neighbours in the original, by their nearness. */
function expected(images: Values): Float64Array {
  const prepared = Float64Array.from(images, (_, index) => {
    const [x, y] = [(index % SIDE) - MIDDLE, Math.floor((index % AREA) / SIDE) - MIDDLE];
    const [u, v] = [MIDDLE + COS * x - SIN * y - RIGHT, MIDDLE + SIN * x + COS * y - DOWN];
    let sum = 0;
    for (let row = Math.max(Math.floor(v), 0); row < Math.min(v + 1, SIDE - DOWN); row++) {
      for (let column = Math.max(Math.floor(u), 0); column < Math.min(u + 1, SIDE - RIGHT); column++) {
        sum +=
          (1 - Math.abs(u - column)) *
          (1 - Math.abs(v - row)) *
          at(images, index - (index % AREA) + row * SIDE + column);
      }
    }
    return sum;
  });
  return product(prepared, WEIGHTS, AREA);
}

function beforeALayer(title: string, prepare: typeof inJavaScript): Variant {
  return {
    title,
    prepare(tf, count) {
      const weights = tf.tensor2d(WEIGHTS, [AREA, UNITS]);
      return (images) => tf.matMul(prepare(tf, images, count), weights);
    },
    expected,
  };
}

export const preprocessing: Experiment = {
  name: "preprocessing",
  question: "Where should preprocessing run?",
  about: `Images of ${SIDE}×${SIDE} are shifted, rotated and flattened, and then go through a model's first layer.`,
  sizes: [4, 32, 512],
  sizeTitle: "Images in a batch",
  atSize,
  input: (count, seed) => noise(count * AREA, seed),
  variants: [beforeALayer("in JavaScript", inJavaScript), beforeALayer("as tensor operations", asTensorOperations)],
  conclude: (points) => fastestVariant(points, atSize),
};
