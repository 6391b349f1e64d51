// The part of a context that answers a question. A long context is read in windows, and the best of all is taken.
import type { Position } from "../../runtime/text/hugging-face/index";
import type { Span } from "../types";
import { refuse } from "../values";
import { fedTokens, itemIn, stringIn, tokenizerOf } from "./items";
import { activated } from "./scores";
import type { Outputs, Setting, Steps } from "./steps";

/** In tokens. */
const WINDOW_OVERLAP = 128;

export function steps(setting: Setting<"question-answering">): Steps<{ text: string; windows: Position[][] }> {
  function bestIn(window: Position[], outputs: Outputs, text: string): Span | null {
    const places = [...window.keys()].filter((place) => window[place]?.sequence === 1);
    // The first token stands for no answer, and so takes its share.
    const rivals = [window.findIndex(({ isPadding }) => !isPadding), ...places];
    const sharesOf = (name: string): Float32Array => {
      const logits = itemIn(outputs, name, setting);
      return activated(
        rivals.map((place) => logits[place] as number),
        "softmax",
      ).subarray(1);
    };
    const starts = sharesOf(setting.task.start);
    const ends = sharesOf(setting.task.end);
    let best = { first: 0, last: 0, score: 0 };
    let likeliestStart = 0;
    for (const [last, share] of ends.entries()) {
      if ((starts[last] as number) > (starts[likeliestStart] as number)) likeliestStart = last;
      const score = (starts[likeliestStart] as number) * share;
      if (score > best.score) best = { first: likeliestStart, last, score };
    }
    const [first, last] = [best.first, best.last].map((at) => window[places[at] as number]?.range);
    return first && last
      ? { answer: text.slice(first[0], last[1]), start: first[0], end: last[1], score: best.score }
      : null;
  }

  return {
    options: [],

    async prepare(input) {
      if (typeof input !== "object" || !input) refuse("Give the question with its passage, as { question, context }.");
      const { question, context } = input as Record<string, unknown>;
      const text = stringIn(context, "The context");
      if (!stringIn(question, "The question").trim() || !text.trim()) refuse("The question or its context is empty.");
      const windows = tokenizerOf(setting).windows(question as string, text, WINDOW_OVERLAP);
      return { inputs: windows.map((window) => fedTokens(setting, window)), context: { text, windows } };
    },

    finish: (outputs, { text, windows }): Span =>
      windows
        .flatMap((window, place) => bestIn(window, outputs[place] as Outputs, text) ?? [])
        .reduce((best, span) => (span.score > best.score ? span : best), { answer: "", start: 0, end: 0, score: 0 }),
  };
}
