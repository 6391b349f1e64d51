// The op Attention, whose inputs are queries, keys and values, and then the operands of its `adjustments` in turn.
// If it `is_cached`, a last input says how many rows of the keys and values have been written, by the op CacheWrite.
import { at, type Shape, sizeOf } from "../../arrays.js";
import type { Scoring } from "../attention.js";
import { apply, contiguous, range, reshape } from "../build.js";
import type { Head } from "../fusion.js";
import type { Kinds } from "../primitives.js";
import type { Step } from "../schedule.js";
import { computed, isImmediate, type Tensor, viewOf } from "../tensor.js";
import { broadcast, broadcastShape, check, insertAxis, swapAxes } from "../views.js";
import { matmul } from "./linear.js";
import { attr, type Op, type Ops } from "./op.js";
import { softmax } from "./reductions.js";

const HEADS = -3;
/** For the queries, the keys, the values and the output. */
const OWN_BUFFERS = 4;

/** `next` gives the next operand. */
const ADJUSTMENTS: Record<string, (scores: Tensor, next: () => Tensor) => Tensor> = {
  add: (scores, next) => apply("Add", scores, next()),
  subtract: (scores, next) => apply("Sub", scores, next()),
  multiply: (scores, next) => apply("Mul", scores, next()),
  divide: (scores, next) => apply("RealDiv", scores, next()),
  keep_where: (scores, next) => apply("Select", next(), scores, next()),
  fill_where: (scores, next) => apply("Select", next(), next(), scores),
  tanh: (scores) => apply("Tanh", scores),
};

interface Attending {
  queries: Tensor;
  keys: Tensor;
  values: Tensor;
  operands: Tensor[];
  gate?: Tensor;
  length?: Tensor;
}

const attention: Op = ([queries, keys, values, ...operands], node, { target }) => {
  const written = attr(node, "is_cached", false) ? operands.pop() : undefined;
  const length = keys.storage.buffer && written;
  const gate = attr(node, "gated", false) ? operands.pop() : undefined;
  const zeroesNan = attr(node, "zeroes_nan", false);
  const adjust = (scores: Tensor, [...left]: Tensor[]): Tensor =>
    attr<string>(node, "adjustments", []).reduce(
      (x, name) => (ADJUSTMENTS[name] as (typeof ADJUSTMENTS)[string])(x, () => left.shift() as Tensor),
      scores,
    );
  const inGroups = attr(node, "group", 1) > 1;
  const given = { queries, keys, values, operands, gate, length };
  const parts = inGroups ? grouped(given, attr(node, "group", 1)) : given;

  const extras = [...parts.operands, parts.gate ?? [], length ?? []].flat();
  const fitsOneKernel =
    Math.max(at(keys.shape, -1), at(values.shape, -1)) <= target.widestHead &&
    OWN_BUFFERS + extras.filter((x) => !isImmediate(x)).length <= target.mostBuffers;
  const isEmpty = [queries, keys, values, ...extras].some((x) => !sizeOf(x.shape));
  const shape = scoresShape(parts);
  const isSpread = String(broadcastShape([shape, ...extras.map((x) => x.shape)]).slice(-2)) !== String(shape.slice(-2));
  const output = (fitsOneKernel && !isEmpty && !isSpread ? whole : inPieces)(parts, adjust, zeroesNan);
  return inGroups ? reshape(output, output.shape.toSpliced(HEADS - 1, 2, at(queries.shape, HEADS))) : output;
};

const cacheWrite: Op = ([cache, fresh, rows], node) => {
  // An entry that keeps nothing has room for just its own tokens.
  if (!cache.storage.buffer) return fresh;
  const role = attr(node, "role", "plain") as Kinds["cacheWrite"]["role"];
  const output = computed("cacheWrite", [fresh, contiguous(rows)], "float32", cache.shape, { role });
  output.storage.buffer = cache.storage.buffer;
  return output;
};

export const OPS: Ops = { Attention: attention, CacheWrite: cacheWrite };

/** The heads of the queries become [heads of the keys, group], and each group shares one head of keys and values. */
function grouped({ queries, keys, values, operands, gate, length }: Attending, group: number): Attending {
  const split = (x: Tensor): Tensor => {
    const heads = x.shape.at(HEADS);
    if (heads === undefined) return x;
    return reshape(x, x.shape.toSpliced(HEADS, 1, ...(heads === 1 ? [1, 1] : [heads / group, group])));
  };
  const shared = (x: Tensor): Tensor => insertAxis(x, x.shape.length - 2);
  return {
    queries: split(queries),
    keys: shared(keys),
    values: shared(values),
    operands: operands.map(split),
    gate: gate && split(gate),
    length,
  };
}

function scoresShape({ queries, keys, values, operands, gate }: Attending): Shape {
  const all = [queries, keys, values, ...operands, ...(gate ? [gate] : [])];
  return [...broadcastShape(all.map(({ shape }) => shape.slice(0, -2))), at(queries.shape, -2), at(keys.shape, -2)];
}

type Adjust = (scores: Tensor, operands: Tensor[]) => Tensor;

function whole(parts: Attending, adjust: Adjust, zeroesNan: boolean): Tensor {
  const { queries, keys, values, operands, length } = parts;
  check(queries.shape.at(-1) === keys.shape.at(-1), () => "its queries and keys are not equally wide");
  check(keys.shape.at(-2) === values.shape.at(-2), () => "it has not as many values as keys");
  const shape = scoresShape(parts);
  const batch = shape.slice(0, -2);

  const scores = viewOf({ dtype: "float32", size: sizeOf(shape) }, shape);
  const adjusted = adjust(scores, operands);
  const steps: Step<"elementwise">[] = [];
  const extras = new Set(operands.map(({ storage }) => storage));
  for (let x = adjusted; x.storage !== scores.storage; ) {
    const step = x.storage.writer as Step<"elementwise">;
    steps.unshift(step);
    x = step.inputs.find(({ storage }) => !extras.has(storage)) as Tensor;
  }
  const head = { output: scores } as Head;
  const gate = parts.gate && broadcast(parts.gate, shape);
  const kernel = { head, steps, size: sizeOf(shape), reads: [], stores: [] };
  const scoring: Scoring = { kernel, gate, zeroesNan, length };

  const sides = [queries, keys, values].map((x) => broadcast(x, [...batch, ...x.shape.slice(-2)]));
  const read = [...operands, ...(gate ? [gate] : [])].filter((x) => !isImmediate(x));
  const outputShape = [...batch, at(queries.shape, -2), at(values.shape, -1)];
  return computed("attention", [...sides, ...read, ...(length ? [length] : [])], "float32", outputShape, { scoring });
}

function inPieces(parts: Attending, adjust: Adjust, zeroesNan: boolean): Tensor {
  const { queries, keys, operands, gate, length } = parts;
  let { values } = parts;
  let scores = adjust(matmul(queries, swapAxes(keys, -1, -2)), operands);
  if (length) {
    const isWritten = apply("Less", range(at(keys.shape, -2)), length);
    scores = apply("Select", isWritten, scores, -Infinity);
    // The other rows are left from an earlier text, and a weight of zero would not hide a NaN there.
    values = apply("Select", reshape(isWritten, [at(keys.shape, -2), 1]), values, 0);
  }
  let weights = softmax(scores);
  if (zeroesNan) weights = apply("Select", apply("IsNan", weights), 0, weights);
  return matmul(gate ? apply("Mul", weights, gate) : weights, values);
}
