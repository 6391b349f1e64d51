// Writes rows to a cache. Keys and values go straight into the panels that attention reads, as panels.ts lays those out:
//
//   keys      [rows / 8, width, 8]        a panel holds eight keys
//   values    [width / 8, rows, 8]        a panel holds eight columns of every value
import { at, sizeOf } from "../../arrays.js";
import type { Kernel } from "../../plan/fusion.js";
import type { Step } from "../../plan/schedule.js";
import type { Tensor } from "../../plan/tensor.js";
import { type Int, i32, type Whole } from "../assembly/instructions.js";
import type { Routine } from "../assembly/routine.js";
import { addressIn, blocksOf, type Call, TASK, type Walk } from "../call.js";
import { extentsIn } from "./product.js";

const PANEL = 8;
const COPYING_COST = 12;

/** In bytes: from one index to the next within a panel, and from one panel to the next. */
type Strides = [within: Int, between: Int];

interface Form extends Record<"source" | "rows" | "count" | "cache" | "itemBytes", Int> {
  sourceRows: Walk;
  sourceStride: Whole;
  down: Strides;
  across: Strides;
}

export function cacheWrite(call: Call, _kernel: Kernel, { inputs, output, role }: Step<"cacheWrite">): Call {
  const [source, rows] = inputs as [Tensor, Tensor];
  const [capacity = 0, width = 0] = output.shape.slice(-2);
  const layouts = {
    keys: { down: [1, PANEL * width], across: [PANEL, PANEL * PANEL] },
    values: { down: [PANEL, PANEL * PANEL], across: [1, PANEL * capacity] },
    plain: { down: [width, PANEL * width], across: [1, PANEL] },
  };
  const inBytes = (strides: number[]): Strides => strides.map((stride) => call.int(4 * stride)) as Strides;
  const form: Form = {
    source: call.start(source),
    sourceRows: call.walk(extentsIn(source, 0, -1)),
    sourceStride: call.stride(at(source.strides, -1)),
    rows: call.start(rows),
    count: call.int(at(source.shape, -2)),
    cache: call.start(output),
    itemBytes: call.int(4 * capacity * width),
    down: inBytes(layouts[role].down),
    across: inBytes(layouts[role].across),
  };
  return call.define(write, form, blocksOf(sizeOf(source.shape) / width, width, COPYING_COST));
}

const placeOf = (start: Int, index: Int, [within, between]: Strides): Int =>
  i32.step(i32.step(start, i32.div(index, PANEL), between), i32.and(index, PANEL - 1), within);

function write(f: Routine, form: Form): void {
  f.count(TASK.firstRow, TASK.endRow, 1, (index) => {
    const item = f.int(i32.div(index, form.count));
    const row = f.int(i32.load(i32.step(form.rows, i32.sub(index, i32.mul(item, form.count)), 4)));
    const source = addressIn(f, form.source, form.sourceRows, index);
    const target = f.int(placeOf(i32.step(form.cache, item, form.itemBytes), row, form.down));
    f.count(TASK.firstColumn, TASK.endColumn, 1, (column) => {
      f.emit(i32.store(placeOf(target, column, form.across), i32.load(i32.step(source, column, form.sourceStride))));
    });
  });
}
