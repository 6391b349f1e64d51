// A product in which a thread keeps a tile of the output in registers, and loads what that needs straight from memory.
//
// For a tile of four rows by one vector, each step loads four columns of the right side, and one element of each left row:
//
//   sum0_0 += b0 × left[row0][k]    …    sum3_0 += b0 × left[row3][k]
//
// The shader's parts are: find the tile, walk the shared axis, add up a team's shares, and put each sum through the fused
// steps. Rows and columns past the end repeat the last, and are not stored.
import { times } from "../../arrays.js";
import type { Tiling } from "../../options.js";
import type { Kernel } from "../../plan/fusion.js";
import { gridOf } from "../../shaders/fused-steps.js";
import { lines } from "../../shaders/writer.js";
import { type Shader, WORKGROUP_SIZE } from "../shader.js";
import { type Body, epilogue } from "./epilogue.js";

/** Of one item of a batch. */
export type Sizes = [rows: number, columns: number, depth: number];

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
/** With fewer outputs still, a larger team does. */
const OUTPUTS_FOR_SMALL_TEAMS = 2 ** 13;

/** A product with one row reads each weight once, so all that counts is how many threads read at a time. */
const FOR_FEW_ROWS: Partial<Record<Tiling, Tile>> = {
  staged: { rows: 1, vectors: 1, team: 32 },
  wide: { rows: 1, vectors: 1, team: 4 },
};
const FOR_MANY_ROWS: Partial<Record<Tiling, Tile>> = {
  staged: { rows: 4, vectors: 1, team: 1 },
  wide: { rows: 8, vectors: 2, team: 1 },
};

function chooseTile(tiling: Tiling, [rows, columns, depth]: Sizes, outputs: number): Tile {
  if (tiling === "software") return { rows: rows < 4 ? 1 : 8, vectors: 2, team: 1 };
  const fixed = (rows < 4 ? FOR_FEW_ROWS : FOR_MANY_ROWS)[tiling];
  if (fixed) return fixed;
  if (rows >= 4 && outputs >= OUTPUTS_FOR_LARGE_TILES && columns > 4) return { rows: 4, vectors: 2, team: 1 };
  if (rows >= 4 && outputs >= OUTPUTS_FOR_SMALL_TILES) return { rows: 4, vectors: 1, team: 1 };
  const wouldIdle = tiling === "hardware" && outputs < OUTPUTS_FOR_SMALL_TEAMS && depth >= 4 * LONG_SUM;
  return { rows: 1, vectors: 1, team: wouldIdle ? 32 : depth >= LONG_SUM ? 8 : 1 };
}

/** `walkFor` adds to each `sumROW_VECTOR`, from `batch`, `row0`, `row1`, …, `firstColumn`, and `member` of the team. */
export function tiled(shader: Shader, kernel: Kernel, sizes: Sizes, walkFor: (tile: Tile) => string): Body {
  const [rows, columns] = sizes;
  const batches = kernel.size / columns / rows;
  const tile = chooseTile(shader.tiling, sizes, kernel.size);
  const columnTiles = Math.ceil(columns / 4 / tile.vectors);
  const rowTiles = Math.ceil(rows / tile.rows);
  const tiles = batches * rowTiles * columnTiles;
  const perGroup = WORKGROUP_SIZE / tile.team;
  const [across, down, rowCount, tileCount] = [columnTiles, rowTiles, rows, tiles].map((count) => shader.int(count));
  const eachRow = (line: (row: number) => string): string => lines(tile.rows, line);
  const eachSum = (line: (sum: string, row: number, vector: number) => string): string =>
    eachRow((row) => lines(tile.vectors, (vector) => line(`sum${row}_${vector}`, row, vector)));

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
${storeSums(shader, kernel, columns, tile, 1)}`;
  return { code, threads: Math.ceil(tiles / perGroup) * WORKGROUP_SIZE };
}

/** The tile starts at `firstRow` and `firstColumn`. Its rows are `gap` apart, and so are its vectors. */
export function storeSums(
  shader: Shader,
  kernel: Kernel,
  columns: number,
  tile: Omit<Tile, "team">,
  gap: number,
): string {
  const grid = gridOf(columns);
  const perVector = 4 / grid.lanes;
  return `var sums = array(${times(tile.rows, (row) => times(tile.vectors, (vector) => `sum${row}_${vector}`))});
for (var i = 0u; i < ${tile.rows * tile.vectors * perVector}u; i++) {
let sum = i / ${perVector}u;
let row = firstRow + sum / ${tile.vectors}u * ${gap}u;
let column = firstColumn + sum % ${tile.vectors}u * ${4 * gap}u + i % ${perVector}u;
if (row < endRow && column < ${shader.int(columns)}) {
let value = ${grid.lanes === 4 ? "sums[sum]" : "vec4(sums[sum][i % 4u])"};
${epilogue(shader, kernel, grid)}
}
}`;
}
