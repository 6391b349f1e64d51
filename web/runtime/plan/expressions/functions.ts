// The longer functions of floats. Each is within about 4e-7 of the true value, relatively, unless it says otherwise.
import {
  abs,
  add,
  clamp,
  divide,
  type Expression,
  exp,
  expm1,
  expUpToZero,
  less,
  log,
  multiply,
  multiplyAdd,
  nanWhere,
  negate,
  select,
  sqrt,
  subtract,
  withSign,
} from "./form.js";

/** The lowest power's coefficient comes first. */
const polynomial = (x: Expression, coefficients: number[]): Expression =>
  coefficients.reduceRight<Expression | number>(
    (rest, each) => (rest === 0 ? each : multiplyAdd(rest, x, each)),
    0,
  ) as Expression;

export const square = (x: Expression): Expression => multiply(x, x);

/** Near zero it is log((1 + s) / (1 - s)) for s = x / (2 + x), as a series, since 1 + x would lose digits. */
export function log1p(x: Expression): Expression {
  const s = divide(x, add(x, 2));
  const series = multiply(s, polynomial(square(s), [2, 2 / 3, 2 / 5, 2 / 7, 2 / 9]));
  return select(less(abs(x), 0.25), series, log(add(x, 1)));
}

/** Past this, tanh is 1 to the last digit. */
const TANH_LEVELS_OFF = 15;

export function tanh(x: Expression): Expression {
  const bounded = clamp(x, -TANH_LEVELS_OFF, TANH_LEVELS_OFF);
  const grown = expm1(add(bounded, bounded));
  return divide(grown, add(grown, 2));
}

/** In two factors, since eˣ overflows before half of it does. */
function halfExp(x: Expression): Expression {
  const root = exp(multiply(x, 0.5));
  return multiply(multiply(root, 0.5), root);
}

export const cosh = (x: Expression): Expression => add(halfExp(x), halfExp(negate(x)));

export function sinh(x: Expression): Expression {
  const nearZero = multiply(subtract(expm1(x), expm1(negate(x))), 0.5);
  return select(less(abs(x), 1), nearZero, subtract(halfExp(x), halfExp(negate(x))));
}

/** Past this, x² + 1 is x², and may soon overflow. */
const SQUARE_DROWNS_ONE = 1e9;

const logOfDouble = (x: Expression): Expression => add(log(x), Math.LN2);

export function asinh(x: Expression): Expression {
  const size = abs(x);
  const squared = square(size);
  const ordinary = log1p(add(size, divide(squared, add(sqrt(add(squared, 1)), 1))));
  return withSign(select(less(SQUARE_DROWNS_ONE, size), logOfDouble(size), ordinary), x);
}

export function acosh(x: Expression): Expression {
  const past = subtract(x, 1);
  const ordinary = log1p(add(past, sqrt(multiply(past, add(x, 1)))));
  return nanWhere(select(less(SQUARE_DROWNS_ONE, x), logOfDouble(x), ordinary), less(x, 1));
}

/** Abramowitz and Stegun's formula 7.1.26, which is within 1.5e-7 absolutely. */
const ERF_SCALE = 0.3275911;
const ERF_TAIL = [0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429];
/** Taylor's, in x², for a square below `ERF_SERIES_ENDS`. */
const ERF_SERIES = [1, -1 / 3, 1 / 10, -1 / 42].map((each) => (2 * each) / Math.sqrt(Math.PI));
const ERF_SERIES_ENDS = 0.04;
const ERF_LEVELS_OFF = 5;

export function erf(x: Expression): Expression {
  const size = clamp(abs(x), 0, ERF_LEVELS_OFF);
  const squared = square(size);
  const t = divide(1, multiplyAdd(size, ERF_SCALE, 1));
  const tail = multiply(multiply(t, polynomial(t, ERF_TAIL)), expUpToZero(negate(squared)));
  const series = multiply(size, polynomial(squared, ERF_SERIES));
  return withSign(select(less(squared, ERF_SERIES_ENDS), series, subtract(1, tail)), x);
}

/** The logarithm of the normal distribution's tail past x, fitted so that x times the tail is within 2e-8. */
const LOG_OF_TAIL = [
  -Math.LN2,
  -0.797885908,
  -0.318291993,
  -0.0364135288,
  0.00493997136,
  -1.32882942e-4,
  -1.11798468e-4,
  2.33848374e-5,
  -1.61842409e-6,
];
/** From there on the tail is zero, as it is in Python's float32. */
const TAIL_ENDS = 7;

/** x times the share of the normal distribution that lies below x. */
export function gelu(x: Expression): Expression {
  const size = abs(x);
  const tail = select(less(size, TAIL_ENDS), expUpToZero(polynomial(size, LOG_OF_TAIL)), 0);
  return multiply(x, select(less(x, 0), tail, subtract(1, tail)));
}

export function geluByTanh(x: Expression): Expression {
  const slope = Math.sqrt(2 / Math.PI);
  const inner = multiply(x, multiplyAdd(square(x), 0.044715 * slope, slope));
  return multiply(multiply(x, 0.5), add(tanh(inner), 1));
}
