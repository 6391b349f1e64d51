// Prints the expressions of plan/expressions/ as WGSL, on vectors of four.
import type { DType } from "../arrays.js";
import { type Printer, print } from "../plan/expressions/form.js";
import { expressionOf, type Formula } from "../plan/expressions/formulas.js";
import type { Definition } from "../shaders/writer.js";

type Operations = Printer<string>["operations"];

export const scalarType = (dtype: DType): string => (dtype === "float32" ? "f32" : "i32");
export const vectorType = (dtype: DType): string => (dtype === "float32" ? "vec4f" : "vec4i");

const call =
  (name: string, ...more: string[]) =>
  (...operands: string[]): string =>
    `${name}(${[...operands, ...more].join(", ")})`;
const between = (operator: string) => (a: string, b: string) => `${a} ${operator} ${b}`;

const ON_NUMBERS = {
  abs: call("abs"),
  add: between("+"),
  equal: between("=="),
  less: between("<"),
  lessOrEqual: between("<="),
  multiply: between("*"),
  negate: (a: string) => `-${a}`,
  subtract: between("-"),
};

/** Most of those on floats are in functions.ts. */
const OPERATIONS: Operations = {
  float: {
    ...ON_NUMBERS,
    atan2: call("angle_of"),
    ceil: call("ceil"),
    clamp: (x, lowest, highest) => `unless_nan(${x}, max(min(${x}, ${highest}), ${lowest}))`,
    cos: call("turned_sine", "1u"),
    divide: call("divide"),
    divideExactly: call("divide_exactly"),
    exp: call("exponential"),
    expm1: call("exp_minus_1"),
    expUpToZero: call("exp_up_to_zero"),
    floor: call("floor"),
    isFinite: call("is_finite"),
    isNan: call("is_nan"),
    log: call("logarithm"),
    max: (a, b) => `unless_nan(${a}, unless_nan(${b}, max(${a}, ${b})))`,
    min: (a, b) => `unless_nan(${a}, unless_nan(${b}, min(${a}, ${b})))`,
    multiplyAdd: (a, b, c) => `${a} * ${b} + ${c}`,
    nanWhere: call("nan_where"),
    pow: call("power"),
    remainder: call("exact_remainder"),
    round: call("round"),
    rsqrt: call("inverse_root"),
    sin: call("turned_sine", "0u"),
    sqrt: call("square_root"),
    toInt: call("vec4i"),
    withSign: call("with_sign"),
  },
  int: {
    ...ON_NUMBERS,
    clamp: (x, lowest, highest) => `max(min(${x}, ${highest}), ${lowest})`,
    divide: between("/"),
    floorDivide: call("floor_quotient"),
    max: call("max"),
    min: call("min"),
    toFloat: call("vec4f"),
  },
  mask: {
    and: between("&"),
    not: (mask) => `!${mask}`,
    or: between("|"),
    select: (mask, a, b) => `select(${b}, ${a}, ${mask})`,
    toInt: call("vec4i"),
  },
};

const DEFINITIONS = new Map<string, Definition>();

/** A formula as a function. `from` has each operand's type, and `to` is the result's. */
export function definitionOf(formula: Formula, from: readonly DType[], to: DType): Definition {
  const name = [formula, ...from, to].join("_");
  if (!DEFINITIONS.has(name)) {
    const statements: string[] = [];
    const result = print(expressionOf(formula, from, to), {
      operand: (index) => `x${index}`,
      number: (value, type) => `${type === "float" ? "vec4f" : "vec4i"}(${value})`,
      operations: OPERATIONS,
      keep: (code) => `t${statements.push(`let t${statements.length} = ${code};\n`) - 1}`,
    });
    const parameters = from.map((dtype, index) => `x${index}: ${vectorType(dtype)}`).join(", ");
    const code = `fn ${name}(${parameters}) -> ${vectorType(to)} {\n${statements.join("")}return ${result};\n}`;
    DEFINITIONS.set(name, { name, code });
  }
  return DEFINITIONS.get(name) as Definition;
}
