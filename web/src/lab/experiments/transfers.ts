import type { Tensor } from "@tensorflow/tfjs-core";
import type { Tf } from "../../../loader/tfjs/library";
import { formatBytes, formatMs } from "../../format";
import { fastestVariant, grouped } from "../conclusions";
import { type Experiment, readBack, type Values, type Variant } from "../experiment";
import { at, noise, product } from "../plain";

const [CELL, CELL_AREA, PROBES] = [16, 256, 16];
const [REFINER, HEAD] = [noise(CELL_AREA * CELL_AREA, 101, 0.1), noise(CELL_AREA * 4, 102)];
const atSize = (side: number): string => `with a frame of ${side}×${side}`;

/** Noise, with one bright cell for the detector to find. */
function frame(side: number, seed: number): Float32Array {
  const bright = (3 + 5 * seed) % (side / CELL) ** 2;
  return noise(side * side, seed).map((value, index) => value + (cellOf(index, side) === bright ? 1 : 0));
}

const cellOf = (index: number, side: number): number =>
  Math.floor(index / side / CELL) * (side / CELL) + Math.floor((index % side) / CELL);

const probes = (side: number): number[] => Array.from({ length: PROBES }, (_, k) => k * ((side * side) / PROBES) + k);

const upload: Variant = {
  title: "upload",
  // A few values come back, to show that it arrived.
  prepare: (tf, side) => (input) => tf.gather(tf.tensor1d(input), tf.tensor1d(probes(side), "int32")),
  expected: (input, side) => probes(side).map((index) => at(input, index)),
};

const readback: Variant = {
  title: "readback",
  prepare(tf, side) {
    const resident = tf.tensor1d(noise(side * side, 103));
    // TF.js keeps what it has read once, so the quickest of ops makes something new.
    return () => tf.neg(resident);
  },
  expected: (_, side) => noise(side * side, 103).map((value) => -value),
};

/** Score the cells, refine the best one's pixels, and give a box. */
function detector(tf: Tf, side: number) {
  const [refiner, head] = [tf.tensor2d(REFINER, [CELL_AREA, CELL_AREA]), tf.tensor2d(HEAD, [CELL_AREA, 4])];
  const across = side / CELL;
  const cells = (input: Values): Tensor =>
    tf.reshape(tf.transpose(tf.tensor(input, [across, CELL, across, CELL]), [0, 2, 1, 3]), [-1, CELL_AREA]);
  return {
    cells,
    score: (all: Tensor): Tensor => tf.mean(all, 1),
    refine: (crop: Tensor): Tensor => tf.matMul(crop, refiner),
    box: (features: Tensor): Tensor => tf.matMul(features, head),
  };
}

function detected(input: Values, side: number): Float64Array {
  const cells = Array.from({ length: (side / CELL) ** 2 }, (): number[] => []);
  for (const [index, value] of input.entries()) cells[cellOf(index, side)]?.push(value);
  const sum = (cell: number[]): number => cell.reduce((a, b) => a + b);
  const best = cells.reduce((a, b) => (sum(b) > sum(a) ? b : a));
  return product(
    product(best, REFINER, CELL_AREA).map((value) => Math.max(value, 0)),
    HEAD,
    CELL_AREA,
  );
}

const throughJavaScript: Variant = {
  title: "chain through JavaScript",
  prepare(tf, side) {
    const { cells, score, refine, box } = detector(tf, side);
    return async (input) => {
      const scores = await readBack(tf, () => score(cells(input)));
      const best = scores.reduce((most, value, index) => (value > at(scores, most) ? index : most), 0);
      const corner = Math.floor((best * CELL) / side) * CELL * side + ((best * CELL) % side);
      const crop = new Float32Array(CELL_AREA).map((_, k) =>
        at(input, corner + Math.floor(k / CELL) * side + (k % CELL)),
      );
      const features = await readBack(tf, () => refine(tf.tensor2d(crop, [1, CELL_AREA])));
      return readBack(tf, () =>
        box(
          tf.tensor2d(
            features.map((value) => Math.max(value, 0)),
            [1, CELL_AREA],
          ),
        ),
      );
    };
  },
  expected: detected,
};

const onTheBackend: Variant = {
  title: "chain that stays put",
  prepare(tf, side) {
    const { cells, score, refine, box } = detector(tf, side);
    return (input) => {
      const all = cells(input);
      return box(tf.relu(refine(tf.gather(all, tf.reshape(tf.argMax(score(all)), [1])))));
    };
  },
  expected: detected,
};

export const transfers: Experiment = {
  name: "transfers",
  question: "What does moving data cost?",
  about:
    "Uploading a frame, and reading one back. Then a detector of three stages, with JavaScript between the stages, against one that stays on the backend.",
  sizes: [64, 256, 1024],
  sizeTitle: "Side of the frame",
  atSize,
  input: frame,
  variants: [upload, readback, throughJavaScript, onTheBackend],
  conclude(points) {
    const moves = points.filter(({ variant }) => [upload.title, readback.title].includes(variant));
    const costs = grouped(moves, ({ series }) => series).map(([series, own]) => {
      const largest = grouped(own, ({ variant }) => variant).flatMap(([, each]) => each.slice(-1));
      const each = largest.map(
        ({ variant, size, time }) => `${formatMs(time.value)} for the ${variant} of ${formatBytes(4 * size * size)}`,
      );
      return `${series} takes ${each.join(", and ")}.`;
    });
    return [
      ...costs,
      ...fastestVariant(
        points.filter((point) => !moves.includes(point)),
        atSize,
      ),
    ];
  },
};
