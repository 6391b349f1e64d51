// What a model gives, where that needs no view of its own: classes, a few values, or the start of each tensor.
import type { VNode } from "preact";
import type { Description } from "../../loader/description";
import type { Model } from "../../loader/index";
import type { LabelledOutput, Output, Scored } from "../../loader/types";
import { formatShapes } from "../format";
import { taskOf } from "./asking";
import { showValue } from "./figures";
import { Classes } from "./reply";

const VALUES_SHOWN = 12;

export type Plain = Scored[] | number[] | Float32Array | Record<string, Output | LabelledOutput>;

/** Only `predict` takes a batch, and has classes for each step or pixel. */
export function plainAnswer(model: Model, description: Description, input: unknown): Promise<unknown> {
  const task = taskOf(description);
  return task && task.name !== "classification" ? model.answer(input) : model.predict(input);
}

export function PlainView({ value }: { value: Plain }): VNode {
  if (!Array.isArray(value) && !ArrayBuffer.isView(value)) return <Tensors outputs={value} />;
  if (typeof value[0] === "object") return <Classes scored={value as Scored[]} />;
  return <p class={value.length === 1 ? "lone" : "code"}>{firstValues(value as number[])}</p>;
}

function Tensors({ outputs }: { outputs: Record<string, Output | LabelledOutput> }): VNode {
  const all = Object.entries(outputs);
  return (
    <>
      {all.map(([name, output]) => {
        const classes = "classes" in output && output.labels.length === 1 ? output.classes : null;
        return (
          <div key={name}>
            {(all.length > 1 || !classes) && (
              <h3>
                {name} <small>{formatShapes([[...output.shape]])}</small>
              </h3>
            )}
            {classes ? (
              <Classes scored={classes.map(({ label, probability }) => ({ label, score: probability }))} />
            ) : (
              <p class="code">{firstValues("labels" in output ? output.labels : output.data)}</p>
            )}
          </div>
        );
      })}
    </>
  );
}

function firstValues(all: ArrayLike<number | string>): string {
  const first = Array.from({ length: Math.min(all.length, VALUES_SHOWN) }, (_, at) => all[at] ?? "");
  const shown = first.map((value) => (typeof value === "number" ? showValue(value) : value));
  return [...shown, ...(all.length > VALUES_SHOWN ? ["…"] : [])].join("  ");
}
