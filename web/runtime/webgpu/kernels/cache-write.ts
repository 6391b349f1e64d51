// Writes rows to a cache, which is row-major whatever its role. A thread copies one element.
import { at, sizeOf } from "../../arrays.js";
import type { Kernel } from "../../plan/fusion.js";
import type { Step } from "../../plan/schedule.js";
import type { Tensor } from "../../plan/tensor.js";
import { load } from "../../shaders/fused-steps.js";
import type { Shader } from "../shader.js";
import type { Body } from "./epilogue.js";

export function cacheWrite(shader: Shader, _kernel: Kernel, { inputs, output }: Step<"cacheWrite">): Body {
  const [source, rows] = inputs as [Tensor, Tensor];
  const threads = sizeOf(source.shape);
  const width = shader.int(at(source.shape, -1));
  const count = shader.int(at(source.shape, -2));
  const code = `if (thread >= ${shader.int(threads)}) { return; }
let row = thread / ${width};
let column = thread % ${width};
let cacheRow = u32(${shader.load(rows.storage, `${shader.int(rows.offset)} + row % ${count}`)});
let address = (row / ${count} * ${shader.int(at(output.shape, -2))} + cacheRow) * ${width} + column;
${shader.output(output.storage, "scalar")}[address] = ${load(shader, source, { width: at(source.shape, -1), lanes: 1 })}.x;`;
  return { code, threads };
}
