// What writing a shader is in any language. Every size is a parameter, so the text depends only on the kernel's structure.
//
// Every value is a vector of four; where a kernel works on one element at a time, all four hold it.
import { at, type DType, times } from "../arrays.js";
import type { Formula } from "../plan/expressions/formulas.js";
import { type Extent, extentsOf } from "../plan/layout.js";
import type { Storage, Tensor } from "../plan/tensor.js";

/** A formula as a function. */
export interface Definition {
  name: string;
  code: string;
}

export const lines = (count: number, line: (index: number) => string): string => times(count, line).join("\n");

/** Whether every address that these offsets and strides add up to starts a vector. */
export const areAligned = (...steps: number[]): boolean => steps.every((step) => step % 4 === 0);

/** Whether the strides that are ever taken keep addresses aligned, except that of one axis. */
export const isAlignedBesides = (x: Tensor, skipped: number): boolean =>
  areAligned(x.offset, ...x.strides.filter((_, axis) => axis !== x.shape.length + skipped && at(x.shape, axis) > 1));

/** The extents of all but its last few axes. */
export const leading = ({ shape, strides }: Tensor, dropped: number): Extent[] =>
  extentsOf({ shape: shape.slice(0, -dropped), strides: strides.slice(0, -dropped) });

/** Each line by the depth of its braces. */
export function indented(code: string): string {
  let depth = 0;
  const statements = code.split("\n").flatMap((line) => line.trim() || []);
  return statements
    .map((line) => {
      const margin = "  ".repeat(depth - Number(line.startsWith("}")));
      depth += line.split("{").length - line.split("}").length;
      return margin + line;
    })
    .join("\n");
}

/** Those of the functions that some code needs. A later one may call an earlier one. */
export function calledBy(code: string, functions: readonly string[]): string {
  return functions.reduceRight((needed, definition) => {
    const call = definition.slice(definition.indexOf(" ") + 1, definition.indexOf("(") + 1);
    return `${code}${needed}`.includes(call) ? `${definition}\n${needed}` : needed;
  }, "");
}

export abstract class ShaderWriter {
  readonly #words: number[] = [];
  readonly #globals = new Set<string>();

  /** A parameter for a size, a stride or an address. */
  abstract int(value: number): string;

  /** A parameter for one of a tensor's values. */
  abstract number(value: number, dtype?: DType): string;

  /** Of four lanes, or of one that fills them all. */
  abstract vector(dtype: DType, lanes: readonly string[]): string;

  /** A statement that gives a vector a name. */
  abstract define(name: string, dtype: DType, value: string): string;

  /** One element, as a scalar. */
  abstract load(storage: Storage, address: string): string;

  /** Four elements, `stride` apart. With `isAligned`, the address starts a vector. */
  abstract loadFour(storage: Storage, stride: number, isAligned: boolean): (address: string) => string;

  protected abstract definitionOf(formula: Formula, from: readonly DType[], to: DType): Definition;

  /** How far element `index` of the extents is from the first, as terms to add to an address. */
  offset(extents: readonly Extent[], index: string): string {
    let terms = "";
    let inside = 1;
    for (const [axis, [size, stride]] of [...extents.entries()].reverse()) {
      if (stride) {
        const block = inside > 1 ? `${index} / ${this.int(inside)}` : index;
        const position = axis ? `${block} % ${this.int(size)}` : block;
        terms += ` + ${position} * ${this.int(stride)}`;
      }
      inside *= size;
    }
    return terms;
  }

  declare(global: string): void {
    this.#globals.add(global);
  }

  /** `from` has each operand's type, and `to` is the result's. */
  apply(formula: Formula, operands: readonly string[], from: readonly DType[], to: DType): string {
    const { name, code } = this.definitionOf(formula, from, to);
    this.declare(code);
    return `${name}(${operands.join(", ")})`;
  }

  /** For a formula of two operands of one type. */
  combine(formula: Formula, a: string, b: string, dtype: DType): string {
    return this.apply(formula, [a, b], [dtype, dtype], dtype);
  }

  /** Gives its place among the parameters. */
  protected addParameter(value: number, dtype: DType = "int32"): number {
    const word = dtype === "float32" ? (new Int32Array(Float32Array.of(value).buffer)[0] as number) : value;
    return this.#words.push(word | 0) - 1;
  }

  /** In whole vectors. */
  protected get parameters(): number[] {
    return [...this.#words, 0, 0, 0].slice(0, Math.ceil(this.#words.length / 4) * 4);
  }

  protected get globals(): string {
    return [...this.#globals].join("\n");
  }
}
