// The entities in a text. Neighbouring tokens with one tag are joined, as by the strategy `simple` of transformers.
import type { Position } from "../../runtime/text/hugging-face/index";
import type { Entity } from "../types";
import { fedTokens, itemIn, rowsOf, stringIn, tokenizerOf } from "./items";
import { activated, bestOf, labelOf } from "./scores";
import type { Setting, Steps } from "./steps";

const OUTSIDE = "O";

interface Tagged {
  id: number;
  start: number;
  end: number;
  label: string;
  score: number;
}

const tagOf = (label: string): string => label.replace(/^[BI]-/, "");

export const steps = (setting: Setting<"token-classification">): Steps<{ text: string; row: Position[] }> => ({
  options: [],

  async prepare(input) {
    const text = stringIn(input);
    const row = tokenizerOf(setting).encode(text);
    return { inputs: [fedTokens(setting, row)], context: { text, row } };
  },

  finish([outputs], { text, row }): Entity[] {
    const { task, labels } = setting;
    const logits = rowsOf(itemIn(outputs, task.output, setting), row.length);
    const groups: Tagged[][] = [];
    for (const [place, { id, range }] of row.entries()) {
      if (!range) continue;
      const scores = activated(logits[place] as Float32Array, task.activation);
      const best = bestOf(scores);
      const token = { id, start: range[0], end: range[1], label: labelOf(best, labels), score: scores[best] as number };
      const group = groups.at(-1);
      const goesOn = !token.label.startsWith("B-") && tagOf(group?.at(-1)?.label ?? "") === tagOf(token.label);
      if (group && goesOn) group.push(token);
      else groups.push([token]);
    }

    const tokenizer = tokenizerOf(setting);
    const entities = groups.map((group): Entity => {
      const [{ label, start }, { end }] = [group[0], group.at(-1)] as [Tagged, Tagged];
      return {
        entity_group: label.slice(label.indexOf("-") + 1),
        word: tokenizer.join(group.map((token) => tokenizer.tokenOf(token.id) ?? text.slice(token.start, token.end))),
        start,
        end,
        score: group.reduce((sum, { score }) => sum + score, 0) / group.length,
      };
    });
    return entities.filter(({ entity_group }) => entity_group !== OUTSIDE);
  },
});
