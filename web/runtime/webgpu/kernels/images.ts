// Kernels in which each channel of an image keeps to itself: pooling, depthwise convolution and resizing.
//
// A row of the output is a pixel, and a thread takes four of its channels. It splits the row's number into `item`, `y` and
// `x`, and walks the window's taps. With a stride of 2 and one pixel of padding, the taps 0, 1 and 2 of x = 0 read
// xIn = -1, 0 and 1. Positions are unsigned, so -1 wraps, and the one test `xIn < width` leaves out both margins.
import { at, times } from "../../arrays.js";
import type { Tiling } from "../../options.js";
import type { Kernel } from "../../plan/fusion.js";
import type { Sliding } from "../../plan/primitives.js";
import type { Step } from "../../plan/schedule.js";
import type { Tensor } from "../../plan/tensor.js";
import { type Grid, gridOf } from "../../shaders/fused-steps.js";
import { areAligned, lines } from "../../shaders/writer.js";
import type { Shader } from "../shader.js";
import { type Body, epilogue, perElement } from "./epilogue.js";

/** Past this, a depthwise kernel is too long to write out for several pixels. */
const WIDEST_UNROLLED = 7;
/** That one thread computes. By default it depends on whether a GPU would have threads enough. */
const PIXELS: Partial<Record<Tiling, number>> = { software: 4, direct: 1, staged: 2, wide: 4 };
const OUTPUTS_FOR_SEVERAL_PIXELS = 2 ** 17;

type ImageStep = Step<"depthwise" | "pool" | "resize">;

/** Loads a pixel's channels from `column` on. Pixels are counted through the whole tensor. */
function pixelsOf(shader: Shader, x: Tensor, { width, lanes }: Grid): (pixel: string) => string {
  const four = shader.loadFour(x.storage, lanes === 4 ? 1 : 0, areAligned(x.offset));
  const offset = shader.int(x.offset);
  const channels = shader.int(width);
  return (pixel) => four(`${offset} + (${pixel}) * ${channels} + column`);
}

function sizesOf(shader: Shader, { inputs, output }: ImageStep) {
  const [height, width] = at(inputs, 0)
    .shape.slice(1, 3)
    .map((side) => shader.int(side));
  const [rows, columns] = output.shape.slice(1, 3).map((side) => shader.int(side));
  const position = `let line = row / ${columns};
let item = line / ${rows};
let y = line - item * ${rows};
let x = row - line * ${columns};`;
  return { height, width, rows, columns, position };
}

/** Runs `body` for each tap along one axis, with the input's position in NAMEIn. */
function eachTap(shader: Shader, name: string, { size, stride, dilation, padBefore }: Sliding, body: string): string {
  const [count, step, gap, before] = [size, stride, dilation, padBefore].map((value) => shader.int(value));
  return `for (var ${name}Tap = 0u; ${name}Tap < ${count}; ${name}Tap++) {
let ${name}In = ${name} * ${step} + ${name}Tap * ${gap} - ${before};
${body}
}`;
}

export function pool(shader: Shader, kernel: Kernel, step: Step<"pool">): Body {
  const grid = gridOf(at(step.output.shape, 3));
  const { height, width, position } = sizesOf(shader, step);
  const pixel = pixelsOf(shader, at(step.inputs, 0), grid)(`(item * ${height} + yIn) * ${width} + xIn`);
  const visit = `if (yIn < ${height} && xIn < ${width}) {
${step.isAverage ? `total += ${pixel};\ncount += 1.0;` : `total = ${shader.combine("Maximum", "total", pixel, "float32")};`}
}`;
  const compute = `${position}
var total = vec4(${shader.number(step.isAverage ? 0 : -Infinity)});
var count = 0f;
${eachTap(shader, "y", at(step.window, 0), eachTap(shader, "x", at(step.window, 1), visit))}
let value = total${step.isAverage ? " / count" : ""};`;
  return perElement(shader, kernel, grid, compute);
}

/** A thread computes several pixels of a line, which share their weights and most of their input. */
export function depthwise(shader: Shader, kernel: Kernel, step: Step<"depthwise">): Body {
  const [items = 0, lineCount = 0, lineLength = 0, channels = 0] = step.output.shape;
  const grid = gridOf(at(step.output.shape, 3));
  const { height, width, rows, columns } = sizesOf(shader, step);
  const [image, filter] = step.inputs.map((x) => pixelsOf(shader, x, grid)) as ((pixel: string) => string)[] &
    Record<0 | 1, (pixel: string) => string>;
  const [down, across] = step.window as [Sliding, Sliding];
  const isUnrolled = across.size <= WIDEST_UNROLLED;
  const count = isUnrolled ? (PIXELS[shader.tiling] ?? (kernel.size >= OUTPUTS_FOR_SEVERAL_PIXELS ? 4 : 1)) : 1;
  const taps = shader.int(across.size);
  const pixelAt = (x: string): string =>
    `select(vec4f(), ${image(`start + min(${x}, ${width} - 1u)`)}, (yIn < ${height}) & (${x} < ${width}))`;

  let line: string;
  if (isUnrolled) {
    const reach = (pixel: number, tap: number): number => pixel * across.stride + tap * across.dilation;
    const needed = [...new Set(times(count, (pixel) => times(across.size, (tap) => reach(pixel, tap))).flat())];
    line = `let left = x * ${across.stride}u - ${shader.int(across.padBefore)};
${needed.map((offset) => `let pixel${offset} = ${pixelAt(`(left + ${offset}u)`)};`).join("\n")}
${lines(across.size, (tap) => `let weight${tap} = ${filter(`yTap * ${taps} + ${tap}u`)};`)}
${lines(count, (pixel) => lines(across.size, (tap) => `sum${pixel} += pixel${reach(pixel, tap)} * weight${tap};`))}`;
  } else line = eachTap(shader, "x", across, `sum0 += ${pixelAt("xIn")} * ${filter(`yTap * ${taps} + xTap`)};`);

  const perPixel = channels / grid.lanes;
  const perLine = Math.ceil(lineLength / count);
  const threads = items * lineCount * perLine * perPixel;
  const vectors = shader.int(perPixel);
  const tiles = shader.int(perLine);
  const code = `if (thread >= ${shader.int(threads)}) { return; }
let tile = thread / ${vectors};
let column = (thread - tile * ${vectors}) * ${grid.lanes}u;
let line = tile / ${tiles};
let item = line / ${rows};
let y = line - item * ${rows};
let x = (tile - line * ${tiles}) * ${count}u;
${lines(count, (pixel) => `var sum${pixel} = vec4f();`)}
${eachTap(shader, "y", down, `let start = (item * ${height} + min(yIn, ${height} - 1u)) * ${width};\n${line}`)}
var sums = array(${times(count, (pixel) => `sum${pixel}`)});
for (var i = 0u; i < ${count}u; i++) {
if (x + i < ${columns}) {
let row = line * ${columns} + x + i;
let value = sums[i];
${epilogue(shader, kernel, grid)}
}
}`;
  return { code, threads };
}

export function resize(shader: Shader, kernel: Kernel, step: Step<"resize">): Body {
  const grid = gridOf(at(step.output.shape, 3));
  const { height, width, position } = sizesOf(shader, step);
  const pixels = pixelsOf(shader, at(step.inputs, 0), grid);
  const pixel = (y: string, x: string): string => pixels(`(item * ${height} + ${y}.x) * ${width} + ${x}.y`);
  const shift = shader.number(step.shift);
  const start = `${position}
let last = vec2(${height}, ${width}) - 1u;
let source = (vec2f(vec2(y, x)) + ${shift}) * vec2(${step.scales.map((scale) => shader.number(scale))});`;
  const compute = step.isNearest
    ? `let nearest = min(vec2u(source) + vec2u(fract(source) >= vec2(${shader.number(step.rounds ? 0.5 : 2)})), last);
let value = ${pixel("nearest", "nearest")};`
    : `let point = max(source - ${shift}, vec2f());
let low = min(vec2u(point), last);
let high = min(vec2u(ceil(point)), last);
let share = fract(point);
${["low", "high"].map((y) => `let ${y}Left = ${pixel(y, "low")};\nlet ${y}Line = ${y}Left + (${pixel(y, "high")} - ${y}Left) * share.y;`).join("\n")}
let value = lowLine + (highLine - lowLine) * share.x;`;
  return perElement(shader, kernel, grid, `${start}\n${compute}`);
}
