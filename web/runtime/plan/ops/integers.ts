// Integer arithmetic that Python would refuse, or would do in more than 32 bits, refuses its input here.
import { times } from "../../arrays.js";
import { apply, cast, contiguous, reduce, reshape } from "../build.js";
import { computed, dtypeOf, isKnown, known, numberOf, type Tensor } from "../tensor.js";
import { check } from "../views.js";
import { attr, type Inputs, type Op } from "./op.js";

/** The same integers, from a plan that fails if any of `isWrong` is true. */
function refusing(result: Tensor, isWrong: Tensor, problem: string): Tensor {
  const axes = times(isWrong.shape.length, (axis) => axis);
  const index = reshape(cast(reduce("Maximum", isWrong, axes), "int32"), [1, 1]);
  if (isKnown(index)) {
    check(!numberOf(index), () => `it ${problem}`);
    return result;
  }
  // A gather reports an index that is out of range, and this table has room for none but 0.
  const zero = computed("gather", [known("int32", [1, 1, 1, 1], [0]), contiguous(index)], "int32", [1, 1], { problem });
  return apply("Add", result, reshape(zero, []));
}

/** Lowered ops may divide by a size of 0 where there is nothing to divide, so only data is checked. */
export const unlessByZero = (result: Tensor, divisor: Tensor): Tensor =>
  dtypeOf(result) === "int32" && !isKnown(divisor)
    ? refusing(result, apply("Equal", divisor, 0), "divides an integer by zero")
    : result;

const OVERFLOWS = "gives an integer that needs more than the 32 bits of a browser";

/** The converter marks each node whose integers had 64 bits, and may need them. Floats tell whether they did. */
export const unlessOverflowing =
  (op: Op): Op =>
  (inputs, node, tracing) => {
    const result = op(inputs, node, tracing) as Tensor;
    if (!attr(node, "_is_64_bit", false)) return result;
    if (node.op === "Cast") {
      // Past 64 bits Python has no answer either, and a model may cast such a value only to drop it.
      const size = apply("Abs", inputs[0]);
      const isLost = apply("Minimum", apply("Greater", size, 2 ** 31 - 128), apply("Less", size, 2 ** 63));
      return refusing(result, isLost, OVERFLOWS);
    }
    const floats = inputs.map((x) => cast(x, "float32"));
    const rough = op(floats as Inputs, node, tracing) as Tensor;
    // Each overflow moves the result by 2³².
    const distance = apply("Abs", apply("Sub", rough, cast(result, "float32")));
    return refusing(result, apply("Greater", distance, 2 ** 31), OVERFLOWS);
  };
