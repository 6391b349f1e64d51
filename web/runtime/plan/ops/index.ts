// Every op that the runtime runs, and the forms of them that it declines.
import { TensorlapError } from "../../errors.js";
import { type Graph, type Node, withBodies } from "../../model/graph.js";
import { CONTROL } from "./control.js";
import { ELEMENTWISE } from "./elementwise.js";
import { HOST } from "./host.js";
import { IMAGES } from "./images.js";
import { INDEXING } from "./indexing.js";
import { unlessOverflowing } from "./integers.js";
import { LAYERS } from "./layers.js";
import { FUSABLE, LINEAR } from "./linear.js";
import { attr, type Op } from "./op.js";
import { REDUCTIONS } from "./reductions.js";
import { SHAPES } from "./shapes.js";
import { SLICES } from "./slices.js";

export const OPS = new Map<string, Op>(
  [CONTROL, ELEMENTWISE, HOST, IMAGES, INDEXING, LAYERS, LINEAR, REDUCTIONS, SHAPES, SLICES]
    .flatMap(Object.entries)
    .map(([name, op]) => [name, unlessOverflowing(op)]),
);

export const isHostOp = ({ op }: Node): boolean => Object.hasOwn(HOST, op);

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

export function requireSupport(graphs: readonly Graph[]): void {
  const refused = new Set(
    graphs.flatMap(withBodies).flatMap(({ nodes }) => nodes.flatMap((node) => refusal(node) ?? [])),
  );
  if (!refused.size) return;
  throw new TensorlapError(
    "unsupported",
    `The tensorlap runtime does not run these ops: ${[...refused].sort().join(", ")}. ` +
      "Convert the model with `tensorlap convert`, or run it on TF.js.",
  );
}
