// Scores labels that the model never saw, by asking whether the text implies "This example is {label}."
import type { LabelScores } from "../types";
import { refuse } from "../values";
import { classesIn, fed, fedTokens, itemIn, stringIn, tokenizerOf } from "./items";
import { activated, bestFirst } from "./scores";
import type { Setting, Steps } from "./steps";

const HYPOTHESIS = "This example is {}.";

export const steps = (setting: Setting<"zero-shot-classification">): Steps => ({
  options: ["labels", "multiLabel", "hypothesisTemplate", "topK"],

  async prepare(input, { labels, hypothesisTemplate: template = HYPOTHESIS }) {
    // A pair of texts is a premise with a hypothesis of the caller's own.
    if (!labels && typeof input === "object") return fed(setting, input);
    if (!labels?.length) refuse('Give the labels to choose from, as in answer(text, { labels: ["sport", "music"] }).');
    if (!template.includes("{}")) refuse("The option hypothesisTemplate needs a {} where the label goes.");
    const hypotheses = labels.map((label) => template.replace("{}", () => stringIn(label, "Each label")));
    const rows = hypotheses.map((hypothesis) => tokenizerOf(setting).encode(stringIn(input), hypothesis, true));
    return { inputs: rows.map((row) => fedTokens(setting, row)), context: null };
  },

  finish(outputs, _, { labels, multiLabel, topK }) {
    const { task } = setting;
    if (!labels) return classesIn(outputs[0], task, setting, topK);
    const logits = outputs.map((each) => itemIn(each, task.output, setting));
    const implied = (row: Float32Array): number => row[task.entailment] as number;
    const denied = (row: Float32Array): number => row.at(task.entailment === 0 ? -1 : 0) as number;
    const scores =
      multiLabel || labels.length === 1
        ? logits.map((row) => activated([denied(row), implied(row)], "softmax")[1] as number)
        : activated(logits.map(implied), "softmax");
    const order = bestFirst(scores).slice(0, topK);
    return {
      labels: order.map((place) => labels[place] as string),
      scores: order.map((place) => scores[place] as number),
    } satisfies LabelScores;
  },
});
