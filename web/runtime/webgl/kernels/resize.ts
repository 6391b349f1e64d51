// Resizes an image. It is fetched only for a model that does so.
import { at } from "../../arrays.js";
import type { Step } from "../../plan/schedule.js";
import { dtypeOf } from "../../plan/tensor.js";
import { gridOf } from "../../shaders/fused-steps.js";
import { pixelsOf, sizesOf } from "./images.js";
import type { HeadWriter } from "./passes.js";

const resize: HeadWriter<Step<"resize">> = (step) => (shader) => {
  const grid = gridOf(at(step.output.shape, 3));
  const { height, width, position } = sizesOf(shader, step);
  const pixels = pixelsOf(shader, at(step.inputs, 0), grid.lanes);
  const pixel = (y: string, x: string): string => pixels(`(item * ${height} + ${y}.x) * ${width} + ${x}.y`);
  const shift = shader.number(step.shift);
  const lineAt = (y: string): string =>
    `vec4 ${y}Line = ${pixel(y, "low")};\n${y}Line += (${pixel(y, "high")} - ${y}Line) * share.y;`;
  const compute = step.isNearest
    ? `ivec2 nearest = min(ivec2(source) + ivec2(step(${shader.number(step.rounds ? 0.5 : 2)}, fract(source))), last);
${shader.define("value", dtypeOf(step.output), pixel("nearest", "nearest"))}`
    : `vec2 point = max(source - ${shift}, 0.0);
ivec2 low = min(ivec2(point), last);
ivec2 high = min(ivec2(ceil(point)), last);
vec2 share = fract(point);
${lineAt("low")}
${lineAt("high")}
vec4 value = lowLine + (highLine - lowLine) * share.x;`;
  const code = `${position}
ivec2 last = ivec2(${height}, ${width}) - 1;
vec2 source = (vec2(y, x) + ${shift}) * vec2(${step.scales.map((scale) => shader.number(scale))});
${compute}`;
  return { grid, code };
};

export const HEADS = { resize };
