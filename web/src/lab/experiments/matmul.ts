import { BACKENDS } from "../../api/types";
import { formatNumber } from "../../format";
import { plainRecipe } from "../../measure/schedule/recipe";
import { grouped, haveIntervals, isClearlyFaster } from "../conclusions";
import type { Experiment, Point } from "../experiment";
import { noise, product } from "../plain";

const factors = (side: number): [Float32Array, Float32Array] => [noise(side * side, 101), noise(side * side, 102)];
const gigaflops = (side: number): number => (2 * side ** 3) / 1e9;
const atSize = (side: number): string => `${side}×${side}`;

export const matmul: Experiment = {
  name: "matmul",
  question: "When does the GPU win?",
  about:
    "Products of two square matrices that are already on the backend, by size and by the number of WASM's threads.",
  sizes: [64, 128, 256, 512, 1024, 2048],
  sizeTitle: "Side of the matrices",
  atSize,
  rate: { unit: "GFLOP/s", workOf: gigaflops },
  input: (side, seed) => noise(side, seed),
  variants: [
    {
      title: "matrix product",
      backends: BACKENDS,
      prepare(tf, side) {
        const [a, b] = factors(side);
        const [left, right] = [tf.tensor2d(a, [side, side]), tf.tensor2d(b, [side, side])];
        // A vector times the product depends on all of it, and is little to read back or to check.
        return (vector) => tf.matMul(tf.tensor2d(vector, [1, side]), tf.matMul(left, right));
      },
      expected(vector, side) {
        const [a, b] = factors(side);
        return product(product(vector, a, side), b, side);
      },
    },
  ],
  // TF.js gives WASM at most half the cores.
  recipes: (backend, cores) =>
    backend === "wasm"
      ? [1, 2, 4, 8]
          .filter((count) => count === 1 || count <= cores / 2)
          .map((threads) => ({ ...plainRecipe(backend), threads }))
      : [plainRecipe(backend)],
  conclude(points) {
    const rate = ({ size, time }: Point): number => (1000 * gigaflops(size)) / time.value;
    if (!haveIntervals(points)) {
      return grouped(points, ({ series }) => series).map(([series, own]) => {
        const last = own.at(-1) as Point;
        return `On ${series}, at ${atSize(last.size)}, one trial gave ${formatNumber(rate(last))} GFLOP/s.`;
      });
    }
    const [best] = [...points].sort((a, b) => rate(b) - rate(a));
    const wasm = points.filter(({ run }) => run.recipe.backend === "wasm");
    const gpus = points.filter(({ run }) => run.recipe.backend.startsWith("web"));
    const races = grouped(gpus, ({ series }) => series).flatMap(([series, own]) => {
      const raced = own.filter(({ size }) => wasm.some((other) => other.size === size));
      const lost = raced.findLast((point) => wasm.some((x) => x.size === point.size && !isClearlyFaster(point, x)));
      const won = raced.find(({ size }) => size > (lost?.size ?? 0));
      if (won) return `${series} beats WASM from ${atSize(won.size)}.`;
      return lost ? `${series} does not beat WASM up to ${atSize(lost.size)}, the largest that both reached.` : [];
    });
    return best
      ? [`The highest rate is ${formatNumber(rate(best))} GFLOP/s: ${best.series}, at ${atSize(best.size)}.`, ...races]
      : [];
  },
};
