// Refuses the sizes for which a model's graph would answer for the wrong branch of its code. See bundle/guards.py.
import { type Shape, showShape } from "./arrays.js";
import { TensorlapError } from "./errors.js";

const OPERATIONS = {
  "+": (a: number, b: number) => a + b,
  "-": (a: number, b: number) => a - b,
  "*": (a: number, b: number) => a * b,
  "//": (a: number, b: number) => (b ? Math.floor(a / b) : 0),
  min: Math.min,
  max: Math.max,
  "<=": (a: number, b: number) => Number(a <= b),
  "==": (a: number, b: number) => Number(a === b),
};

type Expression =
  number | { input: string; axis: number } | { op: keyof typeof OPERATIONS; left: Expression; right: Expression };

interface Guard {
  text: string;
  inputs: string[];
  holds: Expression;
}

/** `metadata` is model.json's `userDefinedMetadata`. */
export function checkGuards(metadata: Record<string, unknown>, shapeOf: (input: string) => Shape): void {
  const evaluate = (x: Expression): number => {
    if (typeof x === "number") return x;
    return "op" in x ? OPERATIONS[x.op](evaluate(x.left), evaluate(x.right)) : (shapeOf(x.input)[x.axis] as number);
  };
  const { guards, task } = (metadata.tensorlap ?? {}) as { guards?: Guard[]; task?: { decoding?: object } };
  const broken = guards?.find(({ holds }) => !evaluate(holds));
  if (!broken) return;
  const found = broken.inputs.map((name) => `${name} has the shape ${showShape(shapeOf(name))}`).join(" and ");
  throw new TensorlapError(
    "input",
    `The input ${found}, and the model was exported only for ${broken.text}. ` +
      (task?.decoding ? "Shorten it, or call answer." : "For other sizes, convert it again with an example of those."),
  );
}
