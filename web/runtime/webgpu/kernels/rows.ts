// Reductions of rows, with the elementwise steps before, between and after them: a softmax, a layer norm.
//
// Each reduction is one pass over the row, and recomputes the elements that it needs. A layer norm takes three:
//
//   1. mean = Σ x / n        2. variance = Σ (x - mean)² / n        3. store (x - mean) / √(variance + ε)
//
// A row has one thread, or a whole workgroup as its team. Each member then takes every 64th vector.
import { at, sizeOf } from "../../arrays.js";
import type { Kernel } from "../../plan/fusion.js";
import { identityOf } from "../../plan/primitives.js";
import { dtypeOf, type Tensor } from "../../plan/tensor.js";
import { FusedSteps, gridOf } from "../../shaders/fused-steps.js";
import { type Shader, WORKGROUP_SIZE } from "../shader.js";
import { type Body, stores } from "./epilogue.js";
import { workgroupTotal } from "./workgroup-total.js";

/** Past this, one thread's sum would lose digits. */
const LONGEST_SERIAL_ROW = 4096;
const ENOUGH_ROWS_FOR_A_GPU = 16_384;

export function reduceRows(shader: Shader, kernel: Kernel, width: number): Body {
  const rows = kernel.size / width;
  const grid = gridOf(width);
  const prefersOneThread = shader.tiling === "software" || shader.tiling === "wide";
  const wouldIdle = !prefersOneThread && width >= WORKGROUP_SIZE && rows < ENOUGH_ROWS_FOR_A_GPU;
  const team = wouldIdle || width > LONGEST_SERIAL_ROW ? WORKGROUP_SIZE : 1;
  const isPerRow = ({ shape }: Tensor): boolean => sizeOf(shape) === rows;
  const rowCount = shader.int(rows);
  const end = shader.int(width);
  const perRow = new FusedSteps(shader, kernel, { width: 1, lanes: 1 });

  const pass = (work: (fused: FusedSteps) => string): string => {
    const fused = new FusedSteps(shader, kernel, grid, perRow.names);
    const last = work(fused);
    return `for (var column = member * ${grid.lanes}u; column < ${end}; column += ${team * grid.lanes}u) {
${fused.code}${last}
}\n`;
  };

  for (const [index, step] of kernel.steps.entries()) {
    if (step.kind === "elementwise") {
      if (isPerRow(step.output)) perRow.output(step.output);
      continue;
    }
    const total = `total${index}`;
    const dtype = dtypeOf(step.output);
    const combine = (a: string, b: string): string => shader.combine(step.reducer, a, b, dtype);
    const add = (value: string): string => `${total} = ${combine(total, value)};`;
    perRow.code += `var ${total} = vec4(${shader.number(identityOf(step.reducer, dtype), dtype)});\n`;
    perRow.code += pass((fused) => add(fused.input(at(step.inputs, 0))));
    if (team > 1) perRow.code += `${total} = ${workgroupTotal(shader, step.reducer, dtype, total)};\n`;
    if (grid.lanes > 1) perRow.code += `${add(`${total}.zwxy`)}\n${add(`${total}.yxwz`)}\n`;
    perRow.names.set(step.output, total);
  }

  const rowStores = stores(shader, perRow, kernel.stores.filter(isPerRow));
  const elementStores = kernel.stores.filter((x) => !isPerRow(x));
  // A team leaves together, but the compiler cannot know that, and allows no barrier after a return.
  const code = `let member = thread % ${team}u;
let row = min(thread / ${team}u, ${rowCount} - 1u);
let isSpare = thread / ${team}u >= ${rowCount};
${team > 1 ? "" : "if (isSpare) { return; }"}
${perRow.code}if (isSpare) { return; }
if (member == 0u) {
${rowStores}
}
${elementStores.length ? pass((fused) => stores(shader, fused, elementStores)) : ""}`;
  return { code, threads: rows * team };
}
