// Prints the expressions of plan/expressions/ as GLSL. It compares only scalars plainly, so a formula goes lane by lane.
import type { DType } from "../arrays.js";
import { type Printer, print } from "../plan/expressions/form.js";
import { expressionOf, type Formula } from "../plan/expressions/formulas.js";
import type { Definition } from "../shaders/writer.js";

export const scalarType = (dtype: DType): string => (dtype === "float32" ? "float" : "int");
export const vectorType = (dtype: DType): string => (dtype === "float32" ? "vec4" : "ivec4");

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
const OPERATIONS: Printer<string>["operations"] = {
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
    round: call("roundEven"),
    rsqrt: call("inverse_root"),
    sin: call("turned_sine", "0u"),
    sqrt: call("square_root"),
    toInt: call("to_integer"),
    withSign: call("with_sign"),
  },
  int: {
    ...ON_NUMBERS,
    clamp: (x, lowest, highest) => `max(min(${x}, ${highest}), ${lowest})`,
    divide: call("cut_quotient"),
    floorDivide: call("floor_quotient"),
    max: call("max"),
    min: call("min"),
    toFloat: call("float"),
  },
  mask: {
    and: between("&&"),
    not: (mask) => `!${mask}`,
    or: between("||"),
    select: (mask, a, b) => `${mask} ? ${a} : ${b}`,
    toInt: call("int"),
  },
};

/** A formula as a function of vectors. `from` has each operand's type, and `to` is the result's. */
export function definitionOf(formula: Formula, from: readonly DType[], to: DType): Definition {
  const name = [formula, ...from, to].join("_");
  const statements: string[] = [];
  const result = print(expressionOf(formula, from, to), {
    operand: (index) => `x${index}`,
    number: (value, type) => `(${type === "float" ? value.toExponential() : value})`,
    operations: OPERATIONS,
    keep(code, type) {
      const kept = `t${statements.length}`;
      statements.push(`${type === "mask" ? "bool" : type} ${kept} = ${code};\n`);
      return kept;
    },
  });
  const signature = (typeOf: (dtype: DType) => string): string =>
    `${typeOf(to)} ${name}(${from.map((dtype, index) => `${typeOf(dtype)} x${index}`).join(", ")})`;
  const lanes = [..."xyzw"].map((lane) => `${name}(${from.map((_, index) => `x${index}.${lane}`)})`);
  const code = `${signature(scalarType)} {\n${statements.join("")}return ${result};\n}
${signature(vectorType)} { return ${vectorType(to)}(${lanes}); }`;
  return { name, code };
}
