// Kernels that move elements by their positions, which most models have. plan/primitives.ts says what each computes.
//
// A thread makes one element or vector of the output, and works back to where that comes from. In a pad of 2 before a row,
// the thread for column 5 reads column 3, and that for column 1 takes the fill or a reflection.
import { at, sizeOf } from "../../arrays.js";
import { checksIndices, type Kernel } from "../../plan/fusion.js";
import type { Step } from "../../plan/schedule.js";
import type { Tensor } from "../../plan/tensor.js";
import { elementsOf, type Grid, gridOf, load, vectorsOf } from "../../shaders/fused-steps.js";
import type { Shader } from "../shader.js";
import { type Body, perElement } from "./epilogue.js";

/** Sets `isWithin`. If `index` is not, the kernel's number is left for the program to find. */
export function checkIndex(shader: Shader, kernel: Kernel, length: string): string {
  const report = checksIndices(kernel.head) ? `if (!isWithin) { ${shader.reportStrayIndex(kernel)} }` : "";
  return `let isWithin = index < ${length};\n${report}`;
}

export function gather(shader: Shader, kernel: Kernel, { inputs }: Step<"gather">): Body {
  const [table, indices] = inputs as [Tensor, Tensor];
  const grid = gridOf(at(table.shape, 3));
  const [outer, length, inner] = table.shape.slice(1).map((side) => shader.int(side)) as [string, string, string];
  const count = shader.int(at(indices.shape, 1));
  const found = vectorsOf(shader, table, grid)(`(block * ${length} + min(index, ${length} - 1u)) * ${inner} + column`);
  const compute = `let block = row / ${count};
let index = u32(${elementsOf(shader, indices)(`block / ${outer} * ${count} + row - block * ${count}`)});
${checkIndex(shader, kernel, length)}
let value = select(vec4(0), ${found}, isWithin);`;
  return perElement(shader, kernel, grid, compute);
}

export function pad(shader: Shader, kernel: Kernel, { inputs, output, before, mirror }: Step<"pad">): Body {
  const [x, fill] = inputs as [Tensor, Tensor?];
  const width = at(output.shape, -1);
  const grid: Grid = width === at(x.shape, -1) ? gridOf(width) : { width, lanes: 1 };
  const repeat = mirror === null ? "" : shader.number(mirror, "int32");
  const axes = x.shape.map((side, axis) => {
    const size = shader.number(side, "int32");
    const padded = shader.int(at(output.shape, axis));
    const isLast = axis === x.shape.length - 1;
    const reflect = `i = select(i, -i - ${repeat}, i < 0);\ni = select(i, 2 * ${size} - 2 + ${repeat} - i, i >= ${size});`;
    return `{
var i = i32(${isLast ? "column" : `rest % ${padded}`}) - ${shader.number(at(before, axis), "int32")};
${isLast ? "" : `rest /= ${padded};`}
${fill ? `isInside = isInside & (u32(i) < u32(${size}));` : reflect}
address += u32(i) * ${shader.int(sizeOf(x.shape.slice(axis + 1)))};
}`;
  });
  const found = vectorsOf(shader, x, grid)("select(0u, address, isInside)");
  const compute = `var rest = row;
var address = 0u;
var isInside = true;
${axes.reverse().join("\n")}
let value = ${fill ? `select(${load(shader, fill, { width: 1, lanes: 1 })}, ${found}, isInside)` : found};`;
  return perElement(shader, kernel, grid, compute);
}
