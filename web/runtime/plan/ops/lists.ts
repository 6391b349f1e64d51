// The converter writes `list[i] = item` as Select(0, 1, … = i, item, list), which would copy the whole list at each step
// of a loop. Here the list is kept as its rows, and is put together only if something reads all of it.
import { sizeOf, times } from "../../arrays.js";
import { assemble } from "../build.js";
import { rowMajor } from "../layout.js";
import { isKnown, isWhole, numbersOf, type Storage, type Tensor } from "../tensor.js";
import { broadcast, broadcastShape, pick } from "../views.js";

const LISTS = new WeakSet<Storage>();

/** Null if this Select does something else. */
export function writeRow(condition: Tensor, item: Tensor, list: Tensor): Tensor | null {
  const shape = broadcastShape([condition.shape, item.shape, list.shape]);
  const [length = 0] = shape;
  const isByRow = condition.shape.length === shape.length && condition.shape[0] === length && item.shape[0] === 1;
  const chosen = isByRow && isKnown(condition) && sizeOf(condition.shape) === length ? numbersOf(condition) : [];
  if (chosen.filter(Boolean).length !== 1) return null;
  const items = broadcast(item, shape);
  const others = broadcast(list, shape);
  const places = rowMajor(shape);
  const kept = rowsOf(others);
  const rows = times(length, (row) => (chosen[row] ? pick(items, 0, row) : (kept?.[row] ?? pick(others, 0, row))));
  const written = assemble(rows, shape, (row) => pick(places, 0, row));
  LISTS.add(written.storage);
  return written;
}

/** The rows that a list was written from, if it is one. */
export function rowsOf(list: Tensor): Tensor[] | undefined {
  const { writer } = list.storage;
  const isList = LISTS.has(list.storage) && isWhole(list) && String(writer?.output.shape) === String(list.shape);
  return isList ? writer?.inputs : undefined;
}
