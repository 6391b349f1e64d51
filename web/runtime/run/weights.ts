// Puts each weight where it is needed: in JavaScript if planning or a table reads it, and otherwise on the backend.
import { sizeOf, type Values } from "../arrays.js";
import type { WeightSpec } from "../model/format.js";
import { type Graph, withBodies } from "../model/graph.js";
import { type ArrivingGroup, readWeights } from "../model/weights.js";
import { type Storage, viewOf } from "../plan/tensor.js";
import type { Scope } from "../plan/trace.js";
import type { Backend } from "./backend.js";

/** The converter's shards.py writes those that planning reads first, by the same rule. */
const MOST_KNOWN_FLOATS = 8;

export interface Weights {
  tensors: Scope;
  /** Resolves once those that planning reads have arrived. */
  known: Promise<void>;
  /** Resolves once the backend has them all. */
  placed: Promise<void>;
}

export function placeWeights(
  groups: readonly ArrivingGroup[],
  graph: Graph,
  starting: Promise<Backend<unknown>>,
): Weights {
  const nodes = withBodies(graph).flatMap((each) => each.nodes);
  const tables = new Set(nodes.flatMap(({ op, inputs }) => (op === "LookupTableFindV2" ? inputs : [])));
  const isKnown = ({ name, dtype, shape }: WeightSpec): boolean =>
    dtype !== "float32" || sizeOf(shape) <= MOST_KNOWN_FLOATS || tables.has(`${name}:0`);

  const specs = groups.flatMap((group) => group.weights);
  const tensors: Scope = new Map();
  for (const { name, dtype, shape } of specs) {
    tensors.set(`${name}:0`, viewOf({ dtype, size: sizeOf(shape), weight: name }, shape));
  }
  const sizes = new Map(specs.filter((spec) => !isKnown(spec)).map(({ name, shape }) => [name, sizeOf(shape)]));
  const reserved = starting.then((backend) => backend.reserveWeights(sizes).then(() => backend));
  const early: Promise<void>[] = [];
  let missing = specs.length - sizes.size;
  let onKnown = (): void => {};
  const allKnown = new Promise<void>((resolve) => {
    onKnown = resolve;
    if (!missing) resolve();
  });
  const write = (name: string, values: Values): Promise<void> =>
    reserved.then((backend) => backend.writeWeight(name, values)).catch(() => {});
  const read = readWeights(groups, async (spec, values) => {
    if (isKnown(spec)) {
      (tensors.get(`${spec.name}:0`)?.storage as Storage).values = values.slice();
      if (!--missing) onKnown();
    }
    // The backend may be waiting for known weights that come later in the files.
    else if (missing) early.push(write(spec.name, values.slice()));
    else await write(spec.name, values);
  });
  const placed = Promise.all([read, reserved]).then(async () => void (await Promise.all(early)));
  return { tensors, known: Promise.race([allKnown, placed]), placed };
}
