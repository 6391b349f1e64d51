// A row of floats for each column of an encoded matrix. A thread takes four channels, which one word holds.
import type { Kernel } from "../../../plan/fusion.js";
import type { Step } from "../../../plan/schedule.js";
import type { Tensor } from "../../../plan/tensor.js";
import { gridOf } from "../../../shaders/fused-steps.js";
import type { Shader } from "../../shader.js";
import { type Body, perElement } from "../epilogue.js";
import { codesOf, halvesOf, scaleOf, zeroOf } from "./codes.js";

export function decode(shader: Shader, kernel: Kernel, { inputs, matrix }: Step<"decode">): Body {
  const [words, lanes] = inputs as [Tensor, Tensor?];
  const grid = gridOf(matrix.taps * matrix.width);
  if (matrix.kind === "float16") {
    const four = halvesOf(shader, words, grid.lanes === 4)(`row * ${shader.int(grid.width)} + column`);
    return perElement(shader, kernel, grid, `let value = ${four}${grid.lanes === 4 ? "" : ".xxxx"};`);
  }
  const lane = lanes ? `u32(${shader.load(lanes.storage, `${shader.int(lanes.offset)} + row`)})` : "row";
  const wordIn = (line: string): string => `vec4(${shader.load(words.storage, `start + 8u * (${line})`)})`;
  const isInt8 = matrix.kind === "int8";
  const settings = isInt8
    ? `let scale = bitcast<vec4f>(${wordIn("0u")});
let zero = bitcast<vec4f>(${wordIn("1u")});`
    : `let first = ${wordIn(`block * ${shader.int(1 + matrix.blockLines)}`)};
let scale = ${scaleOf("first")};
let zero = ${zeroOf("first")};`;
  const compute = `let start = ${lanes ? "row" : "row / 8u"} * ${shader.int(8 * matrix.lines)} + ${lane} % 8u;
let block = column / ${shader.int(matrix.block)};
${settings}
let word = ${wordIn(isInt8 ? "block + 3u + column / 4u" : "block + 1u + column / 8u")};
let channels = vec4(0u, 1u, 2u, 3u)${isInt8 ? "" : " + column % 8u"};
let value = (${codesOf(matrix.kind, "word", "channels")} - zero) * scale;`;
  return perElement(shader, kernel, grid, compute);
}
