// A reduction of rows. A long row is cut into parts, which a pass of their own reduces first. The kernel's pass then combines
// a row's parts, and takes the steps that come after.
import { at, sizeOf } from "../../arrays.js";
import { identityOf } from "../../plan/primitives.js";
import type { Step } from "../../plan/schedule.js";
import { dtypeOf } from "../../plan/tensor.js";
import { type Grid, gridOf } from "../../shaders/fused-steps.js";
import { type Shader, toWords } from "../shader.js";
import type { HeadWriter } from "./passes.js";

/** In vectors. In a long row, the parts are as long as they are many. */
const SHORTEST_PART = { hardware: 8, software: 256 };
const PER_ROW: Grid = { width: 1, lanes: 1 };

export const reduceRows: HeadWriter<Step<"reduce">> = ({ inputs, output, reducer, width }, passes) => {
  const dtype = dtypeOf(output);
  const grid = gridOf(width);
  const steps = width / grid.lanes;
  const partSteps = Math.max(Math.ceil(Math.sqrt(steps)), SHORTEST_PART[passes.layout.tiling]);
  const parts = Math.ceil(steps / partSteps);
  const start = (shader: Shader): string =>
    shader.define("value", dtype, shader.vector(dtype, [shader.number(identityOf(reducer, dtype), dtype)]));
  const add = (shader: Shader, term: string): string => `value = ${shader.combine(reducer, "value", term, dtype)};`;
  const reduceColumns = (shader: Shader, first: string, end: string): string => {
    const fused = passes.fusedSteps(shader, grid);
    const term = fused.input(at(inputs, 0));
    return `${start(shader)}
for (int column = ${first}; column < ${end}; column += ${grid.lanes}) {
${fused.code}${add(shader, term)}
}
${grid.lanes === 4 ? `${add(shader, "value.zwxy")}\n${add(shader, "value.yxwz")}` : ""}`;
  };
  if (parts === 1) return (shader) => ({ grid: PER_ROW, code: reduceColumns(shader, "0", shader.int(width)) });

  const target = { dtype, size: 4 * sizeOf(output.shape) * parts };
  passes.add({ target, planes: 1, turns: partSteps }, (shader) => {
    const [count, length] = [parts, partSteps * grid.lanes].map((each) => shader.int(each));
    return `int row = texel / ${count};
int first = (texel - row * ${count}) * ${length};
${reduceColumns(shader, "first", `min(first + ${length}, ${shader.int(width)})`)}
result0 = ${toWords(dtype, "value")};`;
  });
  return (shader) => {
    const count = shader.int(parts);
    const code = `${start(shader)}
for (int part = 0; part < ${count}; part++) {
${add(shader, shader.loadTile(target, 1, `row * ${count} + part`, "0"))}
}`;
    return { grid: PER_ROW, code, turns: parts };
  };
};
