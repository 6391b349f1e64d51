import type { Tensor } from "@tensorflow/tfjs-core";
import type { Tf } from "../../../loader/tfjs/library";
import { fastestVariant } from "../conclusions";
import type { Experiment, Variant } from "../experiment";
import { denseLayers, noise, throughLayers } from "../plain";

const WIDTH = 64;
const LAYERS = denseLayers(8, WIDTH, 100);
const atSize = (rows: number): string => `for ${rows} rows`;

function network(title: string, layer: (tf: Tf, x: Tensor, weights: Tensor, bias: Tensor) => Tensor): Variant {
  return {
    title,
    prepare(tf, rows) {
      const held = LAYERS.map(({ weights, bias }) => [tf.tensor(weights, [WIDTH, WIDTH]), tf.tensor(bias)] as const);
      return (input) => held.reduce((x, each) => layer(tf, x, ...each), tf.tensor(input, [rows, WIDTH]));
    },
    expected: (input) => throughLayers(input, LAYERS),
  };
}

export const fusion: Experiment = {
  name: "fusion",
  question: "Does fusion matter?",
  about: `${LAYERS.length} dense layers, with MatMul, BiasAdd and Relu as three kernels each, and as one.`,
  sizes: [16, 256, 2048],
  sizeTitle: "Rows in a batch",
  atSize,
  input: (rows, seed) => noise(rows * WIDTH, seed),
  variants: [
    network("three kernels", (tf, x, weights, bias) => tf.relu(tf.add(tf.matMul(x, weights), bias))),
    network("one fused kernel", (tf, a, b, bias) => tf.fused.matMul({ a, b, bias, activation: "relu" })),
  ],
  conclude: (points) => fastestVariant(points, atSize),
};
