// Small plans, and a plain interpreter of their steps.
import { sizeOf } from "../../../../web/runtime/arrays";
import { standalone } from "../../../../web/runtime/plan/build";
import { fuse } from "../../../../web/runtime/plan/fusion";
import { addressesOf } from "../../../../web/runtime/plan/layout";
import { assignSlots } from "../../../../web/runtime/plan/memory";
import { schedule } from "../../../../web/runtime/plan/schedule";
import { BASELINE } from "../../../../web/runtime/plan/target";
import { computed, viewOf } from "../../../../web/runtime/plan/tensor";
import { Tracer } from "../../../../web/runtime/plan/trace";

export const SEEDED = { seed: 1, numRuns: 300 };

export const fed = (...shape) => viewOf({ dtype: "float32", size: sizeOf(shape) }, shape);

export const matmul = (a, b) => computed("matmul", [a, b], "float32", [a.shape[0], b.shape[1]], {});

export const stepsIn = ({ head, steps }) => (head ? [head, ...steps] : steps);

export function planOf(feeds, outputs, mostBuffers = 8) {
  const target = { ...BASELINE, mostBuffers };
  const tracer = new Tracer({ target, constants: new Map(), bodies: new Map() });
  const results = outputs.map(standalone).filter(({ storage }) => storage.writer);
  for (const result of results) tracer.label(result, { name: "node", op: "Op" });
  const steps = schedule(results);
  const kernels = fuse(steps, results, target);
  const [given, kept] = [feeds, results].map((tensors) => tensors.map(({ storage }) => storage));
  return { steps, kernels, results, ...assignSlots(kernels, given, kept) };
}

const FORMULAS = { Add: (a, b) => a + b, Sub: (a, b) => a - b, Maximum: Math.max, Neg: (a) => -a, Cast: (a) => a };

/** A step's output, from its inputs' values. All are in row-major order. */
export function outputOf(step, [a, b]) {
  const each = (element) => Array.from({ length: sizeOf(step.output.shape) }, (_, index) => element(index));
  if (step.kind === "elementwise") return each((index) => FORMULAS[step.formula](a[index], b?.[index]));
  if (step.kind === "reduce") {
    const rowOf = (row) => a.slice(row * step.width, (row + 1) * step.width);
    return each((row) => rowOf(row).reduce((total, x) => FORMULAS[step.reducer](total, x)));
  }
  const [depth, columns] = step.inputs[1].shape;
  return each((index) => {
    const [row, column] = [Math.floor(index / columns), index % columns];
    return a.slice(row * depth, (row + 1) * depth).reduce((sum, x, k) => sum + x * b[k * columns + column], 0);
  });
}

export const read = (array, layout) => addressesOf(layout).map((address) => array[address]);

export function write(array, layout, values) {
  for (const [index, address] of addressesOf(layout).entries()) array[address] = values[index];
  return array;
}
