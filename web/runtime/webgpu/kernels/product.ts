// Matrix products and convolutions. A thread keeps a tile of the output in registers, and walks the shared axis.
//
// For a tile of four rows by one vector, each step loads four columns of the right side, and one element of each left row:
//
//   sum0_0 += b0 × left[row0][k]    …    sum3_0 += b0 × left[row3][k]
//
// The shader's parts are: find the tile, walk the left rows or the windows, add up a team's shares, and put each sum
// through the fused steps. Rows and columns past the end repeat the last, and are not stored.
import { at, times } from "../../arrays.js";
import type { Kernel } from "../../plan/fusion.js";
import { extentsOf } from "../../plan/layout.js";
import type { Step } from "../../plan/schedule.js";
import type { Tensor } from "../../plan/tensor.js";
import { areAligned, lines, type Shader, type Tiling, WORKGROUP_SIZE } from "../shader.js";
import { type Body, epilogue, gridOf } from "./fused-steps.js";

type Product = Step<"matmul" | "convolve">;

export interface Tile {
  rows: number;
  /** Of four columns each. */
  vectors: number;
  /** How many threads share the axis that is summed over. */
  team: number;
}

/** With so many outputs, a GPU has threads enough even if each takes a tile of 32, or of 16. */
const OUTPUTS_FOR_LARGE_TILES = 2 ** 20;
const OUTPUTS_FOR_SMALL_TILES = 2 ** 17;
/** With fewer outputs, a sum of this length is shared by a team. */
const LONG_SUM = 128;

function chooseTile(tiling: Tiling, rows: number, columns: number, batches: number, depth: number): Tile {
  if (tiling === "software") return { rows: rows < 4 ? 1 : 8, vectors: 2, team: 1 };
  const outputs = batches * rows * columns;
  if (rows >= 4 && outputs >= OUTPUTS_FOR_LARGE_TILES && columns > 4) return { rows: 4, vectors: 2, team: 1 };
  if (rows >= 4 && outputs >= OUTPUTS_FOR_SMALL_TILES) return { rows: 4, vectors: 1, team: 1 };
  return { rows: 1, vectors: 1, team: depth >= LONG_SUM ? 8 : 1 };
}

/** The extents of all but its last few axes. */
export const leading = ({ shape, strides }: Tensor, dropped: number) =>
  extentsOf({ shape: shape.slice(0, -dropped), strides: strides.slice(0, -dropped) });

/** Whether the strides that are ever taken keep addresses aligned, except that of one axis. */
export const isAlignedBesides = (x: Tensor, skipped: number): boolean =>
  areAligned(x.offset, ...x.strides.filter((_, axis) => axis !== x.shape.length + skipped && at(x.shape, axis) > 1));

export function product(shader: Shader, kernel: Kernel, step: Product): Body {
  const [left, right] = step.inputs as [Tensor, Tensor];
  const [depth, columns] = right.shape.slice(-2) as [number, number];
  // If every batch item has the same right side, they are all rows of one product.
  const batchExtents = step.kind === "matmul" ? leading(right, 2) : [];
  const rows = batchExtents.some(([, stride]) => stride) ? at(left.shape, -2) : kernel.size / columns;
  const rightStart = `let rightStart = ${shader.uint(right.offset)}${shader.offset(batchExtents, "batch")};`;
  return tiled(shader, kernel, [rows, columns, depth], (tile) => {
    const multiply = innerLoop(shader, step, tile, shader.uint(columns));
    const walk =
      step.kind === "matmul" ? walkRows(shader, step, tile, multiply) : walkWindows(shader, step, tile, multiply);
    return `${rightStart}\n${walk}`;
  });
}

/** `walkFor` adds to each `sumROW_VECTOR`, from `batch`, `row0`, `row1`, …, `firstColumn`, and `member` of the team. */
export function tiled(
  shader: Shader,
  kernel: Kernel,
  [rows, columns, depth]: [number, number, number],
  walkFor: (tile: Tile) => string,
): Body {
  const batches = kernel.size / columns / rows;
  const tile = chooseTile(shader.tiling, rows, columns, batches, depth);
  const columnTiles = Math.ceil(columns / 4 / tile.vectors);
  const rowTiles = Math.ceil(rows / tile.rows);
  const tiles = batches * rowTiles * columnTiles;
  const perGroup = WORKGROUP_SIZE / tile.team;
  const [across, down, rowCount, columnCount, tileCount] = [columnTiles, rowTiles, rows, columns, tiles].map((count) =>
    shader.uint(count),
  );
  const eachRow = (line: (row: number) => string): string => lines(tile.rows, line);
  const eachSum = (line: (sum: string, row: number, vector: number) => string): string =>
    eachRow((row) => lines(tile.vectors, (vector) => line(`sum${row}_${vector}`, row, vector)));

  const grid = gridOf(columns);
  const perVector = 4 / grid.lanes;
  const sums = times(tile.rows, (row) => times(tile.vectors, (v) => `sum${row}_${v}`));
  if (tile.team > 1) shader.declare(`var<workgroup> shares: array<vec4f, ${WORKGROUP_SIZE}>;`);

  const code = `let member = local / ${perGroup}u;
let wanted = thread / ${WORKGROUP_SIZE}u * ${perGroup}u + local % ${perGroup}u;
${tile.team > 1 ? "" : `if (wanted >= ${tileCount}) { return; }`}
let tile = min(wanted, ${tileCount} - 1u);
let band = tile / ${across};
let batch = band / ${down};
let firstColumn = (tile - band * ${across}) * ${4 * tile.vectors}u;
let firstRow = batch * ${rowCount} + (band - batch * ${down}) * ${tile.rows}u;
let endRow = (batch + 1u) * ${rowCount};
${eachRow((row) => `let row${row} = min(firstRow + ${row}u, endRow - 1u);`)}
${eachSum((sum) => `var ${sum} = vec4f();`)}
${walkFor(tile)}
${
  tile.team > 1
    ? `shares[local] = sum0_0;
workgroupBarrier();
if (member > 0u || wanted >= ${tileCount}) { return; }
for (var other = 1u; other < ${tile.team}u; other++) { sum0_0 += shares[local + other * ${perGroup}u]; }`
    : ""
}
var sums = array(${sums});
for (var i = 0u; i < ${tile.rows * tile.vectors * perVector}u; i++) {
let row = firstRow + i / ${tile.vectors * perVector}u;
let column = firstColumn + i % ${tile.vectors * perVector}u * ${grid.lanes}u;
if (row < endRow && column < ${columnCount}) {
let value = ${grid.lanes === 4 ? "sums[i]" : "vec4(sums[i / 4u][i % 4u])"};
${epilogue(shader, kernel, grid)}
}
}`;
  return { code, threads: Math.ceil(tiles / perGroup) * WORKGROUP_SIZE };
}

/** Adds to the sums the products of the rows at `left0`, `left1`, … and the matrix at `rightAt`. */
function innerLoop(shader: Shader, step: Product, tile: Tile, columnCount: string): string {
  const [left, right] = step.inputs as [Tensor, Tensor];
  const [depth, columns] = right.shape.slice(-2) as [number, number];
  const [depthStride, columnStride] = right.strides.slice(-2) as [number, number];
  // A software renderer gains nothing from taking four steps at once, and compiles the longer text more slowly.
  const span = depth % 4 || shader.tiling === "software" ? 1 : 4;
  const [down, across, along] = [depthStride, columnStride, at(left.strides, -1)].map((x) => shader.uint(x));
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

  return `for (var k = member * ${span}u; k < ${shader.uint(depth)}; k += ${span * tile.team}u) {
let rightRow = rightAt + k * ${down};
let leftColumn = k * ${along};
${lines(tile.vectors, (vector) => `let b${vector} = ${loadRight(vector)};`)}
${lines(tile.rows, row)}
}`;
}

function walkRows(shader: Shader, { inputs }: Product, tile: Tile, multiply: string): string {
  const left = at(inputs, 0);
  const start = shader.uint(left.offset) + shader.offset(leading(left, 1), "ROW");
  return `${lines(tile.rows, (row) => `let left${row} = ${start.replaceAll("ROW", `row${row}`)};`)}
let rightAt = rightStart;
${multiply}`;
}

/** A row of the output is a pixel, and each tap of the window is one matrix product. */
function walkWindows(shader: Shader, step: Step<"convolve">, tile: Tile, multiply: string): string {
  const [image, filter] = step.inputs as [Tensor, Tensor];
  const axes = step.window.map(({ size, stride, dilation, padBefore }, axis) => {
    const sizes = { size, stride, dilation, padBefore, input: at(image.shape, axis + 1) };
    const more = { output: at(step.output.shape, axis + 1), tapStride: at(filter.strides, axis) };
    const names = Object.entries({ ...sizes, ...more }).map(([name, value]) => [name, shader.uint(value)]);
    return { axis, ...(Object.fromEntries(names) as Record<keyof typeof sizes | keyof typeof more, string>) };
  });
  const offset = shader.uint(image.offset);
  const channels = shader.uint(at(image.shape, -1));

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
  return `${lines(tile.rows, corner)}
${axes.map(({ axis, size }) => `for (var tap${axis} = 0u; tap${axis} < ${size}; tap${axis}++) {`).join("\n")}
${lines(tile.rows, tap)}
let rightAt = rightStart${axes.map(({ axis, tapStride }) => ` + tap${axis} * ${tapStride}`).join("")};
${multiply}
${"}".repeat(axes.length)}`;
}
