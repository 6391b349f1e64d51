// The elementwise steps of a kernel, with their loads and stores, for the elements at `row` and `column`.
//
// The kernel's head leaves its result in `value`. For relu(x @ w + bias), with the parameters p0 to p4, this then writes:
//
//   let value0 = Add(value, bias[(p0 + column) >> 2u]);
//   let value1 = Clamp(value0, vec4(p1), vec4(p2));
//   output[(p3 + row * p4 + column) >> 2u] = value1;
import { at, times } from "../../arrays.js";
import type { Kernel } from "../../plan/fusion.js";
import { extentsOf, splitExtents } from "../../plan/layout.js";
import type { Step } from "../../plan/schedule.js";
import { dtypeOf, isImmediate, type Storage, type Tensor } from "../../plan/tensor.js";
import { areAligned, lines, type Shader } from "../shader.js";

/** A kernel sees each of its tensors as rows of `width` elements, and takes `lanes` of a row at a time. */
export interface Grid {
  width: number;
  lanes: 1 | 4;
}

export const gridOf = (width: number): Grid => ({ width, lanes: width % 4 ? 1 : 4 });

/** Four addresses a stride apart, from the first; or else each lane's own. */
type Place = { first: string; stride: number; isAligned: boolean } | { each(lane: number): string };

function locate(shader: Shader, tensor: Tensor, { width, lanes }: Grid): Place {
  const all = extentsOf(tensor);
  const split = splitExtents(all, width);
  const [outer, inner] = split ?? [[], all];
  const index = split ? "column" : `(row * ${shader.uint(width)} + column)`;
  const rowStart = shader.uint(tensor.offset) + shader.offset(outer, "row");
  const [size, stride] = inner.at(-1) ?? [1, 0];
  if (lanes === 4 && size % 4) return { each: (lane) => rowStart + shader.offset(inner, `(${index} + ${lane}u)`) };
  const isAligned = areAligned(tensor.offset, ...[...outer, ...inner.slice(0, -1)].map((extent) => extent[1]));
  return { first: rowStart + shader.offset(inner, index), stride: lanes === 4 ? stride : 0, isAligned };
}

export function load(shader: Shader, tensor: Tensor, grid: Grid): string {
  const { storage } = tensor;
  if (isImmediate(tensor)) return `vec4(${shader.number(storage.values?.[tensor.offset] as number, storage.dtype)})`;
  const place = locate(shader, tensor, grid);
  if ("each" in place) return `vec4(${times(4, (lane) => shader.load(storage, place.each(lane)))})`;
  return shader.loadFour(storage, place.stride, place.isAligned)(place.first);
}

function store(shader: Shader, tensor: Tensor, grid: Grid, value: string): string {
  const place = locate(shader, tensor, grid);
  if ("first" in place && place.stride === 1 && place.isAligned) {
    return `${shader.output(tensor.storage, "vector")}[(${place.first}) >> 2u] = ${value};`;
  }
  const array = shader.output(tensor.storage, "scalar");
  const step = "first" in place && grid.lanes > 1 ? shader.uint(place.stride) : "0u";
  const address = (lane: number): string =>
    "each" in place ? place.each(lane) : `${place.first} + ${lane}u * ${step}`;
  return lines(grid.lanes, (lane) => `${array}[${address(lane)}] = ${value}[${lane}];`);
}

/** Writes the statements of one block of WGSL. Each value is computed once there, when it is first asked for. */
export class FusedSteps {
  code = "";
  readonly #shader: Shader;
  readonly #kernel: Kernel;
  readonly #grid: Grid;
  readonly #names: Map<Tensor, string>;

  /** `atHand` names the steps' outputs that the enclosing block has computed. */
  constructor(shader: Shader, kernel: Kernel, grid: Grid, atHand: Iterable<[Tensor, string]> = []) {
    this.#shader = shader;
    this.#kernel = kernel;
    this.#grid = grid;
    this.#names = new Map(atHand);
  }

  get names(): Map<Tensor, string> {
    return this.#names;
  }

  /** An expression for one of the steps' inputs. */
  input(tensor: Tensor): string {
    const output = this.#outputIn(tensor.storage);
    return output ? this.output(output) : load(this.#shader, tensor, this.#grid);
  }

  /** The name of a step's output. */
  output(tensor: Tensor): string {
    const known = this.#names.get(tensor);
    if (known) return known;
    const index = this.#kernel.steps.findIndex((step) => step.output === tensor);
    const { formula, inputs } = at(this.#kernel.steps, index) as Step<"elementwise">;
    const operands = inputs.map((input) => this.input(input));
    const value = this.#shader.apply(formula, operands, inputs.map(dtypeOf), dtypeOf(tensor));
    this.code += `let value${index} = ${value};\n`;
    this.#names.set(tensor, `value${index}`);
    return `value${index}`;
  }

  /** The statements that store these outputs. They come after `code`, which this adds to. */
  stores(tensors: readonly Tensor[]): string {
    return tensors.map((tensor) => store(this.#shader, tensor, this.#grid, this.output(tensor))).join("\n");
  }

  #outputIn(storage: Storage): Tensor | undefined {
    const { head, steps } = this.#kernel;
    return [head, ...steps].find((step) => step?.output.storage === storage)?.output;
  }
}

/** All that a kernel does with `value`, its head's output at `row` and `column`. */
export function epilogue(shader: Shader, kernel: Kernel, grid: Grid): string {
  const fused = new FusedSteps(shader, kernel, grid, kernel.head ? [[kernel.head.output, "value"]] : []);
  const stores = fused.stores(kernel.stores);
  return fused.code + stores;
}

export interface Body {
  code: string;
  threads: number;
}

/** A thread for each vector of the output. `compute` sets `value` from `row` and `column`. */
export function perElement(shader: Shader, kernel: Kernel, grid: Grid, compute: string): Body {
  const threads = kernel.size / grid.lanes;
  const perRow = shader.uint(grid.width / grid.lanes);
  const code = `if (thread >= ${shader.uint(threads)}) { return; }
let row = ${kernel.head ? `thread / ${perRow}` : "0u"};
let column = (thread - row * ${perRow}) * ${grid.lanes}u;
${compute}
${epilogue(shader, kernel, grid)}`;
  return { code, threads };
}
