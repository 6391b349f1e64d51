// The primitives that some tensors need, in an order that runs.
//
// That is the order in which they were planned, but for `assemble`, which becomes one copy for each of its pieces. In
// concat([relu(x), tanh(y)]) the steps are: relu, its copy into the first part, tanh, its copy into the second.
import { at, sizeOf } from "../arrays.js";
import type { Kinds } from "./primitives.js";
import type { Origin, Primitive } from "./tensor.js";
import { dtypeOf, type Storage, scalar, type Tensor } from "./tensor.js";
import { broadcast } from "./views.js";

/** A primitive that a kernel runs. Its output may be just a part of a storage. */
export type Step<Kind extends keyof Kinds = Exclude<keyof Kinds, "assemble">> = Primitive<Kind> & { origin: Origin };

export const outputsOf = ({ output, others = [] }: Step): Tensor[] => [output, ...others];

export function schedule(results: readonly Tensor[]): Step[] {
  const needed = new Set<Primitive>();
  const visit = ({ storage }: Tensor): unknown => storage.writer && needed.add(storage.writer);
  results.forEach(visit);
  for (const { inputs } of needed) inputs.forEach(visit);

  const written = new Map<Storage, number>();
  const timed = ([...needed] as Step<keyof Kinds>[])
    .sort((a, b) => a.origin.order - b.origin.order)
    .flatMap((primitive) =>
      stepsOf(primitive).map((step) => {
        // A piece is copied to its place as soon as it exists, so that the copy can fuse into the kernel that makes it.
        const source = primitive.kind === "assemble" ? written.get(at(step.inputs, 0).storage) : undefined;
        const time = source ?? step.origin.order;
        for (const { storage } of outputsOf(step)) written.set(storage, Math.max(time, written.get(storage) ?? 0));
        return { step, time };
      }),
    );
  return timed.sort((a, b) => a.time - b.time).map(({ step }) => step);
}

function stepsOf(primitive: Step<keyof Kinds>): Step[] {
  const { inputs, output, origin } = primitive;
  const copy = (from: Tensor, to: Tensor): Step => ({
    kind: "elementwise",
    formula: "Cast",
    inputs: [from],
    output: to,
    origin,
  });
  if (primitive.kind === "scatter")
    return [copy(broadcast(scalar(0, dtypeOf(output)), output.shape), output), primitive];
  if (primitive.kind !== "assemble") return [primitive];
  return inputs.flatMap((piece, index) =>
    sizeOf(piece.shape) ? copy(piece, { ...primitive.placeOf(index), storage: output.storage }) : [],
  );
}
