// A product with a long sum and few outputs has too few tiles to fill a GPU. So its sum is split:
//
//   [M, K] @ [K, N]    →    the sum over P of    [P, M, K / P] @ [P, K / P, N]
import { at, sizeOf } from "../arrays.js";
import { reduce, reshape } from "../plan/build.js";
import { matmul } from "../plan/ops/linear.js";
import type { Primitive, Tensor } from "../plan/tensor.js";
import { swapAxes } from "../plan/views.js";

const MOST_OUTPUTS = 2 ** 15;
const SHORTEST_SUM = 2048;
const PARTS = [16, 8, 4, 2];

export function splitLongSum(primitive: Primitive): Primitive {
  if (primitive.kind !== "matmul") return primitive;
  const { output } = primitive;
  const [left, right] = primitive.inputs as [Tensor, Tensor];
  const depth = at(left.shape, -1);
  // Each part is still whole vectors.
  const parts = PARTS.find((count) => depth % (4 * count) === 0);
  if (!parts || depth < SHORTEST_SUM || sizeOf(output.shape) > MOST_OUTPUTS) return primitive;
  const split = (x: Tensor, axis: number): Tensor => reshape(x, x.shape.toSpliced(axis, 1, parts, depth / parts));
  const partial = matmul(swapAxes(split(left, -1), -3, -2), split(right, -2));
  const total = reshape(reduce("Add", partial, [partial.shape.length - 3]), output.shape);
  return { kind: "elementwise", formula: "Cast", inputs: [total], output };
}
