// Prints the expressions of plan/expressions/ as WebAssembly, on vectors of four. A mask has all of a lane's bits set.
import { at, type DType } from "../arrays.js";
import { type Printer, print } from "../plan/expressions/form.js";
import { expressionOf, type Formula } from "../plan/expressions/formulas.js";
import { type Double, f32x4, f64, i32x4, type Vector, v128 } from "./assembly/instructions.js";
import { callMath, type MATH } from "./assembly/module.js";
import type { Routine } from "./assembly/routine.js";
import { exp, expm1, expUpToZero, log } from "./functions.js";

/** `from` has each operand's type, and `to` is the result's. The operands must be variables. */
export function expression(
  f: Routine,
  formula: Formula,
  operands: Vector[],
  from: readonly DType[],
  to: DType,
): Vector {
  return print(expressionOf(formula, from, to), {
    operand: (index) => at(operands, index),
    number: (value, type) => (type === "float" ? f.floats(value) : f.integers(value)),
    operations: { float: onFloats(f), int: ON_INTS, mask: onMasks(f) },
    keep: (code) => f.vector(code),
  });
}

/** For a formula of two operands of one type. */
export const combine = (f: Routine, formula: Formula, a: Vector, b: Vector, dtype: DType): Vector =>
  expression(f, formula, [a, b], [dtype, dtype], dtype);

type Operations = Printer<Vector>["operations"];
type Lanes = typeof f32x4 | typeof i32x4;

/** One lane at a time, in double precision, which holds any 32-bit integer exactly. */
const byLane =
  (type: Lanes, compute: (...lanes: Double[]) => Double) =>
  (...operands: Vector[]): Vector =>
    [0, 1, 2, 3].reduce(
      (result, lane) => type.withDouble(result, lane, compute(...operands.map((x) => type.laneAsDouble(x, lane)))),
      at(operands, 0),
    );

const inJavaScript = (name: (typeof MATH)[number]) => byLane(f32x4, (...lanes) => callMath(name, lanes));

const onNumbers = (type: Lanes) => ({
  abs: type.abs,
  add: type.add,
  clamp: (x: Vector, lowest: Vector, highest: Vector) => type.max(type.min(x, highest), lowest),
  equal: type.eq,
  less: type.lt,
  lessOrEqual: type.le,
  multiply: type.mul,
  negate: type.neg,
  subtract: type.sub,
});

function onFloats(f: Routine): Operations["float"] {
  const { abs, div, eq, lt, ne, sqrt } = f32x4;
  return {
    ...onNumbers(f32x4),
    atan2: inJavaScript("atan2"),
    ceil: f32x4.ceil,
    cos: inJavaScript("cos"),
    divide: div,
    divideExactly: div,
    exp: (x) => exp(f, x),
    expm1: (x) => expm1(f, x),
    expUpToZero: (x) => expUpToZero(f, x),
    floor: f32x4.floor,
    isFinite: (x) => lt(abs(x), f.floats(Infinity)),
    isNan: (x) => ne(x, x),
    log: (x) => log(f, x),
    // A float with all its bits set is NaN.
    max: (a, b) => v128.or(f32x4.max(a, b), ne(b, b)),
    min: (a, b) => v128.or(f32x4.min(a, b), ne(b, b)),
    multiplyAdd: (a, b, c) => f.multiplyAdd(a, b, c),
    nanWhere: v128.or,
    pow(x, y) {
      // JavaScript gives NaN for 1 to the power of NaN, and for ±1 to that of infinity.
      const isOne = eq(v128.select(eq(abs(y), f.floats(Infinity)), abs(x), x), f.floats(1));
      return v128.select(isOne, f.floats(1), inJavaScript("pow")(x, y));
    },
    remainder: inJavaScript("remainder"),
    round: f32x4.nearest,
    rsqrt: (x) => div(f.floats(1), sqrt(x)),
    sin: inJavaScript("sin"),
    sqrt,
    toInt: i32x4.fromFloats,
    withSign: (size, x) => v128.select(f.floats(-0), x, size),
  };
}

const ON_INTS: Operations["int"] = {
  ...onNumbers(i32x4),
  divide: byLane(i32x4, f64.div),
  floorDivide: byLane(i32x4, (a, b) => f64.floor(f64.div(a, b))),
  max: i32x4.max,
  min: i32x4.min,
  toFloat: f32x4.fromIntegers,
};

const onMasks = (f: Routine): Operations["mask"] => ({
  and: v128.and,
  not: (mask) => v128.andNot(f.integers(-1), mask),
  or: v128.or,
  select: v128.select,
  toInt: (mask) => v128.and(mask, f.integers(1)),
});
