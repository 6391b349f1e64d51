// Names the classes of the output that the labels belong to, for `predict`.
import type { Output as RawOutput } from "../runtime/index";
import type { Task } from "./task";
import { bestFirst, classScores } from "./tasks/scores";
import type { LabelledOutput, Output } from "./types";

/** A token's or a pixel's classes are not an item's, so only a task that classifies items has such an output. */
export function labelled(
  name: string,
  { data, shape }: RawOutput,
  task: Task | null,
  labels: readonly string[] | null,
): Output | LabelledOutput {
  const activation = task && "activation" in task && task.name !== "token-classification" && task.activation;
  const width = (shape.length > 1 && shape.at(-1)) || 1;
  if (!labels || !activation || task.output !== name || !data.length) return { data, shape };
  const rows = Array.from({ length: data.length / width }, (_, row) =>
    classScores((data as Float32Array).subarray(row * width, (row + 1) * width), activation, labels),
  );
  const best = rows.map((scores) => labels[scores.indexOf(scores.reduce((a, b) => Math.max(a, b)))] ?? "");
  const first = rows[0] as Float32Array;
  const classes = bestFirst(first).map((at) => ({ label: labels[at] as string, probability: first[at] as number }));
  return { data, shape, label: best[0] as string, classes, labels: best };
}
