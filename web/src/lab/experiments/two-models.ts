import { fastestVariant } from "../conclusions";
import { type Experiment, readBack, type Values, type Variant } from "../experiment";
import { type Dense, denseLayers, noise, throughLayers } from "../plain";

const WIDTH = 64;
const NETWORKS = [denseLayers(4, WIDTH, 100), denseLayers(6, WIDTH, 200)] as const;
const atSize = (rows: number): string => `for ${rows} rows each`;

type Ask = () => Promise<Float32Array>;

function pair(title: string, run: (first: Ask, second: Ask) => Promise<[Float32Array, Float32Array]>): Variant {
  return {
    title,
    prepare(tf, rows) {
      const network = (layers: readonly Dense[]): ((input: Values) => Promise<Float32Array>) => {
        const held = layers.map(({ weights, bias }) => ({
          b: tf.tensor(weights, [WIDTH, WIDTH]),
          bias: tf.tensor(bias),
        }));
        return (input) =>
          readBack(tf, () =>
            held.reduce(
              (a, layer) => tf.fused.matMul({ a, ...layer, activation: "relu" }),
              tf.tensor(input, [rows, WIDTH]),
            ),
          );
      };
      const [first, second] = [network(NETWORKS[0]), network(NETWORKS[1])];
      return async (input) => {
        const [a, b] = await run(
          () => first(input),
          () => second(input),
        );
        const both = new Float32Array(a.length + b.length);
        both.set(a);
        both.set(b, a.length);
        return both;
      };
    },
    expected: (input) => NETWORKS.flatMap((layers) => Array.from(throughLayers(input, layers))),
  };
}

export const twoModels: Experiment = {
  name: "two-models",
  question: "Do two models get in each other's way?",
  about: "Two small networks share a backend. The time is until both have answered.",
  sizes: [16, 128, 1024],
  sizeTitle: "Rows for each network",
  atSize,
  input: (rows, seed) => noise(rows * WIDTH, seed),
  variants: [
    pair("one after the other", async (first, second) => [await first(), await second()]),
    pair("in flight together", (first, second) => Promise.all([first(), second()])),
  ],
  conclude: (points) => fastestVariant(points, atSize),
};
