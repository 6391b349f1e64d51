// How a kernel ends on WebGPU: with its fused steps, and the stores of their outputs.
import type { Kernel } from "../../plan/fusion.js";
import type { Tensor } from "../../plan/tensor.js";
import { FusedSteps, type Grid, locate } from "../../shaders/fused-steps.js";
import { lines } from "../../shaders/writer.js";
import type { Shader } from "../shader.js";

function store(shader: Shader, tensor: Tensor, grid: Grid, value: string): string {
  const place = locate(shader, tensor, grid);
  if ("first" in place && place.stride === 1 && place.isAligned) {
    return shader.storeFour(tensor.storage, place.first, value);
  }
  const array = shader.output(tensor.storage, "scalar");
  const step = "first" in place && grid.lanes > 1 ? shader.int(place.stride) : "0u";
  const address = (lane: number): string =>
    "each" in place ? place.each(lane) : `${place.first} + ${lane}u * ${step}`;
  return lines(grid.lanes, (lane) => `${array}[${address(lane)}] = ${value}[${lane}];`);
}

/** The statements that store these outputs. They come after the steps' `code`, which this adds to. */
export const stores = (shader: Shader, fused: FusedSteps, tensors: readonly Tensor[]): string =>
  tensors.map((tensor) => store(shader, tensor, fused.grid, fused.output(tensor))).join("\n");

/** All that a kernel does with `value`, its head's output at `row` and `column`. */
export function epilogue(shader: Shader, kernel: Kernel, grid: Grid): string {
  const fused = new FusedSteps(shader, kernel, grid, kernel.head ? [[kernel.head.output, "value"]] : []);
  const storing = stores(shader, fused, kernel.stores);
  return fused.code + storing;
}

export interface Body {
  code: string;
  threads: number;
}

/** A thread for each vector of the output. `compute` sets `value` from `row` and `column`. */
export function perElement(shader: Shader, kernel: Kernel, grid: Grid, compute: string): Body {
  const threads = kernel.size / grid.lanes;
  const perRow = shader.int(grid.width / grid.lanes);
  const code = `if (thread >= ${shader.int(threads)}) { return; }
let row = ${kernel.head ? `thread / ${perRow}` : "0u"};
let column = (thread - row * ${perRow}) * ${grid.lanes}u;
${compute}
${epilogue(shader, kernel, grid)}`;
  return { code, threads };
}
