// Groups steps into kernels.
//
// A kernel stays open to elementwise steps that read its values element for element, until something reads one of them
// in any other way. It is then closed, and takes its place in the order. All that an open kernel reads comes from closed
// ones, so any two open kernels can be merged.
import { at, sizeOf } from "../arrays.js";
import { extentsOf } from "./layout.js";
import { outputsOf, type Step } from "./schedule.js";
import type { Target } from "./target.js";
import { isImmediate, isWhole, type Storage, type Tensor } from "./tensor.js";

export type Head = Exclude<Step, { kind: "elementwise" | "reduce" }>;

/** It has a head, or reductions, or neither. */
export interface Kernel {
  /** The step that starts it, and decides how its threads are laid out. */
  head?: Head;
  /** Elementwise steps and reductions. Beside a reduction, a step gives a value for each element or for each row. */
  steps: Step<"elementwise" | "reduce">[];
  /** How many elements it walks. */
  size: number;
  /** The length of the rows that it reduces. */
  rowWidth?: number;
  reads: Storage[];
  /** The outputs that go to memory. */
  stores: Tensor[];
}

type Draft = Omit<Kernel, "reads" | "stores">;

export const allSteps = ({ head, steps }: Draft): Step[] => (head ? [head, ...steps] : steps);

/** Whether its indices are checked as it runs, which takes one more buffer. */
export const checksIndices = (head: Head | undefined): boolean =>
  (head?.kind === "gather" || head?.kind === "scatter") &&
  !at(head.inputs, 1).storage.values &&
  at(head.inputs, 1).storage.writer?.kind !== "topK";

export function fuse(steps: readonly Step[], results: readonly Tensor[], target: Target): Kernel[] {
  const { mostBuffers, mostSteps } = target;
  const readers = new Map<Storage, number>();
  for (const { storage } of [...steps.flatMap((step) => step.inputs), ...results]) {
    readers.set(storage, (readers.get(storage) ?? 0) + 1);
  }
  const position = new Map(steps.map((step, index) => [step, index]));
  const kernels: Kernel[] = [];
  const open = new Map<Storage, Set<Draft>>();
  const writersOf = ({ storage }: Tensor): Draft[] => [...(open.get(storage) ?? [])];

  function finished(draft: Draft): Kernel {
    const all = allSteps(draft);
    const inputs = all.flatMap((step) => step.inputs.filter((x) => step === draft.head || !isImmediate(x)));
    const outputs = all.map((step) => step.output);
    const read = inputs.map((x) => x.storage);
    const isNeededOutside = ({ storage }: Tensor): boolean =>
      read.filter((each) => each === storage).length < (readers.get(storage) ?? 0);
    const reads = [...new Set(read)].filter((storage) => !outputs.some((x) => x.storage === storage));
    return { ...draft, reads, stores: outputs.filter(isNeededOutside) };
  }

  function fits(draft: Draft): boolean {
    const all = allSteps(draft);
    if (target.canFuse?.(all) === false) return false;
    // Most kernels would fit even if they loaded every input and stored every output.
    const most = all.reduce((sum, { inputs }) => sum + inputs.length + 1, 1);
    if (most <= mostBuffers && new Set(all.map(({ output }) => output.storage)).size === all.length) return true;
    const { reads, stores, steps, head } = finished(draft);
    const buffers = reads.length + stores.length + Number(checksIndices(head));
    const isEachStoredOnce = new Set(stores.map((x) => x.storage)).size === stores.length;
    return buffers <= mostBuffers && steps.length <= mostSteps && isEachStoredOnce;
  }

  function withdraw(draft: Draft): void {
    for (const { output } of allSteps(draft)) open.get(output.storage)?.delete(draft);
  }

  function close(draft: Draft): void {
    withdraw(draft);
    kernels.push(finished(draft));
  }

  for (const step of steps) {
    if (step.kind === "loop") {
      for (const source of new Set(step.inputs.flatMap(writersOf))) close(source);
      const reads = [...new Set(step.inputs.map(({ storage }) => storage))];
      kernels.push({ head: step, steps: [], size: sizeOf(step.output.shape), reads, stores: outputsOf(step) });
      continue;
    }
    const sources = [...new Set(step.inputs.flatMap(writersOf))];
    // The latest first: of two heads, the earlier has had longer to gather other readers.
    sources.sort((a, b) => (position.get(at(allSteps(b), -1)) ?? 0) - (position.get(at(allSteps(a), -1)) ?? 0));
    let draft = draftOf(step);
    const joined: Draft[] = [];
    for (const source of sources) {
      const merged = canRead(step, source, target) ? merge(source, draft) : null;
      if (merged && fits(merged)) {
        draft = merged;
        joined.push(source);
      } else close(source);
    }
    joined.forEach(withdraw);
    // These write only some of their output, beside what has been written before them.
    if (step.kind === "scatter" || step.kind === "cacheWrite") [...writersOf(step.output), draft].forEach(close);
    else {
      for (const { output } of allSteps(draft)) open.set(output.storage, new Set(writersOf(output)).add(draft));
    }
  }
  for (const result of results) writersOf(result).forEach(close);
  return kernels;
}

function draftOf(step: Step): Draft {
  if (step.kind === "reduce") return { steps: [step], size: sizeOf(at(step.inputs, 0).shape), rowWidth: step.width };
  const size = sizeOf(step.output.shape);
  return step.kind === "elementwise" ? { steps: [step], size } : { head: step, steps: [], size };
}

/** Whether each of the kernel's values that the step reads is at hand in the thread that needs it. */
function canRead(step: Step, source: Draft, { widestFusedRow }: Target): boolean {
  if (step.kind !== "elementwise" && step.kind !== "reduce") return false;
  return step.inputs.every((input) => {
    const writer = allSteps(source).find(({ output }) => output.storage === input.storage);
    if (!writer) return true;
    if (!isWhole(writer.output)) return false;
    if (isWhole(input)) return step.kind === "elementwise" || input.storage.size === source.size;
    return (source.rowWidth ?? 0) <= widestFusedRow && isSpreadAlongRows(input, source);
  });
}

/** Whether it gives each row's one value to every element of that row. */
function isSpreadAlongRows(input: Tensor, { size, rowWidth }: Draft): boolean {
  if (!rowWidth || input.storage.size !== size / rowWidth) return false;
  const spread = extentsOf({ shape: [size / rowWidth, rowWidth], strides: [1, 0] });
  return String(extentsOf(input)) === String(spread);
}

function merge(earlier: Draft, later: Draft): Draft | null {
  const head = earlier.head ?? later.head;
  const rowWidth = earlier.rowWidth ?? later.rowWidth;
  const size = Math.max(earlier.size, later.size);
  const isAlike = (each: Draft): boolean =>
    each.rowWidth
      ? each.rowWidth === rowWidth && each.size === size
      : [size, size / (rowWidth ?? 1)].includes(each.size);
  if ((earlier.head && later.head) || (head && rowWidth) || ![earlier, later].every(isAlike)) return null;
  return { head, rowWidth, size, steps: [...earlier.steps, ...later.steps] };
}
