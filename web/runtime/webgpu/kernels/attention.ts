// Attention, with no matrix of scores. A thread keeps a few queries, and the sums of their outputs, and walks the keys.
//
// A softmax needs its row's largest score, which is not known until the end. So each weight is taken against the largest
// so far, `peak`, and whenever that rises, all that has been summed is scaled down to match. For the scores 1 and 3:
//
//   after the first key     peak = 1    mass = 1          sums = v₁
//   after the second        peak = 3    mass = e⁻² + 1    sums = e⁻² v₁ + v₂
//
// The output is sums / mass. On a GPU a team of threads shares out the keys, and then merges its sums in the same way.
import { at, times } from "../../arrays.js";
import { scoringOf } from "../../plan/attention.js";
import type { Kernel } from "../../plan/fusion.js";
import type { Step } from "../../plan/schedule.js";
import type { Tensor } from "../../plan/tensor.js";
import { FusedSteps, type Grid, gridOf, load } from "../../shaders/fused-steps.js";
import { isAlignedBesides, leading, lines } from "../../shaders/writer.js";
import { type Shader, WORKGROUP_SIZE } from "../shader.js";
import { type Body, epilogue } from "./epilogue.js";
import { usesSubgroups, workgroupTotal } from "./workgroup-total.js";

/** Attention masks with this, and a row that is all masked then attends to everything alike. */
const LOWEST_FLOAT = "-0x1.fffffep+127f";
/** A software renderer pays for every load, so there a thread uses each key for several queries, if they are not too wide. */
const QUERIES_AT_ONCE = 4;
const MOST_PARTS_FOR_SEVERAL = 32;
const TEAM = 8;
/** With fewer queries, as when a model writes, each gets a whole workgroup if it has keys enough for that. */
const ENOUGH_QUERIES_FOR_A_GPU = 1024;

function teamFor(shader: Shader, queries: number, keys: number): number {
  const { tiling } = shader;
  if (tiling === "software" || tiling === "wide") return 1;
  const wouldIdle = usesSubgroups(shader) && queries < ENOUGH_QUERIES_FOR_A_GPU && keys >= 4 * WORKGROUP_SIZE;
  return wouldIdle || tiling === "staged" ? WORKGROUP_SIZE : TEAM;
}

/** A row of queries, keys or values, in parts of four elements if its width allows, and otherwise of one. */
interface Rows {
  parts: number;
  type: "vec4f" | "f32";
  /** Loads a part of the row that starts at an address. */
  load(start: string, part: string): string;
}

function rowsOf(shader: Shader, x: Tensor): Rows {
  const { width, lanes } = gridOf(at(x.shape, -1));
  const stride = at(x.strides, -1);
  const step = shader.int(lanes * stride);
  const four = lanes === 4 && shader.loadFour(x.storage, stride, isAlignedBesides(x, -1));
  const one = (address: string): string => shader.load(x.storage, address);
  return {
    parts: width / lanes,
    type: four ? "vec4f" : "f32",
    load: (start, part) => (four || one)(`${start} + ${part} * ${step}`),
  };
}

export function attention(shader: Shader, kernel: Kernel, step: Step<"attention">): Body {
  const [queries, keys, values] = step.inputs as [Tensor, Tensor, Tensor];
  const queryRows = rowsOf(shader, queries);
  const keyRows = rowsOf(shader, keys);
  const valueRows = rowsOf(shader, values);
  const rows = at(queries.shape, -2);
  const isSoftware = shader.tiling === "software";
  const isNarrow = keyRows.parts + valueRows.parts <= MOST_PARTS_FOR_SEVERAL;
  const height = isSoftware && isNarrow && rows >= QUERIES_AT_ONCE ? QUERIES_AT_ONCE : 1;
  const grid = gridOf(at(values.shape, -1));
  const team = teamFor(shader, kernel.size / grid.width, at(keys.shape, -2));
  const tilesDown = Math.ceil(rows / height);
  const tiles = (kernel.size / grid.width / rows) * tilesDown;
  const tileCount = shader.int(tiles);
  const down = shader.int(tilesDown);
  const rowCount = shader.int(rows);
  const eachRow = (line: (row: number) => string): string => lines(height, line);
  const startOf = (x: Tensor, dropped: number, index: string): string =>
    shader.int(x.offset) + shader.offset(leading(x, dropped), index);

  const { length } = scoringOf(step);
  const allKeys = shader.int(at(keys.shape, -2));
  // A length past the keys would keep the GPU busy until it is reset.
  const keyCount = length ? `min(u32(${shader.load(length.storage, shader.int(length.offset))}), ${allKeys})` : allKeys;

  const code = `let member = thread % ${team}u;
let isSpare = thread / ${team}u >= ${tileCount};
${team > 1 ? "" : "if (isSpare) { return; }"}
let tile = min(thread / ${team}u, ${tileCount} - 1u);
let batch = tile / ${down};
let firstRow = batch * ${rowCount} + (tile - batch * ${down}) * ${height}u;
let lastRow = (batch + 1u) * ${rowCount} - 1u;
var queries: array<${queryRows.type}, ${height * queryRows.parts}>;
for (var i = 0u; i < ${height * queryRows.parts}u; i++) {
let row = min(firstRow + i / ${queryRows.parts}u, lastRow);
queries[i] = ${queryRows.load(startOf(queries, 1, "row"), `(i % ${queryRows.parts}u)`)};
}
var sums: array<${valueRows.type}, ${height * valueRows.parts}>;
var peaks = array(${times(height, () => LOWEST_FLOAT)});
var masses: array<f32, ${height}>;
let keyCount = ${keyCount};
let keysStart = ${startOf(keys, 2, "batch")};
let valuesStart = ${startOf(values, 2, "batch")};
for (var column = member; column < keyCount; column += ${team}u) {
let key = keysStart + column * ${shader.int(at(keys.strides, -2))};
let value = valuesStart + column * ${shader.int(at(values.strides, -2))};
${eachRow((row) => `var product${row} = ${keyRows.type}();`)}
${lines(keyRows.parts, (part) => {
  const add = (row: number): string => `product${row} += queries[${row * keyRows.parts + part}] * key${part};`;
  return `let key${part} = ${keyRows.load("key", `${part}u`)};\n${eachRow(add)}`;
})}
${eachRow((row) => weigh(shader, step, row, keyRows))}
${lines(valueRows.parts, (part) => {
  const add = (row: number): string => {
    const sum = `sums[${row * valueRows.parts + part}]`;
    return `${sum} = ${sum} * scale${row} + weight${row} * part${part};`;
  };
  return `let part${part} = ${valueRows.load("value", `${part}u`)};\n${eachRow(add)}`;
})}
}
${team === 1 ? "" : (team === TEAM ? mergeTeam : mergeWorkgroup)(shader, valueRows)}
for (var i = 0u; i < ${height * valueRows.parts}u; i++) {
let row = firstRow + i / ${valueRows.parts}u;
let column = i % ${valueRows.parts}u * ${grid.lanes}u;
if (row <= lastRow) {
let mass = vec4(masses[i / ${valueRows.parts}u]);
let isNan = is_nan(mass) | is_tiny(mass);
let mean = vec4(sums[i]) / mass;
let value = ${scoringOf(step).zeroesNan ? "select(mean, vec4f(), isNan)" : "nan_where(mean, isNan)"};
${epilogue(shader, kernel, grid)}
}
}`;
  return { code, threads: tiles * team };
}

/** Sets one row's `weight` for the key in `column`, and the `scale` for its sums so far. */
function weigh(shader: Shader, step: Step<"attention">, row: number, keyRows: Rows): string {
  const { kernel, gate } = scoringOf(step);
  const plain = kernel.head?.output as Tensor;
  const grid: Grid = { width: at(plain.shape, -1), lanes: 1 };
  const adjusting = new FusedSteps(shader, kernel, grid, [[plain, "plain"]]);
  const adjusted = adjusting.output(kernel.steps.at(-1)?.output ?? plain);
  return `var scale${row}: f32;
var weight${row}: f32;
{
let row = min(firstRow + ${row}u, lastRow);
let plain = vec4(${keyRows.type === "f32" ? `product${row}` : `dot(product${row}, vec4(1.0))`});
${adjusting.code}let peak = max(peaks[${row}], ${adjusted}.x);
let powers = exp_up_to_zero(vec4(peaks[${row}], ${adjusted}.x, peak, peak) - peak);
peaks[${row}] = peak;
masses[${row}] = masses[${row}] * powers.x + powers.y;
scale${row} = powers.x;
weight${row} = powers.y${gate ? ` * ${load(shader, gate, grid)}.x` : ""};
}`;
}

/** Leaves the whole row's mass and sums with the team's first member, and ends the others. */
function mergeTeam(shader: Shader, { parts, type }: Rows): string {
  shader.declare(`var<workgroup> teamPeaks: array<f32, ${WORKGROUP_SIZE}>;`);
  shader.declare(`var<workgroup> teamMasses: array<f32, ${WORKGROUP_SIZE}>;`);
  shader.declare(`var<workgroup> shares: array<${type}, ${WORKGROUP_SIZE}>;`);
  const overTeam = (array: string): string[] => times(TEAM, (member) => `${array}[leader + ${member}u]`);
  return `let leader = local - member;
teamPeaks[local] = peaks[0];
workgroupBarrier();
let peak = ${overTeam("teamPeaks").reduce((a, b) => `max(${a}, ${b})`)};
let scale = exp_up_to_zero(vec4(peaks[0] - peak)).x;
teamMasses[local] = masses[0] * scale;
for (var part = 0u; part < ${parts}u; part++) {
shares[local] = sums[part] * scale;
workgroupBarrier();
sums[part] = ${overTeam("shares").join(" + ")};
workgroupBarrier();
}
masses[0] = ${overTeam("teamMasses").join(" + ")};
if (member > 0u || isSpare) { return; }`;
}

/** The same, for a team that is the whole workgroup. */
function mergeWorkgroup(shader: Shader, { parts, type }: Rows): string {
  const total = (reducer: "Add" | "Maximum", own: string): string =>
    workgroupTotal(shader, reducer, "float32", `vec4(${own})`);
  return `let scale = exp_up_to_zero(peaks[0] - ${total("Maximum", "peaks[0]")}).x;
masses[0] = ${total("Add", "masses[0] * scale")}.x;
for (var part = 0u; part < ${parts}u; part++) {
sums[part] = ${total("Add", "sums[part] * scale")}${type === "f32" ? ".x" : ""};
}
if (member > 0u || isSpare) { return; }`;
}
