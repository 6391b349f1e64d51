// The elementwise steps of a kernel, with their loads, for the elements at `row` and `column`.
//
// The kernel's head leaves its result in `value`. For relu(x @ w + bias), with the parameters p0 to p2, this then writes:
//
//   let value0 = Add(value, bias[(p0 + column) >> 2u]);
//   let value1 = Clamp(value0, vec4(p1), vec4(p2));
import { at, times } from "../arrays.js";
import type { Kernel } from "../plan/fusion.js";
import { extentsOf, splitExtents } from "../plan/layout.js";
import type { Step } from "../plan/schedule.js";
import { dtypeOf, isImmediate, type Storage, type Tensor } from "../plan/tensor.js";
import { areAligned, type ShaderWriter } from "./writer.js";

/** A kernel sees each of its tensors as rows of `width` elements, and takes `lanes` of a row at a time. */
export interface Grid {
  width: number;
  lanes: 1 | 4;
}

export const gridOf = (width: number): Grid => ({ width, lanes: width % 4 ? 1 : 4 });

/** Four addresses a stride apart, from the first; or else each lane's own. */
type Place = { first: string; stride: number; isAligned: boolean } | { each(lane: number): string };

export function locate(shader: ShaderWriter, tensor: Tensor, { width, lanes }: Grid): Place {
  const all = extentsOf(tensor);
  const split = splitExtents(all, width);
  const [outer, inner] = split ?? [[], all];
  const index = split ? "column" : `(row * ${shader.int(width)} + column)`;
  const rowStart = shader.int(tensor.offset) + shader.offset(outer, "row");
  const [size, stride] = inner.at(-1) ?? [1, 0];
  if (lanes === 4 && size % 4) return { each: (lane) => rowStart + shader.offset(inner, `(${index} + ${lane})`) };
  const isAligned = areAligned(tensor.offset, ...[...outer, ...inner.slice(0, -1)].map((extent) => extent[1]));
  return { first: rowStart + shader.offset(inner, index), stride: lanes === 4 ? stride : 0, isAligned };
}

export function load(shader: ShaderWriter, tensor: Tensor, grid: Grid): string {
  const { storage } = tensor;
  const { dtype, values } = storage;
  if (isImmediate(tensor)) return shader.vector(dtype, [shader.number(values?.[tensor.offset] as number, dtype)]);
  const place = locate(shader, tensor, grid);
  if ("each" in place)
    return shader.vector(
      dtype,
      times(4, (lane) => shader.load(storage, place.each(lane))),
    );
  return shader.loadFour(storage, place.stride, place.isAligned)(place.first);
}

/** Loads from a contiguous tensor. */
export function elementsOf(shader: ShaderWriter, { storage, offset }: Tensor): (index: string) => string {
  const start = shader.int(offset);
  return (index) => shader.load(storage, `${start} + ${index}`);
}

export function vectorsOf(
  shader: ShaderWriter,
  { storage, offset }: Tensor,
  { lanes }: Grid,
): (index: string) => string {
  const start = shader.int(offset);
  const four = shader.loadFour(storage, lanes === 4 ? 1 : 0, areAligned(offset));
  return (index) => four(`${start} + ${index}`);
}

/** Writes the statements of one block. Each value is computed once there, when it is first asked for. */
export class FusedSteps {
  code = "";
  readonly #shader: ShaderWriter;
  readonly #kernel: Kernel;
  readonly grid: Grid;
  readonly #names: Map<Tensor, string>;

  /** `atHand` names the steps' outputs that the enclosing block has computed. */
  constructor(shader: ShaderWriter, kernel: Kernel, grid: Grid, atHand: Iterable<[Tensor, string]> = []) {
    this.#shader = shader;
    this.#kernel = kernel;
    this.grid = grid;
    this.#names = new Map(atHand);
  }

  get names(): Map<Tensor, string> {
    return this.#names;
  }

  /** An expression for one of the steps' inputs. */
  input(tensor: Tensor): string {
    const output = this.#outputIn(tensor.storage);
    return output ? this.output(output) : load(this.#shader, tensor, this.grid);
  }

  /** The name of a step's output. */
  output(tensor: Tensor): string {
    const known = this.#names.get(tensor);
    if (known) return known;
    const index = this.#kernel.steps.findIndex((step) => step.output === tensor);
    const { formula, inputs } = at(this.#kernel.steps, index) as Step<"elementwise">;
    const operands = inputs.map((input) => this.input(input));
    const value = this.#shader.apply(formula, operands, inputs.map(dtypeOf), dtypeOf(tensor));
    this.code += `${this.#shader.define(`value${index}`, dtypeOf(tensor), value)}\n`;
    this.#names.set(tensor, `value${index}`);
    return `value${index}`;
  }

  #outputIn(storage: Storage): Tensor | undefined {
    const { head, steps } = this.#kernel;
    return [head, ...steps].find((step) => step?.output.storage === storage)?.output;
  }
}
