// Which of the cpu backend's values rounding decides, as it does the order of two scores that nearly tie.
import type { StartedBackend } from "../../api/types";
import type { HostTensor } from "../../runtimes/runtime";
import type { Expected } from "./bundle";
import { largest, toleranceFor } from "./compare";
import type { OfModel, Surroundings, Task } from "./setup";
import { plainValues, startUp } from "./tasks";

/** By precision: several times a kernel's rounding error, and far below the tolerance. */
const NUDGES = { 32: 1e-5, 16: 2e-3 };
/** Each is tried both ways, since a tie that one way leaves alone the other flips. */
const SEEDS = [1, 2, 3];

/** A task for the cpu backend, on behalf of a backend of that precision. */
export type Probe = Pick<StartedBackend, "precision"> & { task: Task<OfModel> };

/** The cpu backend's answers again, with their unsteady values marked. */
export async function runUnsteady(probe: Probe, around: Surroundings): Promise<Expected[][]> {
  const { infer, examples } = await startUp(probe.task, around);
  const samples = [];
  for (const { inputs } of examples) samples.push(await marked(() => infer(inputs), probe, around));
  return samples.map((outputs) => outputs.map(plainValues));
}

export async function marked(
  compute: () => Promise<HostTensor[]>,
  { task, precision }: Probe,
  { runtime, breathe }: Surroundings,
): Promise<Expected[]> {
  const tolerance = toleranceFor(task.model.manifest, { precision });
  await breathe("nudge");
  let tensors: Expected[] = await compute();
  for (const seed of SEEDS) {
    for (const size of [NUDGES[precision], -NUDGES[precision]]) {
      await breathe("nudge");
      const undo = runtime.nudge(size, seed);
      const moved = new Map((await compute().finally(undo)).map((tensor) => [tensor.name, tensor]));
      tensors = tensors.map((tensor) => withMoves(tensor, moved.get(tensor.name) ?? tensor, tolerance));
    }
  }
  return tensors;
}

/** Adds the values that moved by over half the tolerance, as the converter's `_is_steady` has it. */
export function withMoves(tensor: Expected, moved: HostTensor, tolerance: number): Expected {
  if (tensor.unsteady === "shape" || String(moved.shape) !== String(tensor.shape)) {
    return { ...tensor, unsteady: "shape" };
  }
  const places = new Set(tensor.unsteady?.places);
  const slack = tensor.dtype === "float32" ? (tolerance / 2) * (largest(tensor) || 1) : 0;
  let reach = tensor.unsteady?.reach ?? 0;
  for (const [place, value] of tensor.values.entries()) {
    const other = moved.values[place];
    const move = typeof value === "string" ? Number(value !== other) : Math.abs(value - Number(other));
    if (move > slack && Number.isFinite(move)) {
      places.add(place);
      reach = Math.max(reach, move);
    }
  }
  return places.size ? { ...tensor, unsteady: { places: [...places], reach } } : tensor;
}
