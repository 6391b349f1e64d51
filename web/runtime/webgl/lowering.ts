// What WebGL asks of its plans. A fragment can write only its own texel, and can wait for no other. So what a compute
// shader does in one kernel, by walking a row or by writing anywhere, takes a few passes here.
import { at, sizeOf } from "../arrays.js";
import { apply, reshape } from "../plan/build.js";
import { pad } from "../plan/ops/slices.js";
import { identityOf } from "../plan/primitives.js";
import { BASELINE, type Target } from "../plan/target.js";
import { computed, dtypeOf, isWhole, type Primitive, scalar, type Tensor } from "../plan/tensor.js";
import { slice } from "../plan/views.js";
import { MOST_TEXTURES } from "./gpu.js";

export const TARGET: Target = {
  ...BASELINE,
  mostBuffers: MOST_TEXTURES,
  widestFusedRow: 0,
  widestHead: 0,
  rowAlignment: 4,
  lacksByteProducts: true,
  // A copy to a part of a storage leaves most of its fragments idle, so it does no other work.
  canFuse: (steps) =>
    steps.every(({ output }) => isWhole(output)) && steps.filter(({ kind }) => kind === "reduce").length < 2,
  lower(primitive) {
    if (primitive.kind === "scan") return byDoubling(primitive);
    if (primitive.kind === "scatter") return withOrder(primitive);
    return primitive.kind === "topK" && !primitive.merge ? byMerging(primitive) : primitive;
  },
};

/** Each step combines every element with the one that is 1, 2, 4, … places before it. */
function byDoubling({ inputs, output, reducer, isExclusive }: Primitive<"scan">): Primitive {
  const length = at(output.shape, -1);
  const identity = scalar(identityOf(reducer, dtypeOf(output)), dtypeOf(output));
  const shifted = (x: Tensor, gap: number): Tensor =>
    pad(slice(x, -1, 0, length - gap), x.shape.flatMap(() => [0, 0]).with(-2, gap), identity);
  let totals = isExclusive ? shifted(at(inputs, 0), 1) : at(inputs, 0);
  for (let gap = 1; gap < length; gap *= 2) totals = apply(reducer, shifted(totals, gap), totals);
  return { kind: "elementwise", formula: "Cast", inputs: [totals], output };
}

/** Each pass merges sorted runs in pairs. */
function byMerging({ inputs, output }: Primitive<"topK">): Primitive {
  const x = at(inputs, 0);
  const count = at(output.shape, 1);
  let [run, runs] = [1, [] as Tensor[]];
  for (; 2 * run < at(x.shape, 1); run *= 2)
    runs = [computed("topK", [x, ...runs], "int32", x.shape, { merge: { run, count } })];
  return { kind: "topK", inputs: [x, ...runs], output, merge: { run, count } };
}

function withOrder(primitive: Primitive<"scatter">): Primitive {
  const indices = at(primitive.inputs, 1);
  const row = reshape(indices, [1, sizeOf(indices.shape)]);
  return { ...primitive, inputs: [...primitive.inputs, computed("topK", [row], "int32", row.shape, {})] };
}
