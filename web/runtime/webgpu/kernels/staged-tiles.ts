// A product in which a workgroup computes a square of the output, and stages what that needs in workgroup memory.
//
// The shared axis is taken in slabs of 16. For each, the 64 threads together load the square's part of both sides. Then
// each thread adds that slab to its own block of sums, which it keeps in registers:
//
//   a square of     a thread's block     floats loaded from memory for each multiply-add
//   32 × 32         4 × 4                1/16
//   64 × 64         8 × 8                1/32
//
// A thread's rows are 8 apart, and so are its vectors, so that neighbouring threads read neighbouring addresses.
import { at, times } from "../../arrays.js";
import type { Tiling } from "../../options.js";
import type { Kernel } from "../../plan/fusion.js";
import type { Step } from "../../plan/schedule.js";
import type { Tensor } from "../../plan/tensor.js";
import { isAlignedBesides, lines } from "../../shaders/writer.js";
import { type Shader, WORKGROUP_SIZE } from "../shader.js";
import type { Body } from "./epilogue.js";
import { type Sizes, storeSums } from "./tiles.js";

type Product = Step<"matmul" | "convolve">;

const SLAB = 16;
const THREADS_ALONG_A_SIDE = 8;
const SIDES: Partial<Record<Tiling, number>> = { wide: 64, staged: 32 };
/** Fewer workgroups would leave much of a GPU idle. */
const ENOUGH_SQUARES = 128;

/** Undefined if the product is not to be staged. */
export function stagedSide(tiling: Tiling, [rows, columns, depth]: Sizes, outputs: number): number | undefined {
  if (tiling !== "hardware") return rows >= 4 ? SIDES[tiling] : undefined;
  return Object.values(SIDES).find(
    (side) => Math.min(rows, columns) >= side && depth >= SLAB && outputs >= ENOUGH_SQUARES * side * side,
  );
}

/** `walk` sets `left0`, `left1`, … for `row0`, `row1`, …, and `rightAt`, and then runs `multiply`. */
export function staged(
  shader: Shader,
  kernel: Kernel,
  step: Product,
  [rows, columns]: Sizes,
  side: number,
  walk: (rowCount: number, multiply: string) => string,
): Body {
  const block = { rows: side / THREADS_ALONG_A_SIDE, vectors: side / THREADS_ALONG_A_SIDE / 4 };
  const slabVectors = (side * SLAB) / 4;
  const loadsEach = slabVectors / WORKGROUP_SIZE;
  const columnSquares = Math.ceil(columns / side);
  const rowSquares = Math.ceil(rows / side);
  const squares = (kernel.size / columns / rows) * rowSquares * columnSquares;
  const [across, down, rowCount] = [columnSquares, rowSquares, rows].map((count) => shader.int(count));
  const eachSum = (line: (row: number, vector: number) => string): string =>
    lines(block.rows, (row) => lines(block.vectors, (vector) => line(row, vector)));
  shader.declare(`var<workgroup> lefts: array<vec4f, ${slabVectors}>;`);
  shader.declare(`var<workgroup> rights: array<vec4f, ${slabVectors}>;`);

  const rightsOf = (vector: number): string[] =>
    times(4, (k) => `rights[(4u * quad + ${k}u) * ${side / 4}u + x + ${THREADS_ALONG_A_SIDE * vector}u]`);
  const multiply = `for (var slab = 0u; slab < ${shader.int(at(at(step.inputs, 1).shape, -2))}; slab += ${SLAB}u) {
${loadSlab(shader, step, side, loadsEach)}
workgroupBarrier();
for (var quad = 0u; quad < ${SLAB / 4}u; quad++) {
${lines(block.vectors, (vector) => `let b${vector} = mat4x4f(${rightsOf(vector)});`)}
${lines(block.rows, (row) => `let a${row} = lefts[(y + ${THREADS_ALONG_A_SIDE * row}u) * ${SLAB / 4}u + quad];`)}
${eachSum((row, vector) => `sum${row}_${vector} += b${vector} * a${row};`)}
}
workgroupBarrier();
}`;

  const code = `let square = thread / ${WORKGROUP_SIZE}u;
let band = square / ${across};
let batch = band / ${down};
let squareColumn = (square - band * ${across}) * ${side}u;
let squareRow = batch * ${rowCount} + (band - batch * ${down}) * ${side}u;
let endRow = (batch + 1u) * ${rowCount};
let x = local % ${THREADS_ALONG_A_SIDE}u;
let y = local / ${THREADS_ALONG_A_SIDE}u;
${lines(loadsEach, (load) => `let row${load} = min(squareRow + (local + ${WORKGROUP_SIZE * load}u) / ${SLAB / 4}u, endRow - 1u);`)}
${eachSum((row, vector) => `var sum${row}_${vector} = vec4f();`)}
${walk(loadsEach, multiply)}
if (square >= ${shader.int(squares)}) { return; }
let firstRow = squareRow + y;
let firstColumn = squareColumn + 4u * x;
${storeSums(shader, kernel, columns, block, THREADS_ALONG_A_SIDE)}`;
  return { code, threads: squares * WORKGROUP_SIZE };
}

/** Whatever lies past the end of the shared axis, or outside a convolution's image, becomes zero. */
function loadSlab(shader: Shader, step: Product, side: number, loadsEach: number): string {
  const [left, right] = step.inputs as [Tensor, Tensor];
  const depth = shader.int(at(right.shape, -2));
  const strides = [at(left.strides, -1), at(right.strides, -2), at(right.strides, -1)];
  const [along, down, across] = strides.map((stride) => shader.int(stride));
  const loadLeft = shader.loadFour(left.storage, at(left.strides, -1), isAlignedBesides(left, -1));
  const loadRight = shader.loadFour(right.storage, at(right.strides, -1), isAlignedBesides(right, -1));
  return lines(
    loadsEach,
    (load) => `{
let place = local + ${WORKGROUP_SIZE * load}u;
let leftColumn = slab + place % ${SLAB / 4}u * 4u;
let isWithin = (leftColumn + vec4(0u, 1u, 2u, 3u) < vec4(${depth}))${step.kind === "convolve" ? ` & vec4(inside${load})` : ""};
lefts[place] = select(vec4f(), ${loadLeft(`left${load} + leftColumn * ${along}`)}, isWithin);
let rightRow = slab + place / ${side / 4}u;
let rightColumn = squareColumn + place % ${side / 4}u * 4u;
rights[place] = select(vec4f(), ${loadRight(`rightAt + rightRow * ${down} + rightColumn * ${across}`)}, rightRow < ${depth});
}`,
  );
}
