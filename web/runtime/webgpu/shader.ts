// Writes one kernel's WGSL. Every size is a parameter, so the text depends only on the kernel's structure.
//
// Every value is a vector of four; where a kernel works on one element at a time, all four hold it.
// Addresses are unsigned, and wrap: so a negative stride works, and one comparison finds both ends of a range.
import { type DType, times } from "../arrays.js";
import type { Formula } from "../plan/expressions/formulas.js";
import type { Kernel } from "../plan/fusion.js";
import type { Extent } from "../plan/layout.js";
import type { Storage } from "../plan/tensor.js";
import type { IndexChecks } from "../run/backend.js";
import { definitionOf, scalarType, vectorType } from "./expressions.js";
import { functionsIn } from "./functions.js";

export const WORKGROUP_SIZE = 64;

/** A software renderer pays for every load, and a GPU for every idle thread. */
export type Tiling = "hardware" | "software";

/** Where a kernel reports an index that is out of range. */
export const STRAY_INDEX: Storage = { dtype: "int32", size: 1 };

export interface Source {
  code: string;
  /** From binding 1 on. Binding 0 holds the parameters. */
  bindings: Storage[];
  parameters: number[];
  threads: number;
}

interface Binding {
  name: string;
  access: "read" | "read_write";
  element: "scalar" | "vector" | "atomic";
}

export const lines = (count: number, line: (index: number) => string): string => times(count, line).join("\n");

/** Whether every address that these offsets and strides add up to starts a vector. */
export const areAligned = (...steps: number[]): boolean => steps.every((step) => step % 4 === 0);

/** Each line of WGSL by the depth of its braces. */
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

export class Shader {
  readonly tiling: Tiling;
  readonly #words: number[] = [];
  readonly #declarations: string[] = [];
  readonly #bindings = new Map<Storage, Binding>();
  readonly #globals = new Set<string>();
  readonly #checks: IndexChecks;

  constructor(tiling: Tiling, checks: IndexChecks) {
    this.#checks = checks;
    this.tiling = tiling;
  }

  uint(value: number): string {
    return this.#parameter(value, "u32");
  }

  number(value: number, dtype: DType = "float32"): string {
    const word = dtype === "float32" ? (new Int32Array(Float32Array.of(value).buffer)[0] as number) : value;
    return this.#parameter(word, scalarType(dtype));
  }

  /** How far element `index` of the extents is from the first, as terms to add to an address. */
  offset(extents: readonly Extent[], index: string): string {
    let terms = "";
    let inside = 1;
    for (const [axis, [size, stride]] of [...extents.entries()].reverse()) {
      if (stride) {
        const block = inside > 1 ? `${index} / ${this.uint(inside)}` : index;
        const position = axis ? `${block} % ${this.uint(size)}` : block;
        terms += ` + ${position} * ${this.uint(stride)}`;
      }
      inside *= size;
    }
    return terms;
  }

  /** One element, as a scalar. */
  load(storage: Storage, address: string): string {
    return `${this.#bind(storage, "read").name}_at(${address})`;
  }

  /** Four elements, `stride` apart. With `isAligned`, the address starts a vector. */
  loadFour(storage: Storage, stride: number, isAligned: boolean): (address: string) => string {
    const binding = this.#bind(storage, "read");
    if (stride === 1 && isAligned) {
      binding.element = "vector";
      return (address) => `${binding.name}[(${address}) >> 2u]`;
    }
    if (!stride) return (address) => `vec4(${this.load(storage, address)})`;
    const step = this.uint(stride);
    return (address) => `${binding.name}_every(${address}, ${step})`;
  }

  /** The name of an array to write to. */
  output(storage: Storage, element: Binding["element"]): string {
    return Object.assign(this.#bind(storage, "read_write"), { element }).name;
  }

  declare(global: string): void {
    this.#globals.add(global);
  }

  /** `from` has each operand's type, and `to` is the result's. */
  apply(formula: Formula, operands: readonly string[], from: readonly DType[], to: DType): string {
    const { name, code } = definitionOf(formula, from, to);
    this.declare(code);
    return `${name}(${operands.join(", ")})`;
  }

  /** For a formula of two operands of one type. */
  combine(formula: Formula, a: string, b: string, dtype: DType): string {
    return this.apply(formula, [a, b], [dtype, dtype], dtype);
  }

  /** A statement that leaves the kernel's number for the program to find. */
  reportStrayIndex(kernel: Kernel): string {
    const number = this.number(this.#checks.numberFor(kernel), "int32");
    return `atomicStore(&${this.output(STRAY_INDEX, "atomic")}[0], ${number});`;
  }

  /** `body` has `thread`, and `local` within the workgroup. */
  finish(body: string, threads: number): Source {
    const parameters = [...this.#words, 0, 0, 0].slice(0, Math.ceil(this.#words.length / 4) * 4);
    const bindings = [...this.#bindings].map(([{ dtype }, { name, access, element }], index) => {
      const scalar = scalarType(dtype);
      const vector = vectorType(dtype);
      const type = { scalar, vector, atomic: "atomic<i32>" }[element];
      const array = `@group(0) @binding(${index + 1}) var<storage, ${access}> ${name}: array<${type}>;`;
      if (access !== "read") return array;
      return `${array}
fn ${name}_at(i: u32) -> ${scalar} { return ${name}${element === "vector" ? "[i >> 2u][i & 3u]" : "[i]"}; }
fn ${name}_every(i: u32, step: u32) -> ${vector} { return vec4(${times(4, (lane) => `${name}_at(i + ${lane}u * step)`)}); }`;
    });
    const globals = [...this.#globals].join("\n");
    const code = `@group(0) @binding(0) var<uniform> parameters: array<vec4u, ${parameters.length / 4}>;
${bindings.join("\n")}
${functionsIn(globals + body)}${globals}
@compute @workgroup_size(${WORKGROUP_SIZE})
fn main(@builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u, @builtin(local_invocation_index) local: u32) {
let thread = (group.y * groups.x + group.x) * ${WORKGROUP_SIZE}u + local;
${this.#declarations.join("\n")}
${body}
}`;
    return { code, bindings: [...this.#bindings.keys()], parameters, threads };
  }

  #parameter(word: number, type: string): string {
    const index = this.#words.push(word | 0) - 1;
    this.#declarations.push(`let p${index} = bitcast<${type}>(parameters[${index >> 2}][${index & 3}]);`);
    return `p${index}`;
  }

  #bind(storage: Storage, access: Binding["access"]): Binding {
    const binding = this.#bindings.get(storage) ?? { name: `buffer${this.#bindings.size}`, access, element: "scalar" };
    this.#bindings.set(storage, binding);
    return binding;
  }
}
