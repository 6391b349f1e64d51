// Sums in two passes. In the first, a fragment computes a tile: four columns of several rows, each row for a plane of its own.
// The rows share every weight that it loads. The second pass is the kernel's own, which finds each sum among the tiles.
//
// So the heavy shader does not depend on the fused steps, and one serves most of a model's layers. A long sum is cut into
// parts, which the second pass adds up: that gives a GPU fragments enough, and keeps each one's loop short.
import { gridOf } from "../../shaders/fused-steps.js";
import { lines } from "../../shaders/writer.js";
import type { Shader } from "../shader.js";
import type { Passes, Source } from "./passes.js";

const ENOUGH_TILES_FOR_A_GPU = 2 ** 15;
/** In turns of the innermost loop. */
const SHORTEST_PART = 16;
const LONGEST_PART = 2048;

export interface Sums {
  /** A tile's rows are all of one batch item. */
  batches: number;
  rows: number;
  columns: number;
  /** Of the loop that is cut into parts. */
  steps: number;
  /** For each of those, in all the loops around and within it. */
  turnsEach: number;
}

/**
 * Adds to `sum0`, `sum1`, … for so many rows from `firstRow` of `batch`, at `column`. It takes the steps from `first`
 * to `end`. Rows and columns past the end are computed too, and never read.
 */
type Walk = (shader: Shader, rows: number) => string;

export function tiled(passes: Passes, sums: Sums, walk: Walk): (shader: Shader) => Source {
  const { batches, rows, columns, steps, turnsEach } = sums;
  const planes = rows < 3 ? 1 : passes.layout.planes;
  const vectors = Math.ceil(columns / 4);
  const bands = Math.ceil(rows / planes);
  const tiles = batches * bands * vectors;
  const wanted = passes.layout.tiling === "software" ? Infinity : (steps * turnsEach * tiles) / ENOUGH_TILES_FOR_A_GPU;
  const partSteps = Math.ceil(Math.min(Math.max(wanted, SHORTEST_PART), LONGEST_PART) / turnsEach);
  const parts = Math.ceil(steps / partSteps);
  if (planes === 1 && parts === 1 && columns % 4 === 0) return (shader) => inPlace(shader, sums, walk);
  const target = { dtype: "float32", size: 4 * tiles * parts } as const;

  passes.add({ target, planes, turns: Math.min(partSteps, steps) * turnsEach }, (shader) => {
    const [across, down, batchCount, each] = [vectors, bands, batches, partSteps].map((count) => shader.int(count));
    return `int band = texel / ${across};
int column = 4 * (texel - band * ${across});
int batch = band / ${down};
int firstRow = ${planes} * (band - batch * ${down});
int part = batch / ${batchCount};
batch -= part * ${batchCount};
int first = part * ${each};
int end = min(first + ${each}, ${shader.int(steps)});
${lines(planes, (row) => `vec4 sum${row} = vec4(0);`)}
${walk(shader, planes)}
${lines(planes, (row) => `result${row} = floatBitsToInt(sum${row});`)}`;
  });

  return (shader) => {
    const grid = gridOf(columns);
    // Each batch item's last tile may have spare rows. These are tests, and not other texts, since shaders are slow to compile.
    const [spare, partCount] = [batches > 1 ? bands * planes - rows : 0, parts].map((count) => shader.int(count));
    const load = (tile: string): string => shader.loadTile(target, planes, tile, `place & ${planes - 1}`);
    const code = `int place = row;
if (${spare} > 0) { place += row / ${shader.int(rows)} * ${spare}; }
int tile = (place >> ${Math.log2(planes)}) * ${shader.int(vectors)} + (column >> 2);
vec4 value = ${load("tile")};
if (${partCount} > 1) {
for (int part = 1; part < ${partCount}; part++) { value += ${load(`tile + part * ${shader.int(tiles)}`)}; }
}
${grid.lanes === 1 ? "value = vec4(value[column & 3]);" : ""}`;
    return { grid, code, turns: parts };
  };
}

/** A tile of one row, with its whole sum, is just what a fragment of the kernel's own pass needs. */
function inPlace(shader: Shader, { rows, columns, steps, turnsEach }: Sums, walk: Walk): Source {
  const code = `vec4 sum0 = vec4(0);
{
int batch = row / ${shader.int(rows)};
int firstRow = row - batch * ${shader.int(rows)};
int first = 0, end = ${shader.int(steps)};
${walk(shader, 1)}
}
vec4 value = sum0;`;
  return { grid: gridOf(columns), code, turns: steps * turnsEach };
}
