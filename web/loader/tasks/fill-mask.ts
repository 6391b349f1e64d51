// The likeliest tokens for a text's mask. For a text with several masks, a list for each.
import type { Position } from "../../runtime/text/hugging-face/index";
import type { Suggestion } from "../types";
import { refuse } from "../values";
import { fedTokens, itemIn, rowsOf, stringIn, tokenizerOf } from "./items";
import { activated, bestOf } from "./scores";
import type { Setting, Steps } from "./steps";

const SUGGESTIONS = 5;

export const steps = (setting: Setting<"fill-mask">): Steps<Position[]> => ({
  options: ["topK"],

  async prepare(input) {
    const { mask_id, mask_token } = setting.task;
    const row = tokenizerOf(setting).encodeWhole(stringIn(input));
    if (!row.some(({ id }) => id === mask_id))
      refuse(`The text has no ${mask_token}. Put that where a word is missing.`);
    return { inputs: [fedTokens(setting, row)], context: row };
  },

  finish([outputs], row, { topK = SUGGESTIONS }) {
    const masked = rowsOf(itemIn(outputs, setting.task.output, setting), row.length).filter(
      (_, place) => row[place]?.id === setting.task.mask_id,
    );
    const lists = masked.map((logits) => {
      const scores = activated(logits, "softmax");
      // Taking the best a few times is quicker than sorting a vocabulary.
      return Array.from({ length: Math.min(topK, scores.length) }, (): Suggestion => {
        const token = bestOf(scores);
        const score = scores[token] as number;
        scores[token] = -1;
        return { token, token_str: tokenizerOf(setting).decode(token), score };
      });
    });
    return lists.length === 1 ? lists[0] : lists;
  },
});
