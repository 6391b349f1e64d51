// Puts each weight where it is needed: in JavaScript if planning or a table reads it, and otherwise on the backend.
import { sizeOf, type Values } from "../arrays.js";
import { missing, nodeOf, nodesOf } from "../model/graph.js";
import type { OpenedModel } from "../model/open.js";
import { readWeights } from "../model/weights.js";
import { known, type Storage, viewOf } from "../plan/tensor.js";
import type { Scope } from "../plan/trace.js";
import { broadcast } from "../plan/views.js";
import type { Backend } from "./backend.js";

/** The converter's shards.py writes those that planning reads first, by the same rule. */
const MOST_KNOWN_FLOATS = 8;

export interface Weights {
  constants: Scope;
  /** Resolves once those that planning reads have arrived. */
  known: Promise<void>;
  /** Resolves once the backend has them all. */
  placed: Promise<void>;
}

export function placeWeights(model: OpenedModel, starting: Promise<Backend>): Weights {
  const { constants, storages } = tensorsOf(model);
  const buffers = [...storages.values()].flatMap(({ buffer }) => buffer ?? []);
  const allocated = starting.then((backend) => backend.allocate(buffers).then(() => backend));
  const write = ({ dtype, size, buffer }: Storage, values: Values): Promise<void> =>
    allocated.then((backend) => buffer && backend.write(buffer, { dtype, shape: [size], values })).catch(() => {});

  let awaited = storages.size - buffers.length;
  let onKnown = (): void => {};
  const allKnown = new Promise<void>((resolve) => {
    onKnown = resolve;
    if (!awaited) resolve();
  });
  const early: Promise<void>[] = [];
  const read = readWeights(model.arriving, async ({ name }, values) => {
    const storage = storages.get(name);
    if (!storage) return; // only TF.js's graph reads it
    if (!storage.buffer) {
      storage.values = values.slice();
      if (!--awaited) onKnown();
    }
    // The backend may be waiting for known weights that come later in the files.
    else if (awaited) early.push(write(storage, values.slice()));
    else await write(storage, values);
  });
  const placed = Promise.all([read, allocated]).then(async () => void (await Promise.all(early)));
  return { constants, known: Promise.race([allKnown, placed]), placed };
}

/** A tensor for each constant, and a storage for each weight. One that is to be known has no buffer. */
function tensorsOf(model: OpenedModel): { constants: Scope; storages: Map<string, Storage> } {
  const tables = new Set(nodesOf(model).flatMap(({ op, inputs }) => (op === "Lookup" ? inputs.map(nodeOf) : [])));
  const stored = new Map(model.arriving.flatMap(({ weights }) => weights.map((each) => [each.name, each])));
  const constants: Scope = new Map();
  const storages = new Map<string, Storage>();
  for (const [name, constant] of model.constants) {
    const { dtype, shape } = constant;
    const size = sizeOf(shape);
    if ("values" in constant) {
      const { values } = constant;
      constants.set(`${name}:0`, broadcast(known(dtype, values.length === size ? shape : [], values), shape));
      continue;
    }
    const spec = stored.get(constant.weight);
    if (spec?.dtype !== dtype || sizeOf(spec.shape) !== size) missing(constant.weight);
    const storage = storages.get(spec.name) ?? { dtype, size, buffer: { size, name: spec.name } };
    if (dtype !== "float32" || size <= MOST_KNOWN_FLOATS || tables.has(name)) storage.buffer = undefined;
    storages.set(spec.name, storage);
    constants.set(`${name}:0`, viewOf(storage, shape));
  }
  return { constants, storages };
}
