// Writes one kernel's WGSL.
//
// Addresses are unsigned, and wrap: so a negative stride works, and one comparison finds both ends of a range.
import { type DType, times } from "../arrays.js";
import type { Tiling } from "../options.js";
import type { Kernel } from "../plan/fusion.js";
import type { Storage } from "../plan/tensor.js";
import type { IndexChecks } from "../run/backend.js";
import { calledBy, ShaderWriter } from "../shaders/writer.js";
import { definitionOf, scalarType, vectorType } from "./expressions.js";
import { FUNCTIONS } from "./functions.js";
import type { Halves } from "./halves.js";

export const WORKGROUP_SIZE = 64;

/** Where a kernel reports an index that is out of range. */
export const STRAY_INDEX: Storage = { dtype: "int32", size: 1 };

export interface Source {
  code: string;
  /** From binding 1 on. Binding 0 holds the parameters. */
  bindings: Storage[];
  parameters: number[];
  threads: number;
}

/** What the shaders of one program are written for. */
export interface Context {
  tiling: Tiling;
  hasSubgroups: boolean;
  checks: IndexChecks;
  halves: Halves;
}

interface Binding {
  name: string;
  access: "read" | "read_write";
  element: "scalar" | "vector" | "halves" | "atomic";
}

export class Shader extends ShaderWriter {
  readonly tiling: Tiling;
  readonly hasSubgroups: boolean;
  protected readonly definitionOf = definitionOf;
  readonly #declarations: string[] = [];
  readonly #bindings = new Map<Storage, Binding>();
  readonly #context: Context;

  constructor(context: Context) {
    super();
    this.#context = context;
    this.tiling = context.tiling;
    this.hasSubgroups = context.hasSubgroups;
  }

  int(value: number): string {
    return this.#named(this.addParameter(value), "u32");
  }

  number(value: number, dtype: DType = "float32"): string {
    return this.#named(this.addParameter(value, dtype), scalarType(dtype));
  }

  vector(_dtype: DType, lanes: readonly string[]): string {
    return `vec4(${lanes})`;
  }

  define(name: string, _dtype: DType, value: string): string {
    return `let ${name} = ${value};`;
  }

  load(storage: Storage, address: string): string {
    return `${this.#bind(storage, "read").name}_at(${address})`;
  }

  loadFour(storage: Storage, stride: number, isAligned: boolean): (address: string) => string {
    const binding = this.#bind(storage, "read");
    if (stride === 1 && isAligned) {
      const vectorAt = (address: string): string => `${binding.name}[(${address}) >> 2u]`;
      if (binding.element === "halves") return (address) => `from_halves(${vectorAt(address)})`;
      binding.element = "vector";
      return vectorAt;
    }
    if (!stride) return (address) => `vec4(${this.load(storage, address)})`;
    const step = this.int(stride);
    return (address) => `${binding.name}_every(${address}, ${step})`;
  }

  /** The name of an array to write to. */
  output(storage: Storage, element: Binding["element"]): string {
    return Object.assign(this.#bind(storage, "read_write"), { element }).name;
  }

  /** A statement, for an address that starts a vector. */
  storeFour(storage: Storage, address: string, value: string): string {
    const isHalved = this.#context.halves.offer(storage);
    const array = this.output(storage, isHalved ? "halves" : "vector");
    return `${array}[(${address}) >> 2u] = ${isHalved ? `to_halves(${value})` : value};`;
  }

  /** A statement that leaves the kernel's number for the program to find. */
  reportStrayIndex(kernel: Kernel): string {
    const number = this.number(this.#context.checks.numberFor(kernel), "int32");
    return `atomicStore(&${this.output(STRAY_INDEX, "atomic")}[0], ${number});`;
  }

  /** `body` has `thread`, and `local` within the workgroup. */
  finish(body: string, threads: number): Source {
    const { parameters, globals } = this;
    const bindings = [...this.#bindings].map(([{ dtype }, { name, access, element }], index) => {
      const scalar = scalarType(dtype);
      const vector = vectorType(dtype);
      const type = { scalar, vector, halves: "vec2u", atomic: "atomic<i32>" }[element];
      const array = `@group(0) @binding(${index + 1}) var<storage, ${access}> ${name}: array<${type}>;`;
      if (access !== "read") return array;
      const four = element === "halves" ? `from_halves(${name}[i >> 2u])` : `${name}[i >> 2u]`;
      return `${array}
fn ${name}_at(i: u32) -> ${scalar} { return ${element === "scalar" ? `${name}[i]` : `${four}[i & 3u]`}; }
fn ${name}_every(i: u32, step: u32) -> ${vector} { return vec4(${times(4, (lane) => `${name}_at(i + ${lane}u * step)`)}); }`;
    });
    const directives = globals.includes("subgroup") ? "enable subgroups;\n" : "";
    const code = `${directives}@group(0) @binding(0) var<uniform> parameters: array<vec4u, ${parameters.length / 4}>;
${bindings.join("\n")}
${calledBy(bindings + globals + body, FUNCTIONS)}${globals}
@compute @workgroup_size(${WORKGROUP_SIZE})
fn main(@builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u, @builtin(local_invocation_index) local: u32) {
let thread = (group.y * groups.x + group.x) * ${WORKGROUP_SIZE}u + local;
${this.#declarations.join("\n")}
${body}
}`;
    return { code, bindings: [...this.#bindings.keys()], parameters, threads };
  }

  #named(place: number, type: string): string {
    this.#declarations.push(`let p${place} = bitcast<${type}>(parameters[${place >> 2}][${place & 3}]);`);
    return `p${place}`;
  }

  #bind(storage: Storage, access: Binding["access"]): Binding {
    const element = this.#context.halves.has(storage) ? "halves" : "scalar";
    const binding = this.#bindings.get(storage) ?? { name: `buffer${this.#bindings.size}`, access, element };
    this.#bindings.set(storage, binding);
    return binding;
  }
}
