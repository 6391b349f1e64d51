// From the arrays that an app has to a tensor of an input's type and shape.
import { ARRAYS, showShape, sizeOf, type Values } from "../runtime/arrays";
import { TensorlapError } from "../runtime/errors";
import type { Tensor } from "../runtime/index";
import type { Port } from "./description";

export function refuse(problem: string): never {
  throw new TensorlapError("input", problem);
}

const isList = (value: unknown): value is ArrayLike<unknown> => Array.isArray(value) || ArrayBuffer.isView(value);

export function tensorFrom(port: Port, given: unknown): Tensor {
  if (typeof given === "object" && given && "data" in given && "shape" in given && isList(given.data)) {
    return { data: typed(port, given.data), shape: given.shape as number[] };
  }
  const shape: number[] = [];
  for (let level = given; isList(level); level = level[0]) shape.push(level.length);
  const flat = (value: unknown, axis: number): unknown[] => {
    if (isList(value) ? value.length !== shape[axis] : axis < shape.length) {
      refuse(`The rows of the input ${port.name} differ in length. Make them alike.`);
    }
    return isList(value) ? Array.from(value).flatMap((each) => flat(each, axis + 1)) : [value];
  };
  return {
    data: typed(port, ArrayBuffer.isView(given) && isList(given) ? given : flat(given, 0)),
    shape: fitted(port, shape),
  };
}

function typed({ name, dtype }: Port, items: ArrayLike<unknown>): Values {
  if (dtype !== "string" && items instanceof ARRAYS[dtype]) return items as Values;
  const isAllowed = (item: unknown): boolean => {
    if (dtype === "string" || !["number", "bigint", "boolean"].includes(typeof item)) {
      return dtype === "string" && typeof item === "string";
    }
    return dtype !== "int32" || (Number(item) | 0) === Number(item);
  };
  const values = Array.from(items);
  const stray = values.findIndex((item) => !isAllowed(item));
  if (stray >= 0) {
    const shown = String(values[stray]).slice(0, 40);
    refuse(
      `The input ${name} is ${dtype}, and was given ${typeof values[stray] === "string" ? `the text "${shown}"` : shown}.`,
    );
  }
  if (dtype === "string") return values as string[];
  return (ARRAYS[dtype] as Float32ArrayConstructor).from(values, (item) => Number(dtype === "bool" ? !!item : item));
}

/** With the batch's axis and a last one of size 1 added as needed. A flat array fills the one free size. */
function fitted({ name, shape: wanted }: Port, shape: number[]): number[] {
  if (!wanted) return shape;
  const fits = (sizes: number[]): boolean =>
    sizes.length === wanted.length && sizes.every((size, axis) => (wanted[axis] ?? size) === size);
  const nested = [shape, [1, ...shape], [...shape, 1], [1, ...shape, 1]].find(fits);
  if (nested) return nested;
  const free = wanted.lastIndexOf(null);
  const known = wanted.map((size) => size ?? 1);
  const filled = free < 0 ? known : known.with(free, sizeOf(shape) / sizeOf(known));
  const isClear = shape.length < 2 && wanted.slice(1).filter((size) => size === null).length < 2;
  if (isClear && filled.every(Number.isInteger) && sizeOf(filled) === sizeOf(shape)) return filled;
  const advice = isClear || shape.length > 1 ? "" : " Give it as { data, shape }.";
  return refuse(
    `The input ${name} has the shape ${showShape(shape)}, and the model takes ${showShape(wanted)}.${advice}`,
  );
}
