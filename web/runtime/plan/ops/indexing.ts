// Ops that take or give positions.
import { at, sizeOf, times } from "../../arrays.js";
import { apply, canFold, contiguous, filled, range, reduce, reshape } from "../build.js";
import { rowMajor } from "../layout.js";
import { computed, dtypeOf, isKnown, known, numberOf, numbersOf, type Tensor, valuesOf } from "../tensor.js";
import { axisOf, check, insertAxis, pick } from "../views.js";
import { rowsOf } from "./lists.js";
import { attr, type Op, type Ops } from "./op.js";
import { sizesOf } from "./shapes.js";

const dense = (x: Tensor, shape: number[]): Tensor => contiguous(reshape(x, shape));

const asMatrix = (x: Tensor): Tensor => dense(x, [sizeOf(x.shape.slice(0, -1)), at(x.shape, -1)]);

/** Indices that are not known yet are checked by the kernel that reads them. */
export function checkIndices(indices: Tensor, length: number): void {
  const stray = isKnown(indices) ? numbersOf(indices).find((index) => index < 0 || index >= length) : undefined;
  check(stray === undefined, () => `the index ${stray} is not within ${length}`);
  check(length || !sizeOf(indices.shape), () => "it indexes an empty tensor");
}

function gather(x: Tensor, indices: Tensor, axis: number, batchRank: number): Tensor {
  const shape = [...x.shape.slice(0, axis), ...indices.shape.slice(batchRank), ...x.shape.slice(axis + 1)];
  const length = at(x.shape, axis);
  checkIndices(indices, length);
  if (isKnown(indices) && sizeOf(indices.shape) === 1) {
    const index = numberOf(indices);
    return reshape((axis ? undefined : rowsOf(x)?.[index]) ?? pick(x, axis, index), shape);
  }
  const batch = sizeOf(x.shape.slice(0, batchRank));
  const outer = sizeOf(x.shape.slice(batchRank, axis));
  const count = sizeOf(indices.shape.slice(batchRank));
  const inner = sizeOf(x.shape.slice(axis + 1));
  const table = dense(x, [batch, outer, length, inner]);
  const rows = dense(indices, [batch, count]);
  if (!canFold([x, indices], sizeOf(shape))) {
    return reshape(computed("gather", [table, rows], dtypeOf(x), [batch * outer * count, inner], {}), shape);
  }
  const values = valuesOf(table);
  const chosen = numbersOf(rows);
  const items = times(sizeOf(shape), (index) => {
    const row = Math.floor(index / inner);
    const block = Math.floor(row / count);
    const from = at(chosen, Math.floor(block / outer) * count + (row % count));
    return values[(block * length + from) * inner + (index % inner)] as number;
  });
  return known(dtypeOf(x), shape, items);
}

/** From indices along several leading axes to indices along those axes flattened, or -1 for any that is outside. */
function flatIndices(indices: Tensor, sizes: number[]): Tensor {
  const rows = asMatrix(indices);
  if (sizes.length === 1) return dense(rows, [at(rows.shape, 0)]);
  const vector = (values: readonly number[]): Tensor => known("int32", [sizes.length], values);
  const flat = reduce("Add", apply("Mul", rows, vector(rowMajor(sizes).strides)), [1]);
  const isInside = apply("Minimum", apply("GreaterEqual", rows, 0), apply("Less", rows, vector(sizes)));
  return dense(apply("Select", reduce("Minimum", isInside, [1]), flat, -1), [at(rows.shape, 0)]);
}

/** The first position of the extreme value. As in NumPy, NaN is more extreme than any. */
const argExtreme =
  (reducer: "Maximum" | "Minimum"): Op =>
  ([x, along]) => {
    const axis = axisOf(numberOf(along), x.shape.length);
    const length = at(x.shape, axis);
    check(length, () => "its axis is empty");
    const positions = x.shape.slice(axis + 1).reduce((view) => insertAxis(view, 1), range(length));
    const isExtreme = apply("Equal", x, reduce(reducer, x, [axis]));
    const isChosen = dtypeOf(x) === "float32" ? apply("Maximum", isExtreme, apply("IsNan", x)) : isExtreme;
    const candidates = apply("Select", isChosen, positions, length - 1);
    return pick(reduce("Minimum", candidates, [axis]), axis, 0);
  };

const searchSorted =
  (isUpper: boolean): Op =>
  ([sorted, values]) =>
    sizeOf(sorted.shape)
      ? computed("search", [contiguous(sorted), contiguous(values)], "int32", values.shape, { isUpper })
      : filled(values.shape, 0, "int32");

export const OPS: Ops = {
  ArgMax: argExtreme("Maximum"),
  ArgMin: argExtreme("Minimum"),
  FindLeaves: (inputs, node) =>
    computed(
      "findLeaves",
      inputs.map((x) => contiguous(x)),
      "int32",
      [attr(node, "trees", 0), at(inputs[0].shape, 0)],
      {},
    ),
  Gather: ([x, indices]) => gather(x, indices, 0, 0),
  GatherNd([x, indices]) {
    const outer = x.shape.slice(0, at(indices.shape, -1));
    const inner = x.shape.slice(at(indices.shape, -1));
    const rows = gather(reshape(x, [sizeOf(outer), ...inner]), flatIndices(indices, outer), 0, 0);
    return reshape(rows, [...indices.shape.slice(0, -1), ...inner]);
  },
  GatherV2([x, indices, axis], node) {
    const batchRank = attr(node, "batch_dims", 0);
    const along = axisOf(numberOf(axis), x.shape.length);
    return gather(x, indices, along, batchRank < 0 ? batchRank + indices.shape.length : batchRank);
  },
  LowerBound: searchSorted(false),
  OneHot([indices, depth, on, off], node) {
    const axis = axisOf(attr(node, "axis", -1), indices.shape.length + 1);
    const positions = indices.shape.slice(axis).reduce((view) => insertAxis(view, 1), range(numberOf(depth)));
    return apply("Select", apply("Equal", insertAxis(indices, axis), positions), on, off);
  },
  ScatterNd([indices, updates, size]) {
    const shape = sizesOf(size);
    const depth = at(indices.shape, -1);
    const dtype = dtypeOf(updates);
    if (!sizeOf(updates.shape)) return filled(shape, 0, dtype);
    const rows = flatIndices(indices, shape.slice(0, depth));
    const length = sizeOf(shape.slice(0, depth));
    const inner = sizeOf(shape.slice(depth));
    checkIndices(rows, length);
    const inputs = [dense(updates, [at(rows.shape, 0), inner]), rows];
    return reshape(computed("scatter", inputs, dtype, [length, inner], {}), shape);
  },
  TopKV2([x, count]) {
    const k = numberOf(count);
    const rows = asMatrix(x);
    check(k >= 0 && k <= at(x.shape, -1), () => `there are not ${k} values among ${at(x.shape, -1)}`);
    const columns = computed("topK", [rows], "int32", rows.shape.with(1, k), {});
    return [gather(rows, columns, 1, 1), columns].map((each) => reshape(each, x.shape.with(-1, k)));
  },
  UpperBound: searchSorted(true),
};
