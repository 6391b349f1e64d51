// Ops that run in JavaScript, between the backend's stages: their outputs' shapes depend on the data, or they use tables.
import { at, type Values } from "../../arrays.js";
import { rowMajor } from "../layout.js";
import { dtypeOf, known, numberOf, numbersOf, scalar, type Tensor, valuesOf } from "../tensor.js";
import { fingerprint64 } from "./fingerprint.js";
import { attr, type Op, type Ops } from "./op.js";
import { suppress } from "./suppression.js";

const TABLES = new WeakMap<Values, Map<number | string, number>>();

const itemsOf = (x: Tensor): (number | string)[] => Array.from<number | string>(valuesOf(x));

const vector = (dtype: Parameters<typeof known>[0], items: (number | string)[]): Tensor =>
  known(dtype, [items.length], items);

/** The versions differ in which of the last inputs they have, and in whether they give the scores. */
const nonMaxSuppression =
  (givesScores: boolean): Op =>
  ([boxes, scores, ...settings], node) => {
    const [most = 0, overlap = attr(node, "iou_threshold", 0.5), lowest = -Infinity, sigma = 0] =
      settings.map(numberOf);
    const kept = suppress(numbersOf(boxes), numbersOf(scores), { most, overlap, lowest, sigma });
    const padding = new Array(attr(node, "pad_to_max_output_size", false) ? most - kept.length : 0).fill(0);
    return [
      vector("int32", [...kept.map(({ index }) => index), ...padding]),
      ...(givesScores ? [vector("float32", [...kept.map(({ score }) => score), ...padding])] : []),
      scalar(kept.length, "int32"),
    ];
  };

export const OPS: Ops = {
  Lookup([x, fallback, keys, values]) {
    const stored = valuesOf(keys);
    const found = valuesOf(values);
    const [otherwise] = itemsOf(fallback);
    if (!TABLES.has(stored)) TABLES.set(stored, new Map(itemsOf(keys).map((key, row) => [key, row])));
    const items = itemsOf(x).map((key) => found[TABLES.get(stored)?.get(key) ?? -1] ?? otherwise);
    return known(dtypeOf(values), x.shape, items as number[]);
  },
  NonMaxSuppressionV2: nonMaxSuppression(false),
  NonMaxSuppressionV3: nonMaxSuppression(false),
  NonMaxSuppressionV4: nonMaxSuppression(false),
  NonMaxSuppressionV5: nonMaxSuppression(true),
  StringToHashBucketFast([x], node) {
    const buckets = BigInt(attr(node, "num_buckets", 1));
    const encoder = new TextEncoder();
    const hashes = itemsOf(x).map((text) => Number(fingerprint64(encoder.encode(text as string)) % buckets));
    return known("int32", x.shape, hashes);
  },
  Unique([x]) {
    const firsts = new Map<number | string, number>();
    const positions = itemsOf(x).map((item) => {
      if (!firsts.has(item)) firsts.set(item, firsts.size);
      return firsts.get(item) as number;
    });
    return [vector(dtypeOf(x), [...firsts.keys()]), vector("int32", positions)];
  },
  Where([x]) {
    const { strides } = rowMajor(x.shape);
    const found = numbersOf(x).flatMap((value, index) => (value === 0 ? [] : index));
    const coordinates = found.flatMap((index) =>
      x.shape.map((side, axis) => Math.floor(index / at(strides, axis)) % side),
    );
    return known("int32", [found.length, x.shape.length], coordinates);
  },
};
