// Every op that the runtime runs, and the forms of them that it declines.
import { notFetched, TensorlapError } from "../../errors.js";
import type { Node } from "../../model/graph.js";
import { CONTROL } from "./control.js";
import { ELEMENTWISE } from "./elementwise.js";
import { IMAGES } from "./images.js";
import { unlessOverflowing } from "./integers.js";
import { FUSABLE, LINEAR } from "./linear.js";
import { attr, type Op, type Ops } from "./op.js";
import { REDUCTIONS } from "./reductions.js";
import { SHAPES } from "./shapes.js";
import { SLICES } from "./slices.js";

/** These run in JavaScript, between stages. */
const HOST_OPS = [
  "Lookup",
  ...[2, 3, 4, 5].map((n) => `NonMaxSuppressionV${n}`),
  "StringToHashBucketFast",
  "Unique",
  "Where",
];

const INDEXING_OPS =
  "ArgMax ArgMin FindLeaves Gather GatherNd GatherV2 LowerBound OneHot ScatterNd TopKV2 UpperBound".split(" ");

/** The code of these is fetched only for a model that has them. */
const ON_DEMAND: [names: string[], fetch: () => Promise<{ OPS: Ops }>][] = [
  [["Attention", "CacheWrite"], () => import("./attention.js")],
  [["Decode", "EncodedConv", "EncodedGather", "EncodedMatMul"], () => import("./encoded.js")],
  [["Gelu", "LayerNorm", "RmsNorm", "Rotary"], () => import("./layers.js")],
  [["Repeat"], () => import("./repeat.js")],
  [INDEXING_OPS, () => import("./indexing.js")],
  [HOST_OPS, () => import("./host.js")],
];

export const OPS = new Map<string, Op>();

function add(ops: Ops): void {
  for (const [name, op] of Object.entries(ops)) OPS.set(name, unlessOverflowing(op));
}

[CONTROL, ELEMENTWISE, IMAGES, LINEAR, REDUCTIONS, SHAPES, SLICES].forEach(add);

export const isHostOp = ({ op }: Node): boolean => HOST_OPS.includes(op);

// A cast to any other type rounds or wraps in a way that 32 bits do not.
const CAST_TYPES = /^DT_(FLOAT|DOUBLE|INT32|INT64|BOOL)$/;
const FLOAT_OPS = /MatMul|Conv|Pool|Pow/;

/** How this node's op is spelt in a refusal, or null if it runs. */
function refusal(node: Node): string | null {
  const { op } = node;
  if (!OPS.has(op)) return op;
  const format = attr(node, "data_format", "NHWC");
  const type = attr(node, "T", "DT_FLOAT");
  const across = (name: string): boolean => [0, -1].some((end) => (attr(node, name, []).at(end) ?? 1) > 1);
  const unfusable = attr<string>(node, "fused_ops", []).find((name) => !FUSABLE.includes(name));
  const detail = [
    !format.endsWith("C") && `in the layout ${format}`,
    op === "Cast" && !CAST_TYPES.test(attr(node, "DstT", "")) && `to ${node.attrs.DstT}`,
    (/COMPLEX/.test(type) || (FLOAT_OPS.test(op) && /INT/.test(type))) && `of ${type}`,
    op.startsWith("FusedBatchNorm") && attr(node, "is_training", true) && "in training",
    (across("ksize") || across("strides")) && "across channels or batch items",
    unfusable && `with ${unfusable}`,
  ].find(Boolean);
  return detail ? `${op} (${detail})` : null;
}

/** Fetches those that the nodes need, and refuses the model if it lacks any. */
export async function requireOps(nodes: readonly Node[]): Promise<void> {
  const needed = ON_DEMAND.filter(([names]) => nodes.some(({ op }) => names.includes(op)));
  await Promise.all(needed.map(async ([, fetch]) => add((await fetch().catch(notFetched)).OPS)));
  const refused = new Set(nodes.flatMap((node) => refusal(node) ?? []));
  if (!refused.size) return;
  throw new TensorlapError(
    "unsupported",
    `The tensorlap runtime does not run these ops: ${[...refused].sort().join(", ")}. ` +
      "Convert the model with `tensorlap convert`, or run it on TF.js.",
  );
}
