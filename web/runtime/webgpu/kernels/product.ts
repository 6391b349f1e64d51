// Matrix products and convolutions. `multiply` adds one matrix product to a thread's sums. A convolution has one for each
// tap of its window, and a row of its output is a pixel.
import { at, times } from "../../arrays.js";
import type { Kernel } from "../../plan/fusion.js";
import type { Step } from "../../plan/schedule.js";
import type { Tensor } from "../../plan/tensor.js";
import { isAlignedBesides, leading, lines } from "../../shaders/writer.js";
import type { Shader } from "../shader.js";
import type { Body } from "./epilogue.js";
import { staged, stagedSide } from "./staged-tiles.js";
import { type Sizes, type Tile, tiled } from "./tiles.js";

type Product = Step<"matmul" | "convolve">;

export function product(shader: Shader, kernel: Kernel, step: Product): Body {
  const [left, right] = step.inputs as [Tensor, Tensor];
  const [depth, columns] = right.shape.slice(-2) as [number, number];
  // If every batch item has the same right side, they are all rows of one product.
  const batchExtents = step.kind === "matmul" ? leading(right, 2) : [];
  const rows = batchExtents.some(([, stride]) => stride) ? at(left.shape, -2) : kernel.size / columns;
  const rightStart = `let rightStart = ${shader.int(right.offset)}${shader.offset(batchExtents, "batch")};`;
  const sizes: Sizes = [rows, columns, depth];
  const walk = (rowCount: number, multiply: string): string =>
    `${rightStart}\n${step.kind === "matmul" ? walkRows(shader, step, rowCount, multiply) : walkWindows(shader, step, rowCount, multiply)}`;
  const side = stagedSide(shader.tiling, sizes, kernel.size);
  if (side) return staged(shader, kernel, step, sizes, side, walk);
  return tiled(shader, kernel, sizes, (tile) => walk(tile.rows, innerLoop(shader, step, tile, shader.int(columns))));
}

/** Adds to the sums the products of the rows at `left0`, `left1`, … and the matrix at `rightAt`. */
function innerLoop(shader: Shader, step: Product, tile: Tile, columnCount: string): string {
  const [left, right] = step.inputs as [Tensor, Tensor];
  const [depth, columns] = right.shape.slice(-2) as [number, number];
  const [depthStride, columnStride] = right.strides.slice(-2) as [number, number];
  // A software renderer gains nothing from taking four steps at once, and compiles the longer text more slowly.
  const span = depth % 4 || shader.tiling === "software" ? 1 : 4;
  const [down, across, along] = [depthStride, columnStride, at(left.strides, -1)].map((x) => shader.int(x));
  const loadLeft = shader.loadFour(left.storage, span === 4 ? at(left.strides, -1) : 0, isAlignedBesides(left, -1));
  const column = (vector: number, lane: number, count: number): string =>
    `min(firstColumn + ${4 * vector + lane}u, ${columnCount} - ${count}u) * ${across}`;

  let loadRight: (vector: number) => string;
  if (span === 4 && depthStride === 1 && isAlignedBesides(right, -2)) {
    // Transposed: its vectors lie along the shared axis.
    const four = shader.loadFour(right.storage, 1, true);
    loadRight = (v) => `transpose(mat4x4f(${times(4, (lane) => four(`rightRow + ${column(v, lane, 1)}`))}))`;
  } else {
    const four = shader.loadFour(right.storage, columnStride, columns % 4 === 0 && isAlignedBesides(right, -1));
    const rowOf = (v: number, start: string): string =>
      columns % 4
        ? `vec4(${times(4, (lane) => shader.load(right.storage, `${start} + ${column(v, lane, 1)}`))})`
        : four(`${start} + ${column(v, 0, 4)}`);
    loadRight = (v) => `array(${times(span, (k) => rowOf(v, `rightRow + ${k}u * ${down}`))})`;
  }

  const row = (index: number): string => {
    const loaded = loadLeft(`left${index} + leftColumn`);
    const sums = times(tile.vectors, (vector) => `sum${index}_${vector}`);
    const code = `let a = ${step.kind === "convolve" ? `select(vec4f(), ${loaded}, inside${index})` : loaded};\n`;
    const added = sums.map((sum, v) => `${sum} = ${sum}${times(span, (k) => ` + b${v}[${k}] * a[${k}]`).join("")};`);
    return `{\n${code}${added.join("\n")}\n}`;
  };

  return `for (var k = member * ${span}u; k < ${shader.int(depth)}; k += ${span * tile.team}u) {
let rightRow = rightAt + k * ${down};
let leftColumn = k * ${along};
${lines(tile.vectors, (vector) => `let b${vector} = ${loadRight(vector)};`)}
${lines(tile.rows, row)}
}`;
}

function walkRows(shader: Shader, { inputs }: Product, rows: number, multiply: string): string {
  const left = at(inputs, 0);
  const start = shader.int(left.offset) + shader.offset(leading(left, 1), "ROW");
  return `${lines(rows, (row) => `let left${row} = ${start.replaceAll("ROW", `row${row}`)};`)}
let rightAt = rightStart;
${multiply}`;
}

function walkWindows(shader: Shader, step: Step<"convolve">, rows: number, multiply: string): string {
  const [image, filter] = step.inputs as [Tensor, Tensor];
  const axes = step.window.map(({ size, stride, dilation, padBefore }, axis) => {
    const sizes = { size, stride, dilation, padBefore, input: at(image.shape, axis + 1) };
    const more = { output: at(step.output.shape, axis + 1), tapStride: at(filter.strides, axis) };
    const names = Object.entries({ ...sizes, ...more }).map(([name, value]) => [name, shader.int(value)]);
    return { axis, ...(Object.fromEntries(names) as Record<keyof typeof sizes | keyof typeof more, string>) };
  });
  const offset = shader.int(image.offset);
  const channels = shader.int(at(image.shape, -1));

  const corner = (row: number): string =>
    `var item${row} = row${row};\n${axes
      .toReversed()
      .map(
        ({ axis, output, stride, padBefore }) => `let outer${row}_${axis} = item${row} / ${output};
let corner${row}_${axis} = (item${row} - outer${row}_${axis} * ${output}) * ${stride} - ${padBefore};
item${row} = outer${row}_${axis};`,
      )
      .join("\n")}`;
  const tap = (row: number): string => {
    const position = ({ axis, dilation }: (typeof axes)[number]): string =>
      `(corner${row}_${axis} + tap${axis} * ${dilation})`;
    const pixel = axes.reduce((outer, each) => `(${outer} * ${each.input} + ${position(each)})`, `item${row}`);
    return `let inside${row} = ${axes.map((each) => `(${position(each)} < ${each.input})`).join(" & ")};
let left${row} = ${offset} + select(0u, ${pixel}, inside${row}) * ${channels};`;
  };
  return `${lines(rows, corner)}
${axes.map(({ axis, size }) => `for (var tap${axis} = 0u; tap${axis} < ${size}; tap${axis}++) {`).join("\n")}
${lines(rows, tap)}
let rightAt = rightStart${axes.map(({ axis, tapStride }) => ` + tap${axis} * ${tapStride}`).join("")};
${multiply}
${"}".repeat(axes.length)}`;
}
