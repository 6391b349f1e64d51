// Scheduling, fusion and memory, on chosen and on random graphs of matrices.
import fc from "fast-check";
import { expect, test } from "vitest";
import { times } from "../../../../web/runtime/arrays";
import { apply, concat, contiguous, reduce } from "../../../../web/runtime/plan/build";
import { isImmediate } from "../../../../web/runtime/plan/tensor";
import { slice, swapAxes } from "../../../../web/runtime/plan/views";
import { fed, matmul, outputOf, planOf, read, SEEDED, stepsIn, write } from "./support";

const SIDE = 4;
const transposed = (x) => swapAxes(x, 0, 1);
const named = ({ kernels }) => kernels.map((each) => stepsIn(each).map((step) => step.formula ?? step.kind));

/** Each takes square matrices, and gives one. */
const OPS = [
  (a) => apply("Neg", a),
  (a) => apply("Maximum", a, 1),
  (a, b) => apply("Add", a, b),
  (a, b) => apply("Sub", a, reduce("Add", b, [1])),
  (a, b) => apply("Add", a, apply("Neg", reduce("Maximum", b, [0]))),
  (a, b) => matmul(a, b),
  (a, b) => concat([slice(a, 0, 0, 1), slice(b, 0, 1, SIDE - 1)], 0),
  (a, b) => slice(concat([a, b], 1), 1, 1, SIDE, 2),
  (a) => transposed(a),
  (a) => contiguous(transposed(a)),
];

const graphs = fc.record({
  nodes: fc.array(fc.tuple(fc.constantFrom(...OPS), fc.nat(2), fc.nat()), { minLength: 4, maxLength: 16, size: "max" }),
  extraOutput: fc.nat(),
  mostBuffers: fc.constantFrom(4, 8, 48),
});

function forRandomPlans(check) {
  const property = fc.property(graphs, ({ nodes, extraOutput, mostBuffers }) => {
    const feeds = [fed(SIDE, SIDE), fed(SIDE, SIDE)];
    const all = [...feeds, apply("Add", ...feeds)];
    for (const [op, recent, any] of nodes) all.push(op(all.at(-1 - recent), all[any % all.length]));
    check({ ...planOf(feeds, [all.at(-1), all[extraOutput % all.length]], mostBuffers), feeds, mostBuffers });
  });
  fc.assert(property, SEEDED);
}

const valuesFor = (feed) => times(SIDE * SIDE, (index) => ((7 * index + 3 * feed) % 5) - 2);

/** By the primitives as they were planned, with no schedule, kernel or slot. */
function meaningOf(tensor, arrays) {
  const { storage } = tensor;
  if (!arrays.has(storage) && storage.writer) {
    const { writer } = storage;
    const inputs = writer.inputs.map((input) => meaningOf(input, arrays));
    const assembled = () => inputs.reduce((array, piece, at) => write(array, writer.placeOf(at), piece), []);
    arrays.set(storage, writer.kind === "assemble" ? assembled() : outputOf(writer, inputs));
  }
  return read(storage.values ?? arrays.get(storage), tensor);
}

/** As a backend does: a kernel sees only its own values and what it says that it reads. */
function run({ kernels, slots, feeds, results }) {
  const memory = new Map([...slots.values()].map((slot) => [slot, []]));
  const arrayOf = (storage) => storage.values ?? memory.get(slots.get(storage));
  for (const [at, feed] of feeds.entries()) write(arrayOf(feed.storage), feed, valuesFor(at));
  for (const kernel of kernels) {
    const seen = new Map(kernel.reads.map((storage) => [storage, arrayOf(storage)]));
    for (const step of stepsIn(kernel)) {
      const inputs = step.inputs.map((x) => read(isImmediate(x) ? x.storage.values : seen.get(x.storage), x));
      seen.set(step.output.storage, write(seen.get(step.output.storage) ?? [], step.output, outputOf(step, inputs)));
    }
    for (const stored of kernel.stores) write(arrayOf(stored.storage), stored, read(seen.get(stored.storage), stored));
  }
  return results.map((result) => read(arrayOf(result.storage), result));
}

test("the kernels, run over their slots, give what the primitives mean", () => {
  forRandomPlans((plan) => {
    const arrays = new Map(plan.feeds.map(({ storage }, at) => [storage, valuesFor(at)]));
    expect(run(plan)).toEqual(plan.results.map((result) => meaningOf(result, arrays)));
  });
});

test("a step is scheduled after every step that writes what it reads", () => {
  forRandomPlans(({ steps }) => {
    for (const [time, { inputs }] of steps.entries()) {
      const later = new Set(steps.slice(time).map(({ output }) => output.storage));
      expect(inputs.some(({ storage }) => later.has(storage))).toBe(false);
    }
  });
});

test("every step is in one kernel, and no kernel has more buffers than its backend allows", () => {
  forRandomPlans(({ steps, kernels, mostBuffers }) => {
    const fused = kernels.flatMap(stepsIn);
    expect([fused.length, steps.every((step) => fused.includes(step))]).toEqual([steps.length, true]);
    for (const { reads, stores } of kernels) expect(reads.length + stores.length).toBeLessThanOrEqual(mostBuffers);
  });
});

test("no two live storages share a slot, and each fits its own", () => {
  forRandomPlans(({ kernels, slots, feeds, results }) => {
    const storagesOf = (tensors) => tensors.map(({ storage }) => storage);
    const uses = kernels.map(({ reads, stores }) => [...reads, ...storagesOf(stores)]);
    for (const time of uses.keys()) {
      const begun = new Set([...storagesOf(feeds), ...uses.slice(0, time + 1).flat()]);
      const needed = new Set([...uses.slice(time).flat(), ...storagesOf(results)]);
      const alive = [...begun].filter((storage) => needed.has(storage) && !storage.values);
      expect(new Set(alive.map((storage) => slots.get(storage))).size).toBe(alive.length);
      expect(alive.every((storage) => slots.get(storage).size >= storage.size)).toBe(true);
    }
  });
});

test("a product takes its bias and activation, and stores only their result", () => {
  const [x, weights, bias] = [fed(2, 3), fed(3, 5), fed(5)];
  const plan = planOf([x, weights, bias], [apply("Maximum", apply("Add", matmul(x, weights), bias), 0)]);
  expect([named(plan), plan.kernels[0].stores]).toEqual([[["matmul", "Add", "Maximum"]], plan.results]);
});

test("a row's reductions and the steps around them are one kernel", () => {
  const x = fed(2, 8);
  const shifted = apply("Sub", x, reduce("Maximum", x, [1]));
  expect(named(planOf([x], [apply("Sub", shifted, reduce("Add", shifted, [1]))]))).toEqual([
    ["reduce", "Sub", "reduce", "Sub"],
  ]);
});

test("a step that reads a result in another order waits for the next kernel", () => {
  const x = fed(SIDE, SIDE);
  const negated = apply("Neg", x);
  expect(named(planOf([x], [apply("Add", negated, transposed(negated))]))).toEqual([["Neg"], ["Add"]]);
});

test("each piece of a concatenation is written to its place by the kernel that makes it", () => {
  const [x, y] = [fed(2, 3), fed(2, 5)];
  expect(named(planOf([x, y], [concat([apply("Neg", x), apply("Add", y, 1)], 1)]))).toEqual([
    ["Neg", "Cast"],
    ["Add", "Cast"],
  ]);
});

test("a line of kernels takes turns with two slots", () => {
  const x = fed(SIDE, SIDE);
  const last = times(5, () => 0).reduce((y) => matmul(y, y), x);
  const { slots, alive } = planOf([x], [last]);
  expect([new Set(slots.values()).size, alive]).toEqual([2, times(5, () => 2 * SIDE * SIDE)]);
});
