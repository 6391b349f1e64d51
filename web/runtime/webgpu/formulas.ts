// Each elementwise formula in WGSL, on vectors of four. A bool is an integer, 0 or 1.
import { at, type DType } from "../arrays.js";
import type { Formula } from "../plan/primitives.js";

type Template = (a: string, b: string, c: string) => string;
type Templates = Partial<Record<Formula, Template>>;

const elu = (a: string, scale: number): string => `select(${scale} * exp_minus_1(${a}), ${a}, ${a} > vec4(0.0))`;
/** The other short side of a right triangle whose longest is 1. */
const otherSide = (a: string): string => `square_root((1.0 - ${a}) * (1.0 + ${a}))`;

/** Written alike for operands of any type. */
const COMMON: Templates = {
  Abs: (a) => `abs(${a})`,
  Add: (a, b) => `${a} + ${b}`,
  Equal: (a, b) => `vec4i(${a} == ${b})`,
  Greater: (a, b) => `vec4i(${a} > ${b})`,
  GreaterEqual: (a, b) => `vec4i(${a} >= ${b})`,
  IsFinite: (a) => `vec4i(is_finite(${a}))`,
  IsInf: (a) => `vec4i(is_infinite(${a}))`,
  IsNan: (a) => `vec4i(is_nan(${a}))`,
  Less: (a, b) => `vec4i(${a} < ${b})`,
  LessEqual: (a, b) => `vec4i(${a} <= ${b})`,
  Mul: (a, b) => `${a} * ${b}`,
  Neg: (a) => `-${a}`,
  // WGSL's != may be false for NaN.
  NotEqual: (a, b) => `1 - vec4i(${a} == ${b})`,
  Select: (a, b, c) => `select(${c}, ${b}, ${a} != vec4(0))`,
  Square: (a) => `${a} * ${a}`,
  Sub: (a, b) => `${a} - ${b}`,
};

/** They call the functions of functions.ts. */
const GIVING_FLOATS: Templates = {
  ...COMMON,
  Acos: (a) => `angle_of(${otherSide(a)}, ${a})`,
  Acosh: (a) => `area_cosine(${a})`,
  Asin: (a) => `angle_of(${a}, ${otherSide(a)})`,
  Asinh: (a) => `area_sine(${a})`,
  Atan: (a) => `angle_of(${a}, vec4(1.0))`,
  Atan2: (a, b) => `angle_of(${a}, ${b})`,
  Atanh: (a) => `0.5 * (log_1_plus(${a}) - log_1_plus(-${a}))`,
  Ceil: (a) => `ceil(${a})`,
  Clamp: (a, b, c) => `unless_nan(${a}, max(min(${a}, ${c}), ${b}))`,
  Cos: (a) => `turned_sine(${a}, 1u)`,
  Cosh: (a) => `half_exp(${a}) + half_exp(-${a})`,
  Elu: (a) => elu(a, 1),
  Erf: (a) => `error_function(${a})`,
  ExactDiv: (a, b) => `divide_exactly(${a}, ${b})`,
  Exp: (a) => `exponential(${a})`,
  Expm1: (a) => `exp_minus_1(${a})`,
  Floor: (a) => `floor(${a})`,
  FloorMod: (a, b) => `floor_remainder(${a}, ${b})`,
  Log: (a) => `logarithm(${a})`,
  Log1p: (a) => `log_1_plus(${a})`,
  Maximum: (a, b) => `unless_nan(${a}, unless_nan(${b}, max(${a}, ${b})))`,
  Minimum: (a, b) => `unless_nan(${a}, unless_nan(${b}, min(${a}, ${b})))`,
  Pow: (a, b) => `power(${a}, ${b})`,
  Prelu: (a, b) => `select(${a} * ${b}, ${a}, ${a} > vec4(0.0))`,
  RealDiv: (a, b) => `divide(${a}, ${b})`,
  Reciprocal: (a) => `divide(vec4(1.0), ${a})`,
  Round: (a) => `round(${a})`,
  Rsqrt: (a) => `inverse_root(${a})`,
  Selu: (a) => `1.05070099 * ${elu(a, 1.67326324)}`,
  Sigmoid: (a) => `sigmoid(${a})`,
  Sign: (a) => `unless_nan(${a}, sign(${a}))`,
  Sin: (a) => `turned_sine(${a}, 0u)`,
  Sinh: (a) => `hyperbolic_sine(${a})`,
  Softplus: (a) => `max(${a}, vec4(0.0)) + log_1_plus(exp_up_to_zero(-abs(${a})))`,
  Sqrt: (a) => `square_root(${a})`,
  Tan: (a) => `turned_sine(${a}, 0u) / turned_sine(${a}, 1u)`,
  Tanh: (a) => `hyperbolic_tangent(${a})`,
};

const GIVING_INTEGERS: Templates = {
  ...COMMON,
  Clamp: (a, b, c) => `max(min(${a}, ${c}), ${b})`,
  FloorDiv: (a, b) => `floor_quotient(${a}, ${b})`,
  FloorMod: (a, b) => `${a} - floor_quotient(${a}, ${b}) * ${b}`,
  LogicalNot: (a) => `1 - ${a}`,
  Maximum: (a, b) => `max(${a}, ${b})`,
  Minimum: (a, b) => `min(${a}, ${b})`,
  RealDiv: (a, b) => `${a} / ${b}`,
  Reciprocal: (a) => `1 / ${a}`,
  Round: (a) => a,
  Sign: (a) => `sign(${a})`,
};

/** `operands` are names, or calls. `dtype` is the result's. */
export function expression(formula: Formula, operands: readonly string[], dtype: DType): string {
  const a = at(operands, 0);
  const b = at(operands, 1);
  const c = at(operands, 2);
  if (formula === "Cast")
    return { float32: `vec4f(${a})`, bool: `vec4i(vec4<bool>(${a}))` }[dtype as string] ?? `vec4i(${a})`;
  return ((dtype === "float32" ? GIVING_FLOATS : GIVING_INTEGERS)[formula] as Template)(a, b, c);
}
