// Walks decision trees. A row of this call is a tree, so that stays in a cache while all the input's rows pass through it.
// Four of those go down side by side, with no branch but the one that ends the walk. If the input has fewer than four,
// the call has one row for all trees, so that several of those share a vector.
import { at, times } from "../../arrays.js";
import type { Kernel } from "../../plan/fusion.js";
import type { Step } from "../../plan/schedule.js";
import type { Tensor } from "../../plan/tensor.js";
import { f32x4, type Int, i32, i32x4, type Vector, v128 } from "../assembly/instructions.js";
import type { Routine } from "../assembly/routine.js";
import { blocksOf, type Call } from "../call.js";
import { type Sweep, sweep, sweepOf } from "./fused-steps.js";
import { element } from "./gather.js";

const WALKING_COST = 300;

type Form = Sweep & Record<"x" | "rowBytes" | "rows" | "width" | "features" | "thresholds" | "children", Int>;

export function findLeaves(call: Call, kernel: Kernel, { inputs, output }: Step<"findLeaves">): Call {
  const [x, features, thresholds, children] = inputs as [Tensor, Tensor, Tensor, Tensor];
  const [trees = 0, rows = 0] = output.shape;
  const width = rows < 4 ? trees * rows : rows;
  const form: Form = {
    ...sweepOf(call, kernel, width),
    x: call.start(x),
    rowBytes: call.int(4 * at(x.shape, 1)),
    rows: call.int(rows),
    width: call.int(width),
    features: call.start(features),
    thresholds: call.start(thresholds),
    children: call.start(children),
  };
  return call.define(write, form, blocksOf((trees * rows) / width, width, WALKING_COST));
}

const gathered = (addresses: Int[]): Vector =>
  addresses
    .slice(1)
    .reduce<Vector>((lanes, address, at) => v128.loadLane(address, lanes, at + 1), v128.loadSplat(addresses[0] as Int));

function write(f: Routine, form: Form): void {
  sweep(f, form, (row) => (column) => {
    const places = times(4, (lane) =>
      f.int(i32.add(i32.mul(row, form.width), i32.min(i32.add(column, lane), i32.add(form.width, -1)))),
    );
    const trees = places.map((place) => f.int(i32.div(place, form.rows)));
    const rows = places.map((place, lane) =>
      f.int(i32.step(form.x, i32.sub(place, i32.mul(at(trees, lane), form.rows)), form.rowBytes)),
    );
    const nodes = f.vector(trees.reduce((lanes, tree, lane) => i32x4.withLane(lanes, lane, tree), i32x4.splat(row)));
    f.repeat(() => {
      const each = times(4, (lane) => f.int(i32x4.lane(nodes, lane)));
      const entriesOf = (table: Int): Int[] => each.map((node) => element(table, node));
      const values = entriesOf(form.features).map((feature, lane) => element(at(rows, lane), i32.load(feature)));
      const isAbove = f32x4.lt(gathered(entriesOf(form.thresholds)), gathered(values));
      const before = f.vector(nodes);
      // A mask that holds is -1.
      f.set(nodes, i32x4.sub(gathered(entriesOf(form.children)), isAbove));
      return i32x4.anyTrue(i32x4.sub(nodes, before));
    });
    return nodes;
  });
}
