// A table that is too large for one buffer is kept in several, and a gather from it becomes a gather from each.
//
// The parts are cut before the table's width is known. So each runs on into the next, and a row that starts in a part
// also ends there. For parts of 10 elements and rows of 4:
//
//   part 0    the elements 0 to 14     the rows 0, 1 and 2
//   part 1    the elements 10 to 24    the rows 3 and 4, from its element 2
import { at, times } from "../arrays.js";
import { apply, reshape } from "../plan/build.js";
import { rowMajor } from "../plan/layout.js";
import { type Buffer, computed, type Primitive, type Tensor } from "../plan/tensor.js";

/** In elements, and so the widest row. */
const OVERLAP = 2 ** 16;

export interface Part extends Buffer {
  /** The place of its first element in the table. */
  start: number;
}

export function partsOf({ size, name }: Buffer, most: number): Part[] {
  const step = most - OVERLAP;
  return times(Math.ceil(size / step), (index) => {
    const start = index * step;
    return { start, size: Math.min(most, size - start), name: `${name}, part ${index + 1}` };
  });
}

/** Null if the primitive is not a gather of short rows from the whole table. */
export function gatherFromParts(primitive: Primitive, parts: readonly Part[]): Primitive | null {
  const [table, indices] = primitive.inputs as [Tensor, Tensor];
  const [, , rows = 0, width = 0] = table.shape;
  if (primitive.kind !== "gather" || rows * width !== table.storage.size || width > OVERLAP) return null;
  const { output } = primitive;
  const { dtype } = table.storage;
  const firstRows = parts.map(({ start }) => Math.ceil(start / width)).filter((first) => first < rows);
  const problem = `was given an index that is not within ${rows}`;

  const gathered = firstRows.map((first, index) => {
    const part = at(parts, index);
    const end = firstRows[index + 1] ?? rows;
    const storage = { dtype, size: part.size, buffer: part };
    const own = { ...rowMajor([1, 1, end - first, width]), storage, offset: first * width - part.start };
    // An index that is stray for the whole table stays so for the first part or the last.
    let local = index ? apply("Sub", apply("Maximum", indices, first), first) : indices;
    if (end < rows) local = apply("Minimum", local, end - first - 1);
    return computed("gather", [own, local], dtype, output.shape, { problem });
  });
  const column = reshape(indices, [at(output.shape, 0), 1]);
  const chosen = gathered.reduce((earlier, found, index) =>
    apply("Select", apply("Less", column, at(firstRows, index)), earlier, found),
  );
  return { kind: "elementwise", formula: "Cast", inputs: [chosen], output };
}
