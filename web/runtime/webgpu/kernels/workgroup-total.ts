// Combines one vector from each thread of a workgroup, and gives every thread the total.
//
// With subgroups, each combines its own in one instruction, and then they all combine those few. WebGPU does not say which
// threads form a subgroup, so nothing here depends on it. Without them, each barrier halves the number that are left.
import type { DType } from "../../arrays.js";
import { identityOf, type Reducer } from "../../plan/primitives.js";
import { vectorType } from "../expressions.js";
import { type Shader, WORKGROUP_SIZE } from "../shader.js";

const BUILT_IN = { Add: "subgroupAdd", Mul: "subgroupMul", Maximum: "subgroupMax", Minimum: "subgroupMin" };

export const usesSubgroups = ({ hasSubgroups, tiling }: Shader): boolean =>
  hasSubgroups && (tiling === "hardware" || tiling === "staged");

/** An expression, which all the workgroup's threads must reach together. */
export function workgroupTotal(shader: Shader, reducer: Reducer, dtype: DType, own: string): string {
  const type = vectorType(dtype);
  const name = `total_${reducer}_${dtype}`;
  const shares = `shares_${dtype}`;
  const combine = (a: string, b: string): string => shader.combine(reducer, a, b, dtype);
  const mayLoseNan = dtype === "float32" && (reducer === "Maximum" || reducer === "Minimum");
  const inSubgroup = (x: string): string =>
    mayLoseNan
      ? `nan_where(${BUILT_IN[reducer]}(${x}), subgroupMax(vec4u(is_nan(${x}))) > vec4(0u))`
      : `${BUILT_IN[reducer]}(${x})`;
  const body = usesSubgroups(shader)
    ? `${shares}[local] = select(identity, ${inSubgroup("own")}, subgroupElect());
workgroupBarrier();
let members = subgroupAdd(1u);
var total = identity;
for (var i = subgroupExclusiveAdd(1u); i < ${WORKGROUP_SIZE}u; i += members) { total = ${combine("total", `${shares}[i]`)}; }
return ${inSubgroup("total")};`
    : `${shares}[local] = own;
for (var gap = ${WORKGROUP_SIZE / 2}u; gap > 0u; gap >>= 1u) {
workgroupBarrier();
if (local < gap) { ${shares}[local] = ${combine(`${shares}[local]`, `${shares}[local + gap]`)}; }
}
workgroupBarrier();
return ${shares}[0];`;
  shader.declare(`var<workgroup> ${shares}: array<${type}, ${WORKGROUP_SIZE}>;`);
  // The first barrier lets the readers of the last total finish.
  shader.declare(
    `fn ${name}(own: ${type}, identity: ${type}, local: u32) -> ${type} {\nworkgroupBarrier();\n${body}\n}`,
  );
  return `${name}(${own}, vec4(${shader.number(identityOf(reducer, dtype), dtype)}), local)`;
}
