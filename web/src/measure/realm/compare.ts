// Are these Python's answers? Mirrors relative_error in the converter's reference.py, and _error in quantise/loss.py.
import type { Check, StartedBackend } from "../../api/types";
import type { HostTensor } from "../../runtimes/runtime";
import type { Example, Expected } from "./bundle";

const HALF_PRECISION_TOLERANCE = 0.05;
/** An unsteady value may differ by this many times as much as any was seen to move. */
const LEEWAY = 2;

export const toleranceFor = (
  { reference }: { reference: { tolerance: number } },
  { precision }: Pick<StartedBackend, "precision">,
): number => Math.max(reference.tolerance, precision === 16 ? HALF_PRECISION_TOLERANCE : 0);

type Distance = Pick<Check, "output" | "error" | "problem">;

export const passed = (check: Pick<Check, "error" | "tolerance">): boolean =>
  check.error !== null && check.error <= check.tolerance;

/**
 * The worst output of all. `answers[i]` is the browser's answer to `examples[i]`; there may be fewer. A model that rounds
 * its layers' inputs has a wide tolerance for single values, and so a second one, `mostRms`, for all of them together.
 */
export function worstOutput(
  answers: readonly HostTensor[][],
  examples: readonly Pick<Example, "outputs">[],
  mostRms?: number | null,
): Distance {
  const scales = scalesOf(examples.map((each) => each.outputs));
  const distances = examples.slice(0, answers.length).flatMap((example, at) =>
    example.outputs.map((expected, index) => ({
      output: expected.name,
      ...distance(answers[at]?.[index], expected, scales[index] ?? 1, mostRms),
    })),
  );
  const badness = ({ error }: Distance): number => error ?? Number.POSITIVE_INFINITY;
  return distances.reduce((worst, each) => (badness(each) > badness(worst) ? each : worst));
}

/** How far quantising has moved the answers from the original's. For integers and text, the share that differ. */
export function worstLoss(answers: readonly HostTensor[][], examples: readonly Example[]): number {
  const scales = scalesOf(examples.map((each) => each.original));
  const losses = answers.flatMap((answer, at) =>
    (examples[at]?.original ?? []).map((expected, index) => {
      const found = answer[index];
      if (!found || String(found.shape) !== String(expected.shape)) return 1;
      if (expected.dtype === "float32") return distance(found, expected, scales[index] ?? 1).error ?? 1;
      const differing = Array.from<unknown>(expected.values).filter((value, place) => value !== found.values[place]);
      return differing.length / (expected.values.length || 1);
    }),
  );
  return Math.max(0, ...losses);
}

/** Whether a faulty backend could match these too: each output is empty, not finite, or the same for every sample. */
export function provesNothing(samples: readonly HostTensor[][], tolerance: number): boolean {
  return scalesOf(samples).every((scale, index) => {
    const [first, ...others] = samples.flatMap((outputs) => outputs[index] ?? []);
    const isLikeFirst = (other: HostTensor): boolean => passed({ ...distance(first, other, scale), tolerance });
    return others.length > 0 && others.every(isLikeFirst);
  });
}

/** For each output, its largest magnitude in any sample. */
function scalesOf(samples: readonly HostTensor[][]): number[] {
  return (samples[0] ?? []).map((_, index) => Math.max(...samples.map((outputs) => largest(outputs[index]))) || 1);
}

function distance(
  found: HostTensor | undefined,
  expected: Expected,
  scale: number,
  mostRms?: number | null,
): Omit<Distance, "output"> {
  if (!found) return { error: null, problem: "is missing" };
  if (expected.unsteady === "shape") return { error: 0, problem: null };
  if (String(found.shape) !== String(expected.shape)) {
    return { error: null, problem: `has the shape [${found.shape.join(", ")}], not [${expected.shape.join(", ")}]` };
  }
  const [unsteady, leeway] = [new Set(expected.unsteady?.places), LEEWAY * (expected.unsteady?.reach ?? 0)];
  let most = 0;
  let squares = 0;
  for (const [index, wanted] of expected.values.entries()) {
    const value = found.values[index] ?? Number.NaN;
    if (typeof wanted === "string" || typeof value === "string") {
      if (value === wanted || unsteady.has(index)) continue;
      return { error: null, problem: `holds ${quoted(value)} where the reference has ${quoted(wanted)}` };
    }
    // GPUs owe nothing about NaN and infinity, and the converter has already flagged such a reference.
    if (!Number.isFinite(wanted)) continue;
    if (unsteady.has(index) && Math.abs(value - wanted) <= leeway) continue;
    if (!Number.isFinite(value) || (expected.dtype !== "float32" && value !== wanted)) {
      return { error: null, problem: `holds ${value} where the reference has ${Number(wanted.toPrecision(10))}` };
    }
    most = Math.max(most, Math.abs(value - wanted));
    squares += (value - wanted) ** 2;
  }
  const rms = Math.sqrt(squares / expected.values.length) / scale;
  if (mostRms && rms > mostRms) {
    const [found, allowed] = [rms, mostRms].map((share) => Number(share.toPrecision(2)));
    return { error: null, problem: `is off by ${found} as a root mean square, where rounding explains ${allowed}` };
  }
  return { error: most / scale, problem: null };
}

export function largest(tensor: HostTensor | undefined): number {
  let most = 0;
  for (const value of tensor?.values ?? []) {
    if (typeof value === "number" && Number.isFinite(value)) most = Math.max(most, Math.abs(value));
  }
  return most;
}

const quoted = (value: string | number): string => JSON.stringify(String(value).slice(0, 12)).replaceAll("\x7f", "");
