// Matrix products and convolutions, as tiles. A row of a convolution's output is a pixel, and each tap is one product.
//
// Each step takes four of the shared axis if it can. It loads a 4 × 4 block of the right side, and a vector of each left row.
import { at, sizeOf, times } from "../../arrays.js";
import type { Step } from "../../plan/schedule.js";
import type { Tensor } from "../../plan/tensor.js";
import { isAlignedBesides, leading, lines } from "../../shaders/writer.js";
import { type Shader, zeroUnless } from "../shader.js";
import type { HeadWriter } from "./passes.js";
import { tiled } from "./tiles.js";

type Product = Step<"matmul" | "convolve">;

export const product: HeadWriter<Product> = (step, passes) => {
  const [left, right] = step.inputs as [Tensor, Tensor];
  const [depth, columns] = right.shape.slice(-2) as [number, number];
  const allRows = sizeOf(step.output.shape) / columns;
  // If every batch item has the same right side, they are all rows of one product.
  const batchExtents = step.kind === "matmul" ? leading(right, 2) : [];
  const rows = batchExtents.some(([, stride]) => stride) ? at(left.shape, -2) : allRows;
  const span = depth % 4 ? 1 : 4;
  const turnsEach = step.kind === "convolve" ? sizeOf(right.shape.slice(0, -2)) : 1;
  return tiled(passes, { batches: allRows / rows, rows, columns, steps: depth / span, turnsEach }, (shader, count) => {
    const columnStart = `column * ${shader.int(at(right.strides, -1))}`;
    const multiply = innerLoop(shader, step, count, span);
    return `int rightStart = ${shader.int(right.offset)}${shader.offset(batchExtents, "batch")} + ${columnStart};
firstRow += batch * ${shader.int(rows)};
${step.kind === "matmul" ? `${rowStarts(shader, left, 1, count)}\nint rightAt = rightStart;\n${multiply}` : walkWindows(shader, step, count, multiply)}`;
  });
};

/** Sets `left0`, `left1`, … to the addresses of the tile's rows, each of which is the last so many axes. */
export function rowStarts(shader: Shader, left: Tensor, rowRank: number, count: number): string {
  const start = shader.int(left.offset) + shader.offset(leading(left, rowRank), "ROW");
  return lines(count, (row) => `int left${row} = ${start.replaceAll("ROW", `(firstRow + ${row})`)};`);
}

function innerLoop(shader: Shader, step: Product, count: number, span: number): string {
  const [left, right] = step.inputs as [Tensor, Tensor];
  const [depthStride, columnStride] = right.strides.slice(-2) as [number, number];
  const [down, across, along] = [depthStride, columnStride, at(left.strides, -1)].map((stride) => shader.int(stride));
  // Its vectors then lie along the shared axis.
  const isTransposed = span === 4 && depthStride === 1 && isAlignedBesides(right, -2);
  const loadRight = isTransposed
    ? shader.loadFour(right.storage, 1, true)
    : shader.loadFour(right.storage, columnStride, isAlignedBesides(right, -1));
  const block = times(span, (k) => loadRight(`right + ${k} * ${isTransposed ? across : down}`));
  const loadLeft = shader.loadFour(left.storage, span === 4 ? at(left.strides, -1) : 0, isAlignedBesides(left, -1));
  const add = (row: number): string => {
    const loaded = loadLeft(`left${row} + leftColumn`);
    const a = step.kind === "convolve" ? zeroUnless(`inside${row}`, loaded) : loaded;
    return `sum${row} += ${isTransposed ? `${a} * b` : `b * ${a}`};`;
  };
  return `for (int k = first; k < end; k++) {
int right = rightAt + ${span} * k * ${down};
int leftColumn = ${span} * k * ${along};
${span === 4 ? `mat4 b = mat4(${block});` : `vec4 b = ${block};`}
${lines(count, add)}
}`;
}

function walkWindows(shader: Shader, step: Step<"convolve">, count: number, multiply: string): string {
  const [image, filter] = step.inputs as [Tensor, Tensor];
  const axes = step.window.map(({ size, stride, dilation, padBefore }, axis) => ({
    axis,
    size: shader.int(size),
    stride: shader.int(stride),
    dilation: shader.int(dilation),
    padBefore: shader.int(padBefore),
    inputSide: shader.int(at(image.shape, axis + 1)),
    outputSide: shader.int(at(step.output.shape, axis + 1)),
    tapStride: shader.int(at(filter.strides, axis)),
  }));
  const offset = shader.int(image.offset);
  const channels = shader.int(at(image.shape, -1));
  const addressOf = (item: string, position: (each: (typeof axes)[number]) => string): string =>
    `${axes.reduce((outer, each) => `(${outer} * ${each.inputSide} + ${position(each)})`, item)} * ${channels}`;

  // Division is slow to compile and to run, so only the first pixel is found by it. The others are counted on from there.
  const firstPixel = axes
    .toReversed()
    .map(({ axis, outputSide }) => `int position${axis} = item % ${outputSide};\nitem /= ${outputSide};`);
  const nextPixel = axes.toReversed().map(
    ({ axis, outputSide }) => `position${axis} += carry;
carry = int(position${axis} == ${outputSide});
position${axis} -= carry * ${outputSide};`,
  );
  const corner = (row: number): string => {
    const sides = axes.map(
      ({ axis, stride, padBefore }) => `int corner${row}_${axis} = position${axis} * ${stride} - ${padBefore};`,
    );
    return `${sides.join("\n")}
int start${row} = ${offset} + ${addressOf("item", ({ axis }) => `corner${row}_${axis}`)};
carry = 1;
${nextPixel.join("\n")}
item += carry;`;
  };
  const loops = axes.map(
    ({ axis, size, dilation }) => `for (int tap${axis} = 0; tap${axis} < ${size}; tap${axis}++) {
int shift${axis} = tap${axis} * ${dilation};`,
  );
  const tap = (row: number): string => {
    const isInside = axes.map(
      ({ axis, inputSide }) => `uint(corner${row}_${axis} + shift${axis}) < uint(${inputSide})`,
    );
    return `bool inside${row} = ${isInside.join(" && ")};\nint left${row} = start${row} + shift;`;
  };
  return `int item = firstRow, carry;
${firstPixel.join("\n")}
${lines(count, corner)}
${loops.join("\n")}
int shift = ${addressOf("0", ({ axis }) => `shift${axis}`)};
${lines(count, tap)}
int rightAt = rightStart${axes.map(({ axis, tapStride }) => ` + tap${axis} * ${tapStride}`).join("")};
${multiply}
${"}".repeat(axes.length)}`;
}
