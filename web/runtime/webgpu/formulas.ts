// Each elementwise formula in WGSL, on vectors of four. A bool is an integer, 0 or 1.
import { at, type DType } from "../arrays.js";
import type { Formula } from "../plan/primitives.js";

// WGSL's own functions may overflow, or lose the digits of a small argument. A later one may call an earlier one.
const HELPERS: Record<string, string> = {
  exp_minus_1: `(x: vec4f) -> vec4f {
  let series = x * (1.0 + x * (0.5 + x * (1.0 / 6.0 + x * (1.0 / 24.0 + x * (1.0 / 120.0 + x / 720.0)))));
  return select(exp(x) - 1.0, series, abs(x) < vec4(0.25));`,
  log_1_plus: `(x: vec4f) -> vec4f {
  let s = x / (2.0 + x);
  let q = s * s;
  return select(log(1.0 + x), 2.0 * s * (1.0 + q * (1.0 / 3.0 + q * (0.2 + q / 7.0))), abs(x) < vec4(0.25));`,
  bounded_tanh: `(x: vec4f) -> vec4f {
  let t = exp_minus_1(2.0 * clamp(x, vec4(-15.0), vec4(15.0)));
  return t / (t + 2.0);`,
  odd_asinh: `(x: vec4f) -> vec4f {
  let a = abs(x);
  return sign(x) * select(log_1_plus(a + a * a / (1.0 + sqrt(1.0 + a * a))), log(a) + 0.69314718, a > vec4(1e9));`,
  // Abramowitz and Stegun's formula 7.1.26, and near zero the Taylor series.
  erf: `(x: vec4f) -> vec4f {
  let t = 1.0 / (1.0 + 0.3275911 * abs(x));
  let q = x * x;
  let tail = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))));
  let series = 1.12837917 * x * (1.0 + q * (-1.0 / 3.0 + q * (0.1 - q / 42.0)));
  return select(sign(x) * (1.0 - tail * exp(-q)), series, q < vec4(0.04));`,
  signed_pow: `(x: vec4f, y: vec4f) -> vec4f {
  let size = select(pow(abs(x), y), select(vec4(0.0), 1.0 / abs(x), y < vec4(0.0)), x == vec4(0.0));
  let negative = select(sqrt(x), select(size, -size, fract(0.5 * y) != vec4(0.0)), y == floor(y));
  return select(select(size, negative, x < vec4(0.0)), vec4(1.0), y == vec4(0.0));`,
  full_atan2: `(y: vec4f, x: vec4f) -> vec4f {
  let turn = select(vec4(3.14159265), vec4(-3.14159265), bitcast<vec4i>(y) < vec4(0));
  let angle = select(atan2(y, x), 0.5 * turn, x == vec4(0.0));
  return select(angle, select(vec4(0.0), turn, bitcast<vec4i>(x) < vec4(0)), y == vec4(0.0));`,
  // On magnitudes: some drivers get the remainder of a negative number wrong.
  floor_div: `(a: vec4i, b: vec4i) -> vec4i {
  let n = vec4u(abs(a));
  let d = vec4u(abs(b));
  return select(vec4i(n / d), -vec4i((n + d - 1u) / d), (a ^ b) < vec4(0));`,
  // Compilers may take it that no float is infinite or NaN, so those are told by their bits.
  exponent_bits: `(x: vec4f) -> vec4u {
  return bitcast<vec4u>(x) & vec4(0x7fffffffu);`,
};

/** The definitions that some code needs. */
export function helpersOf(code: string): string {
  return Object.entries(HELPERS).reduceRight(
    (needed, [name, rest]) => (`${code}${needed}`.includes(`${name}(`) ? `fn ${name}${rest}\n}\n${needed}` : needed),
    "",
  );
}

const elu = (a: string, scale: number): string => `select(${scale} * exp_minus_1(${a}), ${a}, ${a} > vec4(0.0))`;

type Template = (a: string, b: string, c: string) => string;

/** Those that are not here are WGSL's function of the same name. */
const TEMPLATES: Partial<Record<Formula, Template>> = {
  Add: (a, b) => `${a} + ${b}`,
  Asinh: (a) => `odd_asinh(${a})`,
  Atan2: (a, b) => `full_atan2(${a}, ${b})`,
  Atanh: (a) => `0.5 * (log_1_plus(${a}) - log_1_plus(-${a}))`,
  Clamp: (a, b, c) => `max(min(${a}, ${c}), ${b})`,
  Elu: (a) => elu(a, 1),
  Equal: (a, b) => `vec4i(${a} == ${b})`,
  Expm1: (a) => `exp_minus_1(${a})`,
  FloorDiv: (a, b) => `floor(${a} / ${b})`,
  FloorMod: (a, b) => `${a} - floor(${a} / ${b}) * ${b}`,
  Greater: (a, b) => `vec4i(${a} > ${b})`,
  GreaterEqual: (a, b) => `vec4i(${a} >= ${b})`,
  IsFinite: (a) => `vec4i(exponent_bits(${a}) < vec4(0x7f800000u))`,
  IsInf: (a) => `vec4i(exponent_bits(${a}) == vec4(0x7f800000u))`,
  IsNan: (a) => `vec4i(exponent_bits(${a}) > vec4(0x7f800000u))`,
  Less: (a, b) => `vec4i(${a} < ${b})`,
  LessEqual: (a, b) => `vec4i(${a} <= ${b})`,
  Log1p: (a) => `log_1_plus(${a})`,
  LogicalNot: (a) => `1 - ${a}`,
  Maximum: (a, b) => `max(${a}, ${b})`,
  Minimum: (a, b) => `min(${a}, ${b})`,
  Mul: (a, b) => `${a} * ${b}`,
  Neg: (a) => `-${a}`,
  NotEqual: (a, b) => `vec4i(${a} != ${b})`,
  Pow: (a, b) => `signed_pow(${a}, ${b})`,
  Prelu: (a, b) => `select(${a} * ${b}, ${a}, ${a} > vec4(0.0))`,
  RealDiv: (a, b) => `${a} / ${b}`,
  Reciprocal: (a) => `1 / ${a}`,
  Rsqrt: (a) => `inverseSqrt(${a})`,
  Select: (a, b, c) => `select(${c}, ${b}, ${a} != vec4(0))`,
  Selu: (a) => `1.05070099 * ${elu(a, 1.67326324)}`,
  Sigmoid: (a) => `1.0 / (1.0 + exp(min(-${a}, vec4(88.0))))`,
  Sinh: (a) => `0.5 * (exp_minus_1(${a}) - exp_minus_1(-${a}))`,
  Softplus: (a) => `max(${a}, vec4(0.0)) + log_1_plus(exp(-abs(${a})))`,
  Square: (a) => `${a} * ${a}`,
  Sub: (a, b) => `${a} - ${b}`,
  Tanh: (a) => `bounded_tanh(${a})`,
};
const ON_INTEGERS: Partial<Record<Formula, Template>> = {
  FloorDiv: (a, b) => `floor_div(${a}, ${b})`,
  FloorMod: (a, b) => `${a} - floor_div(${a}, ${b}) * ${b}`,
};

/** `operands` are names, or calls. `dtype` is the result's. */
export function expression(formula: Formula, operands: readonly string[], dtype: DType): string {
  const [a, b, c] = [at(operands, 0), at(operands, 1), at(operands, 2)];
  if (formula === "Cast")
    return { float32: `vec4f(${a})`, bool: `vec4i(vec4<bool>(${a}))` }[dtype as string] ?? `vec4i(${a})`;
  const template = (dtype === "int32" && ON_INTEGERS[formula]) || TEMPLATES[formula];
  return template ? template(a, b, c) : `${formula.toLowerCase()}(${a})`;
}
