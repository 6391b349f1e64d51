// The one form in which elementwise formulas are written. A backend prints it, and so needs only the operations below.
//
// An expression is a tree, such as divide(1, add(1, exp(negate(x)))). A part that is used twice is computed once.

/** A mask is the result of a comparison. A bool in a tensor is the integer 0 or 1. */
export type Type = "float" | "int" | "mask";

/** Each gives C's answer for every argument, with zero, infinity and NaN, unless it says otherwise. */
export type OnFloats =
  | OnNumbers
  | "ceil"
  | "floor"
  /** To the nearest even number at a tie. */
  | "round"
  /** It may be a few last digits off. */
  | "divide"
  | "divideExactly"
  /** It may round once or twice. */
  | "multiplyAdd"
  | "remainder"
  | "sqrt"
  | "rsqrt"
  | "exp"
  /** For an argument that is not above zero, which is quicker. */
  | "expUpToZero"
  | "expm1"
  | "log"
  | "pow"
  | "sin"
  | "cos"
  | "atan2"
  /** The first's size, with the second's sign. */
  | "withSign"
  /** NaN where the second, a mask, holds, and otherwise the first. */
  | "nanWhere"
  | "isNan"
  | "isFinite"
  /** Rounds towards zero. */
  | "toInt";

/** Integers wrap at 32 bits, and `divide` rounds towards zero. */
export type OnInts = OnNumbers | "divide" | "floorDivide" | "toFloat";

/** `min` and `max` give NaN if either is, and `clamp` if its first is. */
type OnNumbers = "abs" | "negate" | "add" | "subtract" | "multiply" | "min" | "max" | "clamp" | Comparison;
type Comparison = "equal" | "less" | "lessOrEqual";

/** `select` takes a mask, the value where that holds, and the value where it does not. */
export type OnMasks = "and" | "or" | "not" | "select" | "toInt";

export type Expression = { type: Type } & (
  | { kind: "operand"; index: number }
  | { kind: "number"; value: number }
  /** The first operand's type tells which of the three kinds of operation it is. */
  | { kind: "operation"; name: OnFloats | OnInts | OnMasks; operands: Expression[] }
);

/** A plain number takes the type of the expressions beside it. It must be finite. */
type Term = Expression | number;

function operation(name: OnFloats | OnInts | OnMasks, gives?: Type): (...terms: Term[]) => Expression {
  return (...terms) => {
    const typed = terms.filter((term) => typeof term !== "number");
    const type = typed.find((term) => term.type !== "mask")?.type ?? "float";
    const operands = terms.map(
      (value): Expression => (typeof value === "number" ? { kind: "number", type, value } : value),
    );
    return { kind: "operation", type: gives ?? type, name, operands };
  };
}

export const operand = (index: number, type: Type): Expression => ({ kind: "operand", type, index });

export const abs = operation("abs");
export const add = operation("add");
export const atan2 = operation("atan2");
export const ceil = operation("ceil");
export const clamp = operation("clamp");
export const cos = operation("cos");
export const divide = operation("divide");
export const divideExactly = operation("divideExactly");
export const exp = operation("exp");
export const expm1 = operation("expm1");
export const expUpToZero = operation("expUpToZero");
export const floor = operation("floor");
export const floorDivide = operation("floorDivide");
export const log = operation("log");
export const max = operation("max");
export const min = operation("min");
export const multiply = operation("multiply");
export const multiplyAdd = operation("multiplyAdd");
export const nanWhere = operation("nanWhere");
export const negate = operation("negate");
export const pow = operation("pow");
export const remainder = operation("remainder");
export const round = operation("round");
export const rsqrt = operation("rsqrt");
export const select = operation("select");
export const sin = operation("sin");
export const sqrt = operation("sqrt");
export const subtract = operation("subtract");
export const withSign = operation("withSign");

export const and = operation("and", "mask");
export const equal = operation("equal", "mask");
export const less = operation("less", "mask");
export const lessOrEqual = operation("lessOrEqual", "mask");
export const not = operation("not", "mask");
export const or = operation("or", "mask");
export const isFiniteNumber = operation("isFinite", "mask");
export const isNotANumber = operation("isNan", "mask");

export const toFloat = operation("toFloat", "float");
export const toInt = operation("toInt", "int");

/** What a backend makes of each kind of expression. */
export interface Printer<Code> {
  operand(index: number): Code;
  number(value: number, type: Type): Code;
  operations: {
    float: Record<OnFloats, (...operands: Code[]) => Code>;
    int: Record<OnInts, (...operands: Code[]) => Code>;
    mask: Record<OnMasks, (...operands: Code[]) => Code>;
  };
  /** Puts an operation's result in a variable, so that it can be read more than once. */
  keep(code: Code, type: Type): Code;
}

export function print<Code>(whole: Expression, printer: Printer<Code>): Code {
  const printed = new Map<Expression, Code>();

  function printOne(x: Expression): Code {
    if (x.kind === "operand") return printer.operand(x.index);
    if (x.kind === "number") return printer.number(x.value, x.type);
    if (!printed.has(x)) {
      const table: Record<string, (...operands: Code[]) => Code> = printer.operations[x.operands[0]?.type ?? x.type];
      const code = (table[x.name] as (typeof table)[string])(...x.operands.map(printOne));
      printed.set(x, x === whole ? code : printer.keep(code, x.type));
    }
    return printed.get(x) as Code;
  }

  return printOne(whole);
}
