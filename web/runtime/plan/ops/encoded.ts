// The ops that read a weight as it is stored. Their attributes describe its encoding.
// A layer may have a third input, of factors that each channel of its first is multiplied by.
import { at, type Shape, showShape, sizeOf } from "../../arrays.js";
import type { Node } from "../../model/graph.js";
import { apply, contiguous, filled, reduce, reshape } from "../build.js";
import type { Matrix } from "../encoded.js";
import type { Sliding } from "../primitives.js";
import type { Target } from "../target.js";
import { computed, scalar, type Tensor } from "../tensor.js";
import { check, slice, transpose } from "../views.js";
import { checkIndices } from "./indexing.js";
import { attr, type Op, type Ops } from "./op.js";
import { pad } from "./slices.js";
import { LEAST_WINOGRAD_PIXELS, paddedFor, slide, windowsOf } from "./windows.js";

const PANEL = 8;
/** A rounded block's scale, offset and total. */
const ROUNDED_TAIL = 3;
const LARGEST_CODE = 127;
const LEAST_RANGE = 1e-30;

const roundedUp = (size: number, step: number): number => step * Math.ceil(size / step);

function matrixOf(node: Node): Matrix {
  const kind = attr(node, "kind", "") as Matrix["kind"];
  const [taps = 0, channels = 0, columns = 0] = ["taps", "channels", "columns"].map((name) => attr(node, name, 0));
  const block = attr(node, "block", channels);
  const width = roundedUp(channels, block);
  const headLines = kind === "int8" ? 2 : 0;
  const blockLines = block / (kind === "int8" ? 4 : 8);
  const lines = headLines + taps * (width / block) * (1 + blockLines);
  return { kind, taps, columns, width, block, hasZeros: attr(node, "has_zeros", false), lines, headLines, blockLines };
}

const roundsToBytes = (node: Node, target: Target): boolean => attr(node, "rounds", false) && !target.lacksByteProducts;

/** The values that the codes of the primitive `round` would stand for. */
function roundedFloats(rows: Tensor, { kind, block }: Matrix): Tensor {
  const blocks = reshape(rows, [sizeOf(rows.shape) / block, block]);
  const offset = kind === "int4" ? scalar(0) : reduce("Minimum", blocks, [1]);
  const reach = reduce("Maximum", kind === "int4" ? apply("Abs", blocks) : blocks, [1]);
  const range = apply("Maximum", apply("Sub", reach, offset), LEAST_RANGE);
  const codes = apply("Round", apply("Mul", apply("Sub", blocks, offset), apply("RealDiv", LARGEST_CODE, range)));
  return reshape(apply("Add", apply("Mul", codes, apply("RealDiv", range, LARGEST_CODE)), offset), rows.shape);
}

/** Each of x's rows as the product reads it: as wide as whole blocks, times any factors, and rounded if the node says so. */
function prepared(x: Tensor, factors: Tensor | undefined, node: Node, target: Target): Tensor {
  const matrix = matrixOf(node);
  const channels = attr(node, "channels", 0);
  check(x.shape.at(-1) === channels, () => `it takes ${channels} channels, not ${showShape(x.shape)}`);
  const amounts = x.shape.flatMap(() => [0, 0]).with(-1, matrix.width - channels);
  const rows = pad(x, amounts, scalar(0));
  if (!roundsToBytes(node, target)) {
    const scaled = factors ? apply("Mul", rows, factors) : contiguous(rows);
    return attr(node, "rounds", false) ? roundedFloats(scaled, matrix) : scaled;
  }
  const words = (matrix.width / matrix.block) * (matrix.block / 4 + ROUNDED_TAIL);
  return computed(
    "round",
    [contiguous(rows), ...(factors ? [contiguous(factors)] : [])],
    "int32",
    rows.shape.with(-1, words),
    { matrix },
  );
}

function product(left: Tensor, words: Tensor, tapRank: number, node: Node, target: Target): Tensor {
  const matrix = matrixOf(node);
  const { taps, width, columns } = matrix;
  const shape = [...left.shape.slice(0, -1 - tapRank), roundedUp(columns, PANEL)];
  const settings = { matrix, tapRank, isRounded: roundsToBytes(node, target), depth: taps * width };
  return slice(computed("encodedProduct", [left, words], "float32", shape, settings), -1, 0, columns);
}

/** As [columns, taps, channels]. */
function decoded(words: Tensor, node: Node): Tensor {
  const matrix = matrixOf(node);
  const rows = computed("decode", [words], "float32", [matrix.columns, matrix.taps, matrix.width], { matrix });
  return slice(rows, -1, 0, attr(node, "channels", 0));
}

/** Winograd's method needs the filter as floats, and with so many pixels decoding it first costs next to nothing. */
const prefersFloats = (node: Node, window: readonly Sliding[], outputSpace: Shape): boolean =>
  !attr(node, "rounds", false) &&
  sizeOf(outputSpace) >= LEAST_WINOGRAD_PIXELS &&
  window.every(({ size, stride, dilation }) => size === 3 && stride === 1 && dilation === 1);

function filterOf(words: Tensor, node: Node, sizes: Shape): Tensor {
  const matrix = matrixOf(node);
  const { kind, taps, width, columns } = matrix;
  const shape = [...sizes, attr(node, "channels", 0), columns];
  if (kind !== "float16") return reshape(transpose(decoded(words, node), [1, 2, 0]), shape);
  const asOneRow = { ...matrix, taps: 1, columns: 1, width: taps * width * columns };
  return reshape(computed("decode", [words], "float32", [1, 1, asOneRow.width], { matrix: asOneRow }), shape);
}

const convolution: Op = ([x, words, factors], node, { target }) => {
  const sizes = attr(node, "window", []);
  const { window, outputSpace } = slide(node, x.shape.slice(1, -1), sizes);
  const shape = [at(x.shape, 0), ...outputSpace, attr(node, "columns", 0)];
  if (!sizeOf(x.shape) || !sizeOf(shape)) return filled(shape, 0, "float32");
  if (prefersFloats(node, window, outputSpace) && x.shape.at(-1) === attr(node, "channels", 0)) {
    const image = factors ? apply("Mul", x, slice(factors, 0, 0, at(x.shape, -1))) : contiguous(x);
    return computed("convolve", [image, filterOf(words, node, sizes)], "float32", shape, { window });
  }
  if (sizeOf(sizes) === 1 && window.every(({ padBefore }) => !padBefore)) {
    // A stride leaves out pixels, which then need no rounding.
    const padded = paddedFor(x, window, shape).image;
    const visited = window.reduce(
      (view, { stride }, axis) => slice(view, axis + 1, 0, at(outputSpace, axis), stride),
      padded,
    );
    return product(prepared(visited, factors, node, target), words, 0, node, target);
  }
  const padded = paddedFor(x, window, shape);
  const windows = windowsOf(prepared(padded.image, factors, node, target), padded.window, shape);
  return product(windows, words, window.length, node, target);
};

/** Gathers the words of the panel that holds each entry, and then decodes that entry. */
const gather: Op = ([words, given], node) => {
  const matrix = matrixOf(node);
  const { kind, columns, width } = matrix;
  const count = sizeOf(given.shape);
  checkIndices(given, columns);
  const ids = contiguous(reshape(given, [1, count]));
  const places =
    kind === "float16" ? ids : apply("Select", apply("Less", ids, columns), apply("FloorDiv", ids, PANEL), -1);
  const inputs = [reshape(words, [1, 1, ...words.shape]), places];
  const problem = `was given an index that is not within ${columns}`;
  const panels = computed("gather", inputs, "int32", [count, at(words.shape, 1)], { problem });
  const rows = computed("decode", kind === "float16" ? [panels] : [panels, ids], "float32", [count, 1, width], {
    matrix,
  });
  const channels = attr(node, "channels", 0);
  return reshape(slice(rows, -1, 0, channels), [...given.shape, channels]);
};

export const OPS: Ops = {
  Decode: ([words], node) => decoded(words, node),
  EncodedConv: convolution,
  EncodedGather: gather,
  EncodedMatMul: ([x, words, factors], node, { target }) =>
    product(prepared(x, factors, node, target), words, 0, node, target),
};
