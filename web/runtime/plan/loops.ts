// A loop whose body is planned once, and repeated.
//
// The body is an ordinary plan for one step, and its kernels know nothing of the loop. Only its feeds and results move:
// each is a window onto a storage of the outer plan, at another place in each step. For h = tanh(x[t] + h @ U):
//
//   window           step 0      step 1      step 2
//   the feed x[t]    row 0       row 1       row 2       of the sequence
//   the feed h       its start   ping        pong
//   the result h     ping        pong        ping        so that no step overwrites what it is reading
import type { Kernel } from "./fusion.js";
import type { Plan } from "./plan.js";
import type { Step } from "./schedule.js";
import type { Storage, Tensor } from "./tensor.js";

export interface Window {
  /** A feed or a result of the body. */
  inner: Storage;
  /** What it lies in: in step 0, in the odd steps, and in the later even ones. */
  places: [first: Storage, odd: Storage, even: Storage];
  /** By how many elements it moves along them in each step. */
  advance: number;
}

export interface Course {
  count: number;
  body: Plan;
  windows: Window[];
}

/** One step's plan. It does not depend on the count, so a new length finds it ready. */
export interface Body {
  /** Of the shapes and known values that it was planned for. */
  key: string;
  /** One for each of the loop's variables. */
  parameters: Tensor[];
  /** Null for a variable that a step does not write. */
  results: (Tensor | null)[];
  /** Null if a step cannot be planned from those. */
  plan: Plan | null;
}

/** A course holds a plan, which holds primitives, so primitives.ts cannot name its type. */
export const courseOf = (step: Step<"loop">): Course => step.course as Course;

export function placeAt({ places: [first, odd, even] }: Window, step: number): Storage {
  if (step === 0) return first;
  return step % 2 ? odd : even;
}

/** A loop's kernels in place of the loop. */
export const innermost = (kernel: Kernel): Kernel[] =>
  kernel.head?.kind === "loop" ? courseOf(kernel.head).body.kernels : [kernel];

/** A plan's slots, with those of its loops' bodies. A window needs none. */
export function allSlots({ slots, kernels }: Plan): Plan["slots"] {
  const all = new Map(slots);
  for (const { head } of kernels) {
    if (head?.kind !== "loop") continue;
    const { body, windows } = courseOf(head);
    for (const [storage, slot] of body.slots) all.set(storage, slot);
    for (const { inner } of windows) all.delete(inner);
  }
  return all;
}
