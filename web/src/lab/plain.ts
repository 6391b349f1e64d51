// Seeded data, and sums in plain JavaScript, for experiments to check TF.js against.

/** From -1 to 1, times `scale`. */
export function noise(count: number, seed: number, scale = 1): Float32Array {
  let state = Math.imul(seed + 1, 0x9e3779b1) || 1;
  return new Float32Array(count).map(() => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (scale * state) / 2 ** 31;
  });
}

export const at = (values: ArrayLike<number>, index: number): number => values[index] ?? 0;

/** Of two row-major matrices. `inner` is the size that they share. */
export function product(a: ArrayLike<number>, b: ArrayLike<number>, inner: number): Float64Array {
  const [rows, columns] = [a.length / inner, b.length / inner];
  const result = new Float64Array(rows * columns);
  for (let row = 0; row < rows; row++) {
    for (let k = 0; k < inner; k++) {
      const factor = at(a, row * inner + k);
      for (let column = 0, to = row * columns; column < columns; column++, to++) {
        result[to] = at(result, to) + factor * at(b, k * columns + column);
      }
    }
  }
  return result;
}

export interface Dense {
  weights: Float32Array;
  bias: Float32Array;
}

/** Square layers, scaled so that values neither fade nor grow on their way through. */
export const denseLayers = (count: number, width: number, seed: number): Dense[] =>
  Array.from({ length: count }, (_, layer) => ({
    weights: noise(width * width, seed + layer, Math.sqrt(6 / width)),
    bias: noise(width, seed + count + layer, 0.1),
  }));

/** Each layer ends in a ReLU. */
export function throughLayers(input: ArrayLike<number>, layers: readonly Dense[]): ArrayLike<number> {
  return layers.reduce(
    (x, { weights, bias }) =>
      product(x, weights, bias.length).map((sum, index) => Math.max(sum + at(bias, index % bias.length), 0)),
    input,
  );
}
