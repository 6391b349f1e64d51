// Puts each weight where it is needed: in JavaScript if planning or a table reads it, and otherwise on the backend.
import { ARRAYS, sizeOf, type Values } from "../arrays.js";
import { missing, nodeOf, nodesOf } from "../model/graph.js";
import type { OpenedModel } from "../model/open.js";
import { readWeights } from "../model/weights.js";
import { type Buffer, known, type Storage, viewOf } from "../plan/tensor.js";
import type { Scope } from "../plan/trace.js";
import { broadcast } from "../plan/views.js";
import type { Backend } from "./backend.js";

/** The converter's shards.py writes those that planning reads first, by the same rule. */
const MOST_KNOWN_FLOATS = 8;

export interface Weights {
  constants: Scope;
  /** For the backend to allocate. */
  buffers: Buffer[];
  /** Resolves once those that planning reads have arrived. */
  known: Promise<void>;
  /** Resolves once the backend has them all. */
  placed: Promise<void>;
}

/** `ready` gives the backend once it has allocated the buffers, and has any plan that says how to pack them. */
export function placeWeights(model: OpenedModel, ready: Promise<Backend>): Weights {
  const { constants, storages } = tensorsOf(model);
  const buffers = [...storages.values()].flatMap(({ buffer }) => buffer ?? []);
  let awaited = storages.size - buffers.length;
  let onKnown = (): void => {};
  const allKnown = new Promise<void>((resolve) => {
    onKnown = resolve;
    if (!awaited) resolve();
  });
  const waiting: ((backend: Backend) => void)[] = [];
  const read = readWeights(model.arriving, async ({ name }, lent, offset) => {
    const storage = storages.get(name);
    if (!storage) return; // only TF.js's graph reads it
    const { dtype, size, buffer } = storage;
    if (!buffer) {
      storage.values ??= lent.length === size ? lent.slice() : (new ARRAYS[dtype](size) as Values);
      if (lent.length < size) (storage.values as Int32Array).set(lent as Int32Array, offset);
      if (offset + lent.length === size && !--awaited) onKnown();
      return;
    }
    const values = awaited ? lent.slice() : lent;
    waiting.push((backend) => backend.write(buffer, { dtype, shape: [values.length], values }, offset));
    // The backend may be waiting for known weights that come later in the files.
    if (!awaited) await writeWaiting();
  });

  async function writeWaiting(): Promise<void> {
    const backend = await ready;
    for (const write of waiting.splice(0)) write(backend);
  }

  const placed = read.then(writeWaiting);
  return { constants, buffers, known: Promise.race([allKnown, placed]), placed };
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
    if (spec && constant.asStored) Object.assign(spec, { dtype, shape, encoding: { kind: dtype } });
    if (spec?.dtype !== dtype || sizeOf(spec.shape) !== size) missing(constant.weight);
    const storage = storages.get(spec.name) ?? { dtype, size, buffer: { size, name: spec.name } };
    const mayBePlannedWith = dtype !== "float32" || size <= MOST_KNOWN_FLOATS || tables.has(name);
    if (mayBePlannedWith && !constant.asStored) storage.buffer = undefined;
    storages.set(spec.name, storage);
    constants.set(`${name}:0`, viewOf(storage, shape));
  }
  return { constants, storages };
}
