// The kernels that few models need. They are fetched together. plan/primitives.ts says what each computes.
import { at, sizeOf } from "../../arrays.js";
import type { Step } from "../../plan/schedule.js";
import { dtypeOf, type Tensor } from "../../plan/tensor.js";
import { elementsOf, gridOf, load, vectorsOf } from "../../shaders/fused-steps.js";
import { toWords } from "../shader.js";
import type { HeadWriter } from "./passes.js";

/** Leaves in `low` the first place in a range at which the condition on `middle` no longer holds. */
const halving = (from: string, to: string, condition: string): string => `int low = ${from}, high = ${to};
while (low < high) {
int middle = (low + high) >> 1;
if (${condition}) { low = middle + 1; } else { high = middle; }
}`;

const search: HeadWriter<Step<"search">> =
  ({ inputs, isUpper }) =>
  (shader) => {
    const [sorted, values] = inputs as [Tensor, Tensor];
    const length = shader.int(at(sorted.shape, 1));
    const isBefore = `${elementsOf(shader, sorted)(`row * ${length} + middle`)} ${isUpper ? "<=" : "<"} ${elementsOf(shader, values)("index")}`;
    return {
      grid: { width: at(values.shape, 1), lanes: 1 },
      code: `${halving("0", length, isBefore)}\nivec4 value = ivec4(low);`,
    };
  };

/**
 * One pass of a merge sort, whose second input has each row's columns in sorted runs. A fragment finds how many of those
 * before its place come from the first of two runs. Only the first `count` of a run can matter.
 */
const topK: HeadWriter<Step<"topK">> =
  ({ inputs, output, merge }) =>
  (shader) => {
    const [x, runs] = inputs as [Tensor, Tensor?];
    const [length, run, count] = [at(x.shape, 1), merge?.run, merge?.count].map((each) => shader.int(each as number));
    const earlier = runs && elementsOf(shader, runs);
    const element = elementsOf(shader, x);
    const columnAt = (place: string): string => earlier?.(`row * ${length} + ${place}`) ?? place;
    // As integers, floats have a total order.
    shader.declare(`int ordered(float x) {
int bits = floatBitsToInt(x);
return bits < 0 ? -(bits & 0x7fffffff) : bits;
}
int ordered(int x) { return x; }`);
    const key = (place: string): string => `ordered(${element(`row * ${length} + ${columnAt(place)}`)})`;
    const code = `int first = column & -2 * ${run};
int second = first + ${run};
int place = column - first;
int firstCount = min(min(${run}, ${count}), ${length} - first);
int secondCount = clamp(${length} - second, 0, min(${run}, ${count}));
ivec4 value = ivec4(0);
if (place < ${count}) {
${halving("max(place - secondCount, 0)", "min(place, firstCount)", `${key("first + middle")} >= ${key("second + place - middle - 1")}`)}
bool isFromFirst = place - low >= secondCount || (low < firstCount && ${key("first + low")} >= ${key("second + place - low")});
value = ivec4(${columnAt("(isFromFirst ? first + low : second + place - low)")});
}`;
    return { grid: { width: at(output.shape, 1), lanes: 1 }, code };
  };

/** Its third input has the places of the indices in falling order, so a row's updates are found together. */
const scatter: HeadWriter<Step<"scatter">> =
  ({ inputs, output }) =>
  (shader) => {
    const [updates, indices, order] = inputs as [Tensor, Tensor, Tensor];
    const dtype = dtypeOf(output);
    const grid = gridOf(at(output.shape, 1));
    const turns = sizeOf(indices.shape);
    const count = shader.int(turns);
    const [placeAt, indexAt] = [elementsOf(shader, order), elementsOf(shader, indices)];
    const code = `${halving("0", count, `${indexAt(placeAt("middle"))} > row`)}
${shader.define("value", dtype, shader.vector(dtype, ["0"]))}
for (; low < ${count}; low++) {
int place = ${placeAt("low")};
if (${indexAt("place")} != row) { break; }
value += ${vectorsOf(shader, updates, grid)(`place * ${shader.int(grid.width)} + column`)};
}`;
    return { grid, code, turns };
  };

const findLeaves: HeadWriter<Step<"findLeaves">> =
  ({ inputs, output }) =>
  (shader) => {
    const [x, features, thresholds, children] = inputs as [Tensor, Tensor, Tensor, Tensor];
    const entryOf = (table: Tensor): string => elementsOf(shader, table)("node");
    const feature = elementsOf(shader, x)(`column * ${shader.int(at(x.shape, 1))} + ${entryOf(features)}`);
    const code = `int node = -1, next = row;
while (next != node) {
node = next;
next = ${entryOf(children)} + int(${entryOf(thresholds)} < ${feature});
}
ivec4 value = ivec4(node);`;
    return { grid: { width: at(output.shape, 1), lanes: 1 }, code };
  };

/** A cache is row-major whatever its role. A fragment whose row is not among those named leaves it alone. */
const cacheWrite: HeadWriter<Step<"cacheWrite">> = ({ inputs, output }, passes) => {
  const [source, rows] = inputs as [Tensor, Tensor];
  const grid = gridOf(at(source.shape, -1));
  passes.add({ target: output.storage, isByLane: grid.lanes === 1 }, (shader) => {
    const [width, count, length] = [grid.width, at(source.shape, -2), at(output.shape, -2)].map((each) =>
      shader.int(each),
    );
    return `int address = 4 * texel${grid.lanes === 1 ? " + lane" : ""};
int line = address / ${width};
int column = address - line * ${width};
int item = line / ${length};
int row = -1;
for (int i = 0; i < ${count}; i++) {
if (${elementsOf(shader, rows)("i")} == line - item * ${length}) { row = item * ${count} + i; }
}
if (row < 0) { discard; }
result0 = ${toWords("float32", load(shader, source, grid))};`;
  });
  return null;
};

export const HEADS = { cacheWrite, findLeaves, scatter, search, topK };
