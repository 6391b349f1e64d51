// Each elementwise formula on vectors of four. A bool is an integer, 0 or 1.
import { at, type DType } from "../arrays.js";
import type { Formula } from "../plan/primitives.js";
import { type Double, f32x4, f64, i32x4, type Vector, v128 } from "./assembly/instructions.js";
import { callMath, type MATH } from "./assembly/module.js";
import type { Routine } from "./assembly/routine.js";
import { erf, exp, expm1, log, log1p, tanh } from "./functions.js";

/** Its operands are variables. */
type Writer = (f: Routine, a: Vector, b: Vector, c: Vector) => Vector;
type Writers = Partial<Record<Formula, Writer>>;

const asBool = (f: Routine, mask: Vector): Vector => v128.and(mask, f.integers(1));

/** One lane at a time, in double precision, which holds any 32-bit integer exactly. */
const byLane =
  (type: typeof f32x4 | typeof i32x4, compute: (a: Double, b: Double) => Double): Writer =>
  (_, a, b = a) =>
    [0, 1, 2, 3].reduce(
      (result, lane) => type.withDouble(result, lane, compute(type.laneAsDouble(a, lane), type.laneAsDouble(b, lane))),
      a,
    );

const floorDivide = (a: Double, b: Double): Double => f64.floor(f64.div(a, b));

/** Those that are written alike for both types. */
const common = (type: typeof f32x4 | typeof i32x4): Writers => ({
  Abs: (_, a) => type.abs(a),
  Add: (_, a, b) => type.add(a, b),
  Clamp: (_, a, lowest, highest) => type.max(type.min(a, highest), lowest),
  Equal: (f, a, b) => asBool(f, type.eq(a, b)),
  Greater: (f, a, b) => asBool(f, type.lt(b, a)),
  GreaterEqual: (f, a, b) => asBool(f, type.le(b, a)),
  Less: (f, a, b) => asBool(f, type.lt(a, b)),
  LessEqual: (f, a, b) => asBool(f, type.le(a, b)),
  Mul: (_, a, b) => type.mul(a, b),
  Neg: (_, a) => type.neg(a),
  NotEqual: (f, a, b) => asBool(f, type.ne(a, b)),
  Square: (_, a) => type.mul(a, a),
  Sub: (_, a, b) => type.sub(a, b),
});

const { abs, add, div, eq, lt, max, min, mul, ne, neg } = f32x4;

const ifPositive = (f: Routine, a: Vector, otherwise: Vector): Vector => v128.select(lt(f.floats(0), a), a, otherwise);

/** JavaScript's remainder is exact, and has the sign of `a`. */
const floorRemainder: Writer = (f, a, b) => {
  const rest = f.vector(byLane(f32x4, (...lanes) => callMath("remainder", lanes))(f, a, b, b));
  const isOpposite = v128.select(lt(b, f.floats(0)), lt(f.floats(0), rest), lt(rest, f.floats(0)));
  return v128.select(isOpposite, add(rest, b), rest);
};

/** JavaScript gives NaN for 1 to the power of NaN, and for ±1 to that of infinity. */
const power: Writer = (f, a, b) => {
  const isOne = eq(v128.select(eq(abs(b), f.floats(Infinity)), abs(a), a), f.floats(1));
  return v128.select(isOne, f.floats(1), byLane(f32x4, (...lanes) => callMath("pow", lanes))(f, a, b, b));
};

/** Any that is not here is the function of that name in JavaScript's `Math`. */
const ON_FLOATS: Writers = {
  ...common(f32x4),
  Ceil: (_, a) => f32x4.ceil(a),
  Elu: (f, a) => ifPositive(f, a, expm1(f, a)),
  Erf: erf,
  ExactDiv: (_, a, b) => div(a, b),
  Exp: exp,
  Expm1: expm1,
  Floor: (_, a) => f32x4.floor(a),
  FloorMod: floorRemainder,
  IsFinite: (f, a) => asBool(f, lt(abs(a), f.floats(Infinity))),
  IsInf: (f, a) => asBool(f, eq(abs(a), f.floats(Infinity))),
  IsNan: (f, a) => asBool(f, ne(a, a)),
  Log: log,
  Log1p: log1p,
  // A mask with all its bits set is NaN.
  Maximum: (_, a, b) => v128.or(max(a, b), ne(b, b)),
  Minimum: (_, a, b) => v128.or(min(a, b), ne(b, b)),
  Pow: power,
  Prelu: (f, a, b) => ifPositive(f, a, mul(a, b)),
  RealDiv: (_, a, b) => div(a, b),
  Reciprocal: (f, a) => div(f.floats(1), a),
  Round: (_, a) => f32x4.nearest(a),
  Rsqrt: (f, a) => div(f.floats(1), f32x4.sqrt(a)),
  Selu: (f, a) => mul(f.floats(1.05070099), ifPositive(f, a, mul(f.floats(1.67326324), expm1(f, a)))),
  Sigmoid: (f, a) => div(f.floats(1), add(f.floats(1), exp(f, neg(a)))),
  Sign: (f, a) => v128.select(lt(f.floats(0), abs(a)), v128.or(f.floats(1), v128.and(a, f.floats(-0))), a),
  Softplus: (f, a) => add(max(a, f.floats(0)), log1p(f, f.vector(exp(f, neg(abs(a)))))),
  Sqrt: (_, a) => f32x4.sqrt(a),
  Tanh: tanh,
};

const divideIntegers = byLane(i32x4, f64.div);

const ON_INTEGERS: Writers = {
  ...common(i32x4),
  FloorDiv: byLane(i32x4, floorDivide),
  FloorMod: byLane(i32x4, (a, b) => f64.sub(a, f64.mul(floorDivide(a, b), b))),
  LogicalNot: (f, a) => i32x4.sub(f.integers(1), a),
  Maximum: (_, a, b) => i32x4.max(a, b),
  Minimum: (_, a, b) => i32x4.min(a, b),
  RealDiv: divideIntegers,
  Reciprocal: (f, a) => divideIntegers(f, f.integers(1), a, a),
  Round: (_, a) => a,
  Sign: (f, a) => i32x4.max(i32x4.min(a, f.integers(1)), f.integers(-1)),
};

function cast(f: Routine, x: Vector, from: DType, to: DType): Vector {
  if (from === to) return x;
  if (to === "bool") return asBool(f, (from === "float32" ? f32x4 : i32x4).ne(x, f.integers(0)));
  if (to === "float32") return f32x4.fromIntegers(x);
  return from === "float32" ? i32x4.fromFloats(x) : x;
}

/** `from` is the first operand's type, and `to` the result's. The operands must be variables. */
export function expression(f: Routine, formula: Formula, operands: Vector[], from: DType, to = from): Vector {
  const a = at(operands, 0);
  const b = at(operands, 1);
  const c = at(operands, 2);
  if (formula === "Cast") return cast(f, a, from, to);
  if (formula === "Select") return v128.select(i32x4.eq(a, f.integers(0)), c, b);
  const imported = (...lanes: Double[]): Double =>
    callMath(formula.toLowerCase() as (typeof MATH)[number], lanes.slice(0, operands.length));
  const writer = from === "float32" ? (ON_FLOATS[formula] ?? byLane(f32x4, imported)) : ON_INTEGERS[formula];
  return (writer as Writer)(f, a, b, c);
}
