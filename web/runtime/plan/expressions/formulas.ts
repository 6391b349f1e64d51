// Every elementwise formula, once for all backends.
import { at, type DType } from "../../arrays.js";
import {
  abs,
  add,
  and,
  atan2,
  ceil,
  clamp,
  cos,
  divide,
  divideExactly,
  type Expression,
  equal,
  exp,
  expm1,
  expUpToZero,
  floor,
  floorDivide,
  isFiniteNumber,
  isNotANumber,
  less,
  lessOrEqual,
  log,
  max,
  min,
  multiply,
  negate,
  not,
  operand,
  or,
  pow,
  remainder,
  round,
  rsqrt,
  select,
  sin,
  sqrt,
  subtract,
  toFloat,
  toInt,
  withSign,
} from "./form.js";
import { acosh, asinh, cosh, erf, gelu, geluByTanh, log1p, sinh, square, tanh } from "./functions.js";

/** By the names of TensorFlow's ops. */
export const UNARY = [
  ...["Abs", "Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Ceil", "Cos", "Cosh", "Elu", "Erf", "Exp", "Expm1"],
  ...["Floor", "IsFinite", "IsInf", "IsNan", "Log", "Log1p", "LogicalNot", "Neg", "Reciprocal", "Round", "Rsqrt"],
  ...["Selu", "Sigmoid", "Sign", "Sin", "Sinh", "Softplus", "Sqrt", "Square", "Tan", "Tanh"],
] as const;
export const BINARY = [
  ...["Add", "Atan2", "Equal", "FloorDiv", "FloorMod", "Greater", "GreaterEqual", "Less", "LessEqual", "Maximum"],
  ...["Minimum", "Mul", "NotEqual", "Pow", "Prelu", "RealDiv", "Sub"],
] as const;

/** `Cast` to the same type is a copy. `ExactDiv` is `RealDiv` to the last digit. `FloorDiv` is for integers alone. */
export type Formula =
  (typeof UNARY)[number] | (typeof BINARY)[number] | "Cast" | "Clamp" | "ExactDiv" | "Gelu" | "GeluByTanh" | "Select";

type Formulas = Partial<Record<Formula, (a: Expression, b: Expression, c: Expression) => Expression>>;

const SELU_SCALE = 1.05070099;
const SELU_ALPHA = 1.67326324;

const isUnequal = (a: Expression, b: Expression | number): Expression => subtract(1, toInt(equal(a, b)));
const ifPositive = (x: Expression, otherwise: Expression): Expression => select(less(0, x), x, otherwise);
/** The other short side of a right triangle whose longest is 1. */
const otherSide = (x: Expression): Expression => sqrt(multiply(subtract(1, x), add(x, 1)));

/** It has the sign of the divisor, as in Python. */
function floorRemainder(a: Expression, b: Expression): Expression {
  const rest = remainder(a, b);
  const isOpposite = or(and(less(b, 0), less(0, rest)), and(less(0, b), less(rest, 0)));
  return select(isOpposite, add(rest, b), rest);
}

const ON_NUMBERS: Formulas = {
  Abs: abs,
  Add: add,
  Clamp: clamp,
  Equal: (a, b) => toInt(equal(a, b)),
  Greater: (a, b) => toInt(less(b, a)),
  GreaterEqual: (a, b) => toInt(lessOrEqual(b, a)),
  Less: (a, b) => toInt(less(a, b)),
  LessEqual: (a, b) => toInt(lessOrEqual(a, b)),
  Maximum: max,
  Minimum: min,
  Mul: multiply,
  Neg: negate,
  NotEqual: isUnequal,
  RealDiv: divide,
  Reciprocal: (x) => divide(1, x),
  Square: square,
  Sub: subtract,
};

const ON_FLOATS: Formulas = {
  ...ON_NUMBERS,
  Acos: (x) => atan2(otherSide(x), x),
  Acosh: acosh,
  Asin: (x) => atan2(x, otherSide(x)),
  Asinh: asinh,
  Atan: (x) => atan2(x, 1),
  Atan2: atan2,
  Atanh: (x) => multiply(subtract(log1p(x), log1p(negate(x))), 0.5),
  Ceil: ceil,
  Cos: cos,
  Cosh: cosh,
  Elu: (x) => ifPositive(x, expm1(x)),
  Erf: erf,
  ExactDiv: divideExactly,
  Exp: exp,
  Expm1: expm1,
  Floor: floor,
  FloorMod: floorRemainder,
  Gelu: gelu,
  GeluByTanh: geluByTanh,
  IsFinite: (x) => toInt(isFiniteNumber(x)),
  IsInf: (x) => toInt(not(or(isFiniteNumber(x), isNotANumber(x)))),
  IsNan: (x) => toInt(isNotANumber(x)),
  Log: log,
  Log1p: log1p,
  Pow: pow,
  Prelu: (x, slope) => ifPositive(x, multiply(x, slope)),
  Round: round,
  Rsqrt: rsqrt,
  Selu: (x) => multiply(ifPositive(x, multiply(expm1(x), SELU_ALPHA)), SELU_SCALE),
  Sigmoid: (x) => divide(1, add(exp(negate(x)), 1)),
  Sign: (x) => select(or(equal(x, 0), isNotANumber(x)), x, withSign(1, x)),
  Sin: sin,
  Sinh: sinh,
  Softplus: (x) => add(max(x, 0), log1p(expUpToZero(negate(abs(x))))),
  Sqrt: sqrt,
  Tan: (x) => divide(sin(x), cos(x)),
  Tanh: tanh,
};

const ON_INTS: Formulas = {
  ...ON_NUMBERS,
  FloorDiv: floorDivide,
  FloorMod: (a, b) => subtract(a, multiply(floorDivide(a, b), b)),
  LogicalNot: (x) => subtract(1, x),
  Round: (x) => x,
  Select: (condition, a, b) => select(equal(condition, 0), b, a),
  Sign: (x) => clamp(x, -1, 1),
};

function cast(x: Expression, from: DType, to: DType): Expression {
  if (from === to) return x;
  if (to === "bool") return isUnequal(x, 0);
  if (to === "float32") return toFloat(x);
  return from === "float32" ? toInt(x) : x;
}

/** `from` has each operand's type, and `to` is the result's. */
export function expressionOf(formula: Formula, from: readonly DType[], to: DType): Expression {
  const operands = from.map((dtype, index) => operand(index, dtype === "float32" ? "float" : "int"));
  if (formula === "Cast") return cast(at(operands, 0), at(from, 0), to);
  const define = (from[0] === "float32" ? ON_FLOATS : ON_INTS)[formula] as (...all: Expression[]) => Expression;
  return define(...operands);
}
