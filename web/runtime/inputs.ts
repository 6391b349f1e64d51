// Checks what the caller gives against the model's inputs.
import { ARRAYS, at, showShape, sizeOf, type Values } from "./arrays.js";
import { TensorlapError } from "./errors.js";
import type { InputPort, Port } from "./model/graph.js";
import type { Painting, Value } from "./run/backend.js";

export interface Tensor<Data = Values> {
  data: Data;
  shape: readonly number[];
}

export type Inputs = Record<string, Tensor<Values | GPUBuffer>>;

/** An input that has been checked. */
export interface Given extends Value {
  gpuBuffer?: GPUBuffer;
}

/** By its tag, since an array from another frame is no instance of this one's classes. */
export const kindOf = (value: unknown): string => Object.prototype.toString.call(value).slice("[object ".length, -1);

function refuse(problem: string): never {
  throw new TensorlapError("input", problem);
}

/** The entries of `given`, in the ports' order. */
function inOrder<Item>(ports: readonly Port[], given: Record<string, Item>): [Port, Item][] {
  const names = ports.map(({ name }) => name);
  if (Array.isArray(given) || ArrayBuffer.isView(given)) {
    refuse(`Give the inputs by name, in an object with the keys ${names.join(", ")}.`);
  }
  const stray = Object.keys(given ?? {}).find((name) => !names.includes(name));
  if (stray !== undefined) refuse(`The model has no input ${stray}. Its inputs are ${names.join(", ")}.`);
  return ports.map((port) => [
    port,
    (Object.hasOwn(given ?? {}, port.name) && given[port.name]) ||
      refuse(`The input ${port.name} is missing. Give each of ${names.join(", ")}.`),
  ]);
}

function checkedShape({ name, shape: wanted }: Port, shape: readonly number[]): number[] {
  if (!Array.isArray(shape)) {
    refuse(`The input ${name} needs a shape: an array of whole numbers. Give it as { data, shape }.`);
  }
  if (!shape.every((side) => Number.isInteger(side) && side >= 0)) {
    refuse(`The input ${name} has the shape ${JSON.stringify(shape)}. Give every size as a number, a free one too.`);
  }
  if (
    wanted &&
    (wanted.length !== shape.length || wanted.some((side, axis) => (side ?? shape[axis]) !== shape[axis]))
  ) {
    refuse(`The input ${name} has the shape ${showShape(shape)}, and the model takes ${showShape(wanted)}.`);
  }
  return [...shape];
}

/** Refuses a free size that is past its limits, or that is not the same wherever it has one name. */
export function checkSizes(ports: readonly InputPort[], inputs: readonly Value[]): void {
  const seen = new Map<string, number>();
  for (const [index, port] of ports.entries()) {
    const { shape } = at(inputs, index);
    for (const [axis, size] of port.sizes?.entries() ?? []) {
      if (!size) continue;
      const { name, least, most } = size;
      const side = at(shape, axis);
      const found = `The input ${port.name} has the shape ${showShape(shape)}, and its axis ${axis} must be`;
      if (side < least) refuse(`${found} at least ${least} long.`);
      if (side > most) refuse(`${found} at most ${most} long.`);
      if (side !== (seen.get(name) ?? side)) refuse(`${found} as long as ${name}, which is ${seen.get(name)}.`);
      seen.set(name, side);
    }
  }
}

/** Values with no data, to plan for. */
export const readShapes = (ports: readonly Port[], shapes: Record<string, readonly number[]>): Value[] =>
  inOrder(ports, shapes).map(([port, shape]) => ({ dtype: port.dtype, shape: checkedShape(port, shape) }));

export function readInputs(ports: readonly Port[], inputs: Inputs): Given[] {
  return inOrder(ports, inputs).map(([port, { data, shape: given }]) => {
    const { name, dtype } = port;
    const shape = checkedShape(port, given);
    const needs = `the shape ${showShape(shape)} needs`;
    const kind = kindOf(data);
    if (kind === "Painting") return { dtype, shape, buffer: (data as unknown as Painting).buffer };
    if (kind === "GPUBuffer" && dtype !== "string") {
      const buffer = data as GPUBuffer;
      if (!(buffer.usage & GPUBufferUsage.COPY_SRC))
        refuse(`The buffer of the input ${name} needs the usage COPY_SRC.`);
      if (buffer.size < 4 * sizeOf(shape)) {
        refuse(`The buffer of the input ${name} has ${buffer.size} bytes, and ${needs} ${4 * sizeOf(shape)}.`);
      }
      return { dtype, shape, gpuBuffer: buffer };
    }
    const values = data as Values;
    if (kind !== ARRAYS[dtype].name) {
      refuse(`The input ${name} is ${dtype}, so its data must be of the type ${ARRAYS[dtype].name}, not ${kind}.`);
    }
    if (Array.isArray(values) && values.some((item) => typeof item !== "string")) {
      refuse(`The input ${name} must be a flat array of strings.`);
    }
    if (values.length !== sizeOf(shape)) {
      refuse(`The input ${name} has ${values.length} values, and ${needs} ${sizeOf(shape)}.`);
    }
    return { dtype, shape, values };
  });
}
