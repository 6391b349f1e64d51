// Kernels in which each channel of an image keeps to itself. A row of the output is a pixel.
import { at, times } from "../../arrays.js";
import type { Sliding } from "../../plan/primitives.js";
import type { Step } from "../../plan/schedule.js";
import type { Tensor } from "../../plan/tensor.js";
import { gridOf } from "../../shaders/fused-steps.js";
import { areAligned, lines } from "../../shaders/writer.js";
import { type Shader, zeroUnless } from "../shader.js";
import type { HeadWriter } from "./passes.js";
import { tiled } from "./tiles.js";

/** Loads a pixel's channels from `column` on. Pixels are counted through the whole tensor. */
export function pixelsOf(shader: Shader, x: Tensor, lanes: number): (pixel: string) => string {
  const four = shader.loadFour(x.storage, lanes === 4 ? 1 : 0, areAligned(x.offset, at(x.shape, -1)));
  const [offset, channels] = [x.offset, at(x.shape, -1)].map((each) => shader.int(each));
  return (pixel) => four(`${offset} + (${pixel}) * ${channels} + column`);
}

/** `position` splits `row` into `item`, `y` and `x`. */
export function sizesOf(shader: Shader, { inputs, output }: Step<"depthwise" | "pool" | "resize">) {
  const [height, width] = times(2, (axis) => shader.int(at(at(inputs, 0).shape, axis + 1)));
  const [rows, columns] = times(2, (axis) => shader.int(at(output.shape, axis + 1)));
  const position = `int line = row / ${columns};
int item = line / ${rows};
int y = line - item * ${rows};
int x = row - line * ${columns};`;
  return { height, width, rows, position };
}

/** The input's position for `tap`, of the output's position `at`. */
const tapped = (shader: Shader, { stride, dilation, padBefore }: Sliding, position: string, tap: string): string =>
  `${position} * ${shader.int(stride)} + ${tap} * ${shader.int(dilation)} - ${shader.int(padBefore)}`;

export const pool: HeadWriter<Step<"pool">> = (step) => (shader) => {
  const grid = gridOf(at(step.output.shape, 3));
  const { height, width, position } = sizesOf(shader, step);
  const [down, across] = step.window as [Sliding, Sliding];
  const pixel = pixelsOf(shader, at(step.inputs, 0), grid.lanes)(`(item * ${height} + yIn) * ${width} + xIn`);
  const code = `${position}
vec4 value = vec4(${shader.number(step.isAverage ? 0 : -Infinity)});
float count = 0.0;
for (int yTap = 0; yTap < ${shader.int(down.size)}; yTap++) {
int yIn = ${tapped(shader, down, "y", "yTap")};
for (int xTap = 0; xTap < ${shader.int(across.size)}; xTap++) {
int xIn = ${tapped(shader, across, "x", "xTap")};
if (uint(yIn) < uint(${height}) && uint(xIn) < uint(${width})) {
value = ${shader.combine(step.isAverage ? "Add" : "Maximum", "value", pixel, "float32")};
count += 1.0;
}
}
}
${step.isAverage ? "value /= count;" : ""}`;
  return { grid, code, turns: down.size * (across.size + 1) };
};

/**
 * A tile is several pixels of a line. What one meets at a tap, the one before it meets a stride later. So the taps are taken
 * a stride apart, and at each the loaded pixels move along by one. Those of a dilated window share nothing.
 */
export const depthwise: HeadWriter<Step<"depthwise">> = (step, passes) => {
  const [items = 0, lineCount = 0, rows = 0, columns = 0] = step.output.shape;
  const [down, across] = step.window as [Sliding, Sliding];
  const sums = { batches: items * lineCount, rows, columns, steps: down.size, turnsEach: 2 * across.size };
  return tiled(passes, sums, (shader, count) => {
    const { height, width, rows: outputHeight } = sizesOf(shader, step);
    const image = pixelsOf(shader, at(step.inputs, 0), 4);
    const filter = pixelsOf(shader, at(step.inputs, 1), 4);
    const gap = across.dilation === 1 ? Math.min(across.stride, across.size) : across.size;
    const [taps, tapGap, stride] = [across.size, gap, across.stride].map((each) => shader.int(each));
    const nextPixel = `${zeroUnless("uint(xIn) < inside", image("start + xIn"))};\nxIn += ${stride};`;
    return `int item = batch / ${outputHeight};
for (int yTap = first; yTap < end; yTap++) {
int yIn = ${tapped(shader, down, `(batch - item * ${outputHeight})`, "yTap")};
int start = (item * ${height} + yIn) * ${width};
uint inside = uint(yIn) < uint(${height}) ? uint(${width}) : 0u;
for (int firstTap = 0; firstTap < ${tapGap}; firstTap++) {
int xIn = ${tapped(shader, across, "firstRow", "firstTap")};
${lines(count - 1, (pixel) => `vec4 pixel${pixel} = ${nextPixel}`)}
for (int xTap = firstTap; xTap < ${taps}; xTap += ${tapGap}) {
vec4 pixel${count - 1} = ${nextPixel}
vec4 weight = ${filter(`yTap * ${taps} + xTap`)};
${lines(count, (pixel) => `sum${pixel} += pixel${pixel} * weight;`)}
${lines(count - 1, (pixel) => `pixel${pixel} = pixel${pixel + 1};`)}
}
}
}`;
  });
};
