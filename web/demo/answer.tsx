// A model's outputs: its best classes where it has any, and otherwise its first values.
import type { VNode } from "preact";
import type { Class, LabelledOutput, Output } from "../loader/types";
import { formatMs, formatNumber, formatShapes } from "../src/format";
import { Notice } from "../src/ui/notice";
import type { Answer } from "./model";

const [TOP, VALUES_SHOWN] = [5, 12];

export function AnswerView({ answer, waiting }: { answer: Answer | null; waiting: string }): VNode {
  if (!answer) return <p class="quiet waiting">{waiting}</p>;
  if ("problem" in answer) return <Notice tone="bad">{answer.problem}</Notice>;
  const outputs = Object.entries(answer.outputs);
  return (
    <div class="answer">
      {outputs.map(([name, output]) => {
        const classes = classesOf(output);
        return (
          <div key={name}>
            {(outputs.length > 1 || !classes) && (
              <h3>
                {name} <small>{formatShapes([[...output.shape]])}</small>
              </h3>
            )}
            {classes ? <Classes classes={classes} /> : <p class="code">{valuesOf(output)}</p>}
          </div>
        );
      })}
      <p class="quiet time">{answer.ms ? `Answered in ${formatMs(answer.ms)}` : "Answered at once"}</p>
    </div>
  );
}

function Classes({ classes }: { classes: Class[] }): VNode {
  return (
    <ol class="classes">
      {classes.slice(0, TOP).map(({ label, probability }, place) => (
        <li key={place}>
          <span class="label">{label}</span>
          <span>{(100 * probability).toFixed(1)}%</span>
          <progress value={probability || 0} aria-hidden="true" />
        </li>
      ))}
    </ol>
  );
}

/** One row of scores that add up to 1 is a classifier's, labels or no labels. */
function classesOf(output: Output | LabelledOutput): Class[] | null {
  if ("classes" in output) return output.labels.length === 1 ? output.classes : null;
  const scores =
    output.data instanceof Float32Array && output.data.length === output.shape.at(-1) ? [...output.data] : [];
  const total = scores.reduce((sum, score) => sum + Math.abs(score), 0);
  if (scores.length < 2 || scores.some((score) => score < 0) || Math.abs(total - 1) > 1e-3) return null;
  return scores
    .map((probability, at) => ({ label: `Class ${at}`, probability }))
    .sort((a, b) => b.probability - a.probability);
}

function valuesOf(output: Output | LabelledOutput): string {
  const all: ArrayLike<number | string> = "labels" in output ? output.labels : output.data;
  const first = Array.from({ length: Math.min(all.length, VALUES_SHOWN) }, (_, at) => all[at] ?? "");
  const shown = first.map((value) => (typeof value === "number" ? formatNumber(value) : value));
  return [...shown, ...(all.length > VALUES_SHOWN ? ["…"] : [])].join("  ");
}
