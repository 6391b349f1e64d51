import type { DType } from "../../arrays.js";
import { heldAs } from "../../model/tfjs-format.js";
import { apply, cast, filled, reshape } from "../build.js";
import { BINARY, UNARY } from "../expressions/formulas.js";
import { identityOf } from "../primitives.js";
import { dtypeOf, isImmediate, type Tensor } from "../tensor.js";
import { broadcast, broadcastShape } from "../views.js";
import { unlessByZero } from "./integers.js";
import { writeRow } from "./lists.js";
import { attr, named, type Op, type Ops } from "./op.js";

const sum: Op = (inputs) => inputs.reduce((total, x) => apply("Add", total, x));

/** Both bounds are parameters, so that Relu and Relu6 share their shaders. */
const clamp = (x: Tensor, highest = identityOf("Minimum", dtypeOf(x))): Tensor => apply("Clamp", x, 0, highest);

/** Before a quotient is rounded to a whole number: a GPU's is a little off, and would then be off by 1. */
function toLastDigit(x: Tensor): Tensor {
  const { writer, dtype } = x.storage;
  if (writer?.kind === "elementwise" && writer.formula === "RealDiv" && dtype === "float32")
    writer.formula = "ExactDiv";
  return x;
}

export const ELEMENTWISE: Ops = {
  ...Object.fromEntries([...UNARY, ...BINARY].map((name): [string, Op] => [name, (inputs) => apply(name, ...inputs)])),
  ...named("AddN AddV2 BiasAdd", sum),
  ...named("Ceil Floor Round", ([x], { op }) => apply(op as "Floor", toLastDigit(x))),
  ...named("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", ([x, scale, offset, mean, variance], node) => {
    const factor = apply("Mul", scale, apply("Rsqrt", apply("Add", variance, attr(node, "epsilon", 1e-4))));
    return apply("Add", apply("Mul", apply("Sub", x, mean), factor), offset);
  }),
  Cast: ([x], node) => cast(toLastDigit(x), heldAs(attr(node, "DstT", "")) as DType),
  ClipByValue: ([x, lowest, highest]) => apply("Clamp", x, lowest, highest),
  Div: ([a, b]) => apply("RealDiv", a, b),
  FloorDiv: ([a, b]) =>
    dtypeOf(a) === "float32"
      ? apply("Floor", toLastDigit(apply("RealDiv", a, b)))
      : unlessByZero(apply("FloorDiv", a, b), b),
  FloorMod: ([a, b]) => unlessByZero(apply("FloorMod", a, b), b),
  LeakyRelu: ([x], node) => apply("Prelu", x, attr(node, "alpha", 0.2)),
  LogicalAnd: ([a, b]) => apply("Minimum", a, b),
  LogicalOr: ([a, b]) => apply("Maximum", a, b),
  OnesLike: ([x]) => filled(x.shape, 1, dtypeOf(x)),
  Pow: ([x, exponent]) => power(x, exponent),
  Relu: ([x]) => clamp(x),
  Relu6: ([x]) => clamp(x, 6),
  Select([condition, a, b]) {
    const perRow = a.shape.map((side, axis) => (axis < condition.shape.length ? side : 1));
    return apply("Select", reshape(condition, perRow), a, b);
  },
  SelectV2: ([condition, a, b]) => writeRow(condition, a, b) ?? apply("Select", condition, a, b),
  SquaredDifference: ([a, b]) => apply("Square", apply("Sub", a, b)),
  ZerosLike: ([x]) => filled(x.shape, 0, dtypeOf(x)),
};

function power(x: Tensor, exponent: Tensor): Tensor {
  const fixed = isImmediate(exponent) && exponent.storage.values?.[exponent.offset];
  if (fixed !== 2 && fixed !== 3) return apply("Pow", x, exponent);
  const square = apply("Square", broadcast(x, broadcastShape([x.shape, exponent.shape])));
  return fixed === 2 ? square : apply("Mul", square, x);
}
